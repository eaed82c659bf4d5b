"""One capture on the page: its picture, the crops that the detector saw, and their maps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from padlab.data.captures import decode_rows
from padlab.data.samples import Row
from padlab.diagnosis.occlusion import beyond_the_usual, occlusion_map, painted
from padlab.runtime.classifier import probability
from padlab.runtime.imaging.data_urls import jpeg_url
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.judge import Judge
from padlab.runtime.results import Region, Result
from padlab.support.errors import CaptureError
from padlab.tables.columns import FRAME, PROCESSED_AS

_SIDE = 320
_DECIDING, _OTHER = (255, 221, 0), (255, 255, 255)


@dataclass(frozen=True)
class Case:
    """Pictures are data URLs. A file that cannot be read has none."""

    row: Row
    result: Result
    picture: str | None = None
    crops: Sequence[str] = ()
    """One for each view."""
    maps: Sequence[str] = ()
    """Likewise, where there is a score."""
    hidden_scores: tuple[float, float] | None = None
    """The lowest and the highest score with one cell hidden."""


def make_case(detector: Judge, row: Row, result: Result) -> Case:
    shown = result
    if (frame := result.deciding_frame) is not None:
        row, shown = {**row, FRAME: str(frame)}, result.frames[frame]
    [(_, _, picture)] = decode_rows([(0, row)])
    if isinstance(picture, CaptureError):
        return Case(row, result)
    counted = [region for region in shown.regions if region.counted]
    region = min(counted, key=lambda r: r.score or 0.0, default=next(iter(shown.regions), None))
    case = Case(row, result, jpeg_url(_outlined(picture, shown.regions, region), _SIDE))
    if detector.locator.finder and region is None:
        return case

    spec, group = detector.spec, row[PROCESSED_AS]
    crops = spec.crops(picture, region.box if region else None)
    seen = [spec.enhance(crop, group) for crop in crops]
    case = replace(case, crops=[jpeg_url(crop, _SIDE) for crop in seen])
    if result.score is None:
        return case

    def logit_of(views: Sequence[Pixels]) -> float:
        return detector.classifier.run(spec.inputs(views, group)).logit

    hidden = np.array([occlusion_map(logit_of, crops, view) for view in range(len(crops))])
    effects = beyond_the_usual(logit_of(crops) - hidden)
    maps = [painted(*pair, np.abs(effects).max()) for pair in zip(seen, effects, strict=True)]
    return replace(
        case,
        maps=[jpeg_url(each, _SIDE) for each in maps],
        hidden_scores=(probability(hidden.min()), probability(hidden.max())),
    )


def _outlined(picture: Pixels, regions: Sequence[Region], deciding: Region | None) -> Pixels:
    drawn, thickness = picture.copy(), max(1, round(2 * max(picture.shape) / _SIDE))
    for region in regions:
        x, y, width, height = region.box
        corners = np.clip([x, y, x + width, y + height], 0, max(picture.shape)).astype(int).tolist()
        colour = _DECIDING if region is deciding else _OTHER
        cv2.rectangle(drawn, corners[:2], corners[2:], colour, thickness)
    return drawn
