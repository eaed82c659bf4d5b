"""Crops on disk, found once and kept under the hash of what they were made from."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import padlab
from padlab.data.captures import FileRows, decode_rows, map_files
from padlab.data.samples import Row, box_of, frame_of
from padlab.detector.checks import Check, failed_checks
from padlab.errors import CaptureError
from padlab.files import bytes_digest, write_file
from padlab.imaging.boxes import OUTSIDE, Box, judged_boxes
from padlab.imaging.crops import View, crop_view, window
from padlab.imaging.decode import Pixels
from padlab.imaging.faces import FaceFinder
from padlab.imaging.finders import Finder, StoredFinder
from padlab.tables.columns import DIGEST

_REGION = "region.json"


@dataclass(frozen=True)
class _Region:
    box: Box | None = None
    problem: str | None = None
    size: tuple[int, int] = (0, 0)
    """Of the picture: its width and height."""
    failed: tuple[Check, ...] = ()


def capture_key(row: Row) -> str:
    """All that decides which pixels a row stands for."""
    return repr((row[DIGEST], frame_of(row), box_of(row)))


class CropCache:
    """Crops of each row's largest region. They show people, so only their owner can read them."""

    def __init__(self, folder: Path, finder: StoredFinder | None) -> None:
        self.root = folder
        self._finder = finder
        fingerprint = finder.fingerprint if finder else "whole"
        self.folder = folder / f"{padlab.__version__}-{fingerprint}"

    def fill(self, rows: pl.DataFrame, views: Sequence[View]) -> list[str | None]:
        """Make the crops that are not there yet. Returns why each row has none, or None."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        finder = self._finder.open() if self._finder else None
        fill_file = partial(self._fill_file, views=views, finder=finder)
        return map_files(lambda of_file: fill_file(of_file).items(), rows, "Cropping")

    def load(self, row: Row, view: View) -> Pixels:
        crop: Pixels = np.load(self._crop_path(row, view))
        return crop

    def failed_checks(self, row: Row) -> tuple[Check, ...]:
        """The capture checks that a row's region fails."""
        region = self._stored_region(row)
        return region.failed if region else ()

    def box_in(self, row: Row, view: View) -> Box | None:
        """Where the region lies in one of its square views."""
        region = self._stored_region(row)
        if region is None or region.box is None:
            return None
        left, top, side, _ = window(*region.size, region.box, view.scale)
        x, y, width, height = region.box
        return Box(*(length * view.size / side for length in (x - left, y - top, width, height)))

    def _fill_file(
        self, rows: FileRows, views: Sequence[View], finder: Finder | None
    ) -> dict[int, str | None]:
        problems, todo = {}, []
        for position, row in rows:
            region = self._stored_region(row)
            if region and (region.problem or all(self._crop_path(row, v).exists() for v in views)):
                problems[position] = region.problem
            else:
                todo.append((position, row))
        for position, row, picture in decode_rows(todo):
            if isinstance(picture, CaptureError):
                problems[position] = str(picture)  # not stored: the next read may succeed
                continue
            region = self._stored_region(row) or self._find_region(row, picture, finder)
            problems[position] = region.problem
            for view in () if region.problem else views:
                content = io.BytesIO()
                np.save(content, crop_view(picture, region.box, view))
                write_file(self._crop_path(row, view), content.getvalue(), private=True)
        return problems

    def _find_region(self, row: Row, picture: Pixels, finder: Finder | None) -> _Region:
        region = _Region()
        given = box_of(row)
        if finder and given and not given.touches(picture.shape[1], picture.shape[0]):
            region = _Region(problem=OUTSIDE)
        elif finder:
            box = given or next(iter(judged_boxes(finder.find(picture))), None)
            region = _Region(box, None if box else finder.missing)
        region = replace(region, size=(picture.shape[1], picture.shape[0]))
        if not region.problem:
            faces = finder if isinstance(finder, FaceFinder) else None
            failed = failed_checks(picture, region.box, faces, given=given is not None)
            region = replace(region, failed=tuple(failed))
        content = json.dumps([region.box, region.problem, region.size, region.failed])
        write_file(self._path(row, _REGION), content, private=True)
        return region

    def _stored_region(self, row: Row) -> _Region | None:
        path = self._path(row, _REGION)
        if not path.exists():
            return None
        box, problem, size, failed = json.loads(path.read_bytes())
        return _Region(Box(*box) if box else None, problem, tuple(size), tuple(failed))

    def _crop_path(self, row: Row, view: View) -> Path:
        return self._path(row, f"{bytes_digest(view.model_dump_json().encode())[:12]}.npy")

    def _path(self, row: Row, ending: str) -> Path:
        key = bytes_digest(capture_key(row).encode())[:32]
        return self.folder / key[:2] / f"{key}.{ending}"
