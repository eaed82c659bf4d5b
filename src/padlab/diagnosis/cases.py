"""One capture on the page: its picture, the crops that the detector saw, and what it shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from padlab.data.captures import decode_rows
from padlab.data.samples import Row
from padlab.diagnosis.describing import Describer
from padlab.runtime.imaging.data_urls import jpeg_url
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.judge import Judge
from padlab.runtime.results import Region, Result
from padlab.support.errors import CaptureError
from padlab.tables.columns import FRAME, PROCESSED_AS, TAGS

_SIDE = 640
_DECIDING, _OTHER = (255, 221, 0), (255, 255, 255)


@dataclass(frozen=True)
class Case:
    """One capture as the page shows it. Its pictures are data URLs; an unreadable file has none."""

    row: Row
    result: Result
    picture: str | None = None
    crops: Sequence[str] = ()
    """The crops that the detector saw, one for each of its views."""
    described: Mapping[str, str] = field(default_factory=dict)
    """What is visible in the capture, keyed by the columns that `describe` adds."""


def make_case(detector: Judge, describer: Describer, row: Row, result: Result) -> Case:
    shown = result
    if (frame := result.deciding_frame) is not None:
        row, shown = {**row, FRAME: str(frame)}, result.frames[frame]
    [(_, _, picture)] = decode_rows([(0, row)])
    if isinstance(picture, CaptureError):
        return Case(row, result)
    counted = [region for region in shown.regions if region.counted]
    region = min(counted, key=lambda r: r.score or 0.0, default=next(iter(shown.regions), None))
    described = describer.of(picture, region.box if region else None)
    described |= {tag: row[tag] for tag in TAGS if row.get(tag)}
    outlined = jpeg_url(_outlined(picture, shown.regions, region), _SIDE)
    case = Case(row, result, outlined, described=described)
    if detector.locator.finder and region is None:
        return case

    spec, group = detector.spec, row[PROCESSED_AS]
    crops = spec.crops(picture, region.box if region else None)
    seen = [spec.enhance(crop, group) for crop in crops]
    return replace(case, crops=[jpeg_url(crop, _SIDE) for crop in seen])


def _outlined(picture: Pixels, regions: Sequence[Region], deciding: Region | None) -> Pixels:
    drawn, thickness = picture.copy(), max(1, round(2 * max(picture.shape) / _SIDE))
    for region in regions:
        x, y, width, height = region.box
        corners = np.clip([x, y, x + width, y + height], 0, max(picture.shape)).astype(int).tolist()
        colour = _DECIDING if region is deciding else _OTHER
        cv2.rectangle(drawn, corners[:2], corners[2:], colour, thickness)
    return drawn
