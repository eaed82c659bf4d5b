"""Crops on disk, found once and kept under the hash of what they were made from."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import padlab
from padlab.cores import parallel_map
from padlab.data.captures import FileRows, decode_rows, map_files
from padlab.data.samples import Row, box_of, frame_of
from padlab.detector.checking.checks import CHECKS
from padlab.detector.checking.limits import CheckLimits
from padlab.detector.checking.shot import Shot
from padlab.errors import CaptureError, Code
from padlab.imaging.boxes import OUTSIDE, Box, judged_boxes
from padlab.imaging.crops import View, crop_view, window
from padlab.imaging.decode import Pixels
from padlab.imaging.enhance import Contrast, Enhancement
from padlab.imaging.faces import FaceFinder
from padlab.imaging.finders import Finder, StoredFinder
from padlab.progress import track
from padlab.tables.columns import DIGEST, PROCESSED_AS
from padlab.training.records import Record, RecordFile, short_digest

CROPS_SUFFIX = ".crops"
_REGION = np.dtype(
    [("box", "<f8", 4), ("problem", "S120"), ("size", "<i4", 2), ("failed", "?", len(CHECKS))]
)


@dataclass(frozen=True)
class _Region:
    box: Box | None = None
    problem: str | None = None
    size: tuple[int, int] = (0, 0)
    """Of the picture: its width and height."""
    failed: tuple[Code, ...] = ()

    def packed(self) -> np.ndarray:
        failed = [check in self.failed for check in CHECKS]
        return np.array((self.box or np.nan, self.problem or "", self.size, failed), _REGION)

    @classmethod
    def unpacked(cls, record: Any) -> "_Region":
        box, problem, size, failed = record.item()
        return cls(
            None if np.isnan(box[0]) else Box(*box.tolist()),
            problem.decode() or None,
            tuple(size.tolist()),
            tuple(check for check, fails in zip(CHECKS, failed, strict=True) if fails),
        )


def capture_key(row: Row) -> str:
    """All that decides which pixels a row stands for."""
    return repr((row[DIGEST], frame_of(row), box_of(row)))


class CropCache:
    """Crops of each row's largest region. They show people, so only their owner can read them.

    Each view has one file, and one more for its enhanced crops.
    """

    def __init__(self, folder: Path, finder: StoredFinder | None) -> None:
        self.root = folder
        self._finder = finder
        fingerprint = finder.fingerprint if finder else "whole"
        self.folder = folder / f"{padlab.__version__}-{fingerprint}"
        for own in (self.root, self.folder):
            own.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._regions = RecordFile(self.folder / "regions", _REGION)
        self._crops = functools.cache(partial(_open_crops, self.folder))

    def fill(self, rows: pl.DataFrame, views: Sequence[View]) -> list[str | None]:
        """Make the crops that are not there yet. Returns why each row has none, or None."""
        finder = self._finder.open() if self._finder else None
        files = {view: self._crops(view, False) for view in views}
        fill_file = partial(self._fill_file, files=files, finder=finder)
        problems = map_files(lambda of_file: fill_file(of_file).items(), rows, "Cropping")
        for file in (self._regions, *files.values()):
            file.flush()
        return problems

    def enhance(
        self, rows: pl.DataFrame, views: Sequence[View], enhancement: Enhancement | None
    ) -> None:
        """Enhance filled rows once, since doing it in each epoch would starve a GPU."""
        if enhancement is None:
            return
        files = {view: self._crops(view, True) for view in views}

        def make(row: Row) -> None:
            for view, file in files.items():
                plain, group = self.find(row, view), row[PROCESSED_AS]
                key = _enhanced_key(plain, enhancement.contrast_of(group))
                if not file.find(key):
                    file.add(key, enhancement.apply(plain.read(), group))

        for _ in track(parallel_map(make, rows.iter_rows(named=True)), "Enhancing", rows.height):
            pass
        for file in files.values():
            file.flush()

    def find(self, row: Row, view: View, enhancement: Enhancement | None = None) -> Record:
        """A crop that `fill`, or `enhance`, has made."""
        record = self._crops(view, False).find(_key(row))
        if record and enhancement:
            key = _enhanced_key(record, enhancement.contrast_of(row[PROCESSED_AS]))
            record = self._crops(view, True).find(key)
        assert record is not None
        return record

    def failed_checks(self, row: Row) -> tuple[Code, ...]:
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
        self, rows: FileRows, files: dict[View, RecordFile], finder: Finder | None
    ) -> dict[int, str | None]:
        problems, todo = {}, []
        for position, row in rows:
            region = self._stored_region(row)
            if region and (region.problem or all(f.find(_key(row)) for f in files.values())):
                problems[position] = region.problem
            else:
                todo.append((position, row))
        for position, row, picture in decode_rows(todo):
            if isinstance(picture, CaptureError):
                problems[position] = str(picture)  # not stored: the next read may succeed
                continue
            region = self._stored_region(row) or self._find_region(row, picture, finder)
            problems[position] = region.problem
            for view, file in () if region.problem else files.items():
                file.add(_key(row), crop_view(picture, region.box, view))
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
            shot = Shot(picture, region.box, CheckLimits(), faces, given is not None)
            region = replace(region, failed=tuple(c for c in CHECKS if CHECKS[c].fails(shot)))
        self._regions.add(_key(row), region.packed())
        return region

    def _stored_region(self, row: Row) -> _Region | None:
        record = self._regions.find(_key(row))
        return _Region.unpacked(record.read()) if record else None


def _open_crops(folder: Path, view: View, enhanced: bool) -> RecordFile:
    name = short_digest(view.model_dump_json().encode()).hex()[:12] + "-enhanced" * enhanced
    return RecordFile(folder / f"{name}{CROPS_SUFFIX}", (np.uint8, (view.size, view.size, 3)))


def _key(row: Row) -> bytes:
    return short_digest(capture_key(row).encode())


def _enhanced_key(plain: Record, contrast: Contrast) -> bytes:
    return short_digest(plain.digest + f"{contrast.clip_limit} {contrast.gamma}".encode())
