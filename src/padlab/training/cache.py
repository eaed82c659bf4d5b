"""The crop cache. Each crop is made once, and stored under a hash of what it was made from."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from padlab.data.captures import FileRows, decode_rows, map_files
from padlab.data.samples import Row, box_of, frame_of
from padlab.runtime.checking.checks import CHECKS
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.imaging.bars import without_bars
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.crops import View, crop_view, window
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.enhance import Contrast, Enhancement
from padlab.runtime.imaging.finders import StoredFinder
from padlab.runtime.locating import Locator
from padlab.runtime.modalities import Modality
from padlab.support.cores import parallel_map
from padlab.support.errors import CaptureError, Code
from padlab.support.progress import track
from padlab.support.version import padlab_version
from padlab.tables.columns import DIGEST, PROCESSED_AS
from padlab.training.records import Record, RecordFile, short_digest

CROPS_SUFFIX = ".crops"
_REGION = np.dtype([("box", "<f8", 4), ("problem", "S120"), ("size", "<i4", 2), ("failed", "S250")])


@dataclass(frozen=True)
class _Region:
    """A region in its picture, once any black bars are cut off."""

    box: Box | None = None
    problem: str | None = None
    size: tuple[int, int] = (0, 0)
    """The width and height of the whole picture."""
    failed: tuple[Code, ...] = ()

    def packed(self) -> np.ndarray:
        failed = " ".join(self.failed)
        return np.array((self.box or np.nan, self.problem or "", self.size, failed), _REGION)

    @classmethod
    def unpacked(cls, record: Any) -> "_Region":
        box, problem, size, failed = record.item()
        return cls(
            None if np.isnan(box[0]) else Box(*box.tolist()),
            problem.decode() or None,
            tuple(size.tolist()),
            tuple(failed.decode().split()),
        )


def capture_key(row: Row) -> str:
    """Return a key made of all that decides a row's pixels: its file, frame and box."""
    return repr((row[DIGEST], frame_of(row), box_of(row)))


class CropCache:
    """A cache on disk of the crops of each row's largest region.

    The crops show people, so only their owner can read the files. Each view has one file, and a
    second one for its enhanced crops. `limits` are those of the detector that is being trained, so
    that it learns from the crops that it will be shown.
    """

    def __init__(
        self, folder: Path, modality: Modality, finder: StoredFinder | None, limits: CheckLimits
    ) -> None:
        self.root, self.limits = folder, limits
        self._modality, self._finder = modality, finder
        fingerprint = finder.fingerprint if finder else "whole"
        self.folder = folder / f"{padlab_version()}-{fingerprint}-{_name_of(limits)}"
        for own in (self.root, self.folder):
            own.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._regions = RecordFile(self.folder / f"regions-{_checks_digest()}", _REGION)
        self._crops = functools.cache(partial(_open_crops, self.folder))

    def fill(self, rows: pl.DataFrame, views: Sequence[View]) -> list[str | None]:
        """Make the missing crops. Return, for each row, None or the reason why it has no crop."""
        locator = Locator(self._modality, self._finder, self.limits)
        files = {view: self._crops(view, False) for view in views}
        fill_file = partial(self._fill_file, files=files, locator=locator)
        problems = map_files(lambda of_file: fill_file(of_file).items(), rows, "Cropping")
        for file in (self._regions, *files.values()):
            file.flush()
        return problems

    def enhance(
        self, rows: pl.DataFrame, views: Sequence[View], enhancement: Enhancement | None
    ) -> None:
        """Enhance the rows' cached crops once. Doing it in each epoch would keep a GPU waiting."""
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
        """Return the record of a crop that `fill` or `enhance` has already made."""
        record = self._crops(view, False).find(_key(row))
        if record and enhancement:
            key = _enhanced_key(record, enhancement.contrast_of(row[PROCESSED_AS]))
            record = self._crops(view, True).find(key)
        assert record is not None
        return record

    def failed_checks(self, row: Row) -> tuple[Code, ...]:
        """Return the codes of the capture checks that a row's region fails."""
        region = self._stored_region(row)
        return region.failed if region else ()

    def box_in(self, row: Row, view: View) -> Box | None:
        """Return the region's box in the pixels of a square view, or None if it has no box."""
        region = self._stored_region(row)
        if region is None or region.box is None:
            return None
        left, top, side, _ = window(*region.size, region.box, view.scale)
        x, y, width, height = region.box
        return Box(*(length * view.size / side for length in (x - left, y - top, width, height)))

    def _fill_file(
        self, rows: FileRows, files: dict[View, RecordFile], locator: Locator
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
                problems[position] = str(picture)  # It is not cached: a later read may succeed.
                continue
            region = self._stored_region(row) or self._find_region(row, picture, locator)
            problems[position] = region.problem
            if not region.problem:
                unbarred, _ = without_bars(picture, None, self.limits.black_bar)
                for view, file in files.items():
                    file.add(_key(row), crop_view(unbarred, region.box, view))
        return problems

    def _find_region(self, row: Row, picture: Pixels, locator: Locator) -> _Region:
        try:
            shots = locator.locate(picture, box_of(row)).shots
            failed = tuple(code for code, check in CHECKS.items() if any(map(check.fails, shots)))
            image, box = shots[0].unbarred
            region = _Region(box, None, (image.shape[1], image.shape[0]), failed)
        except CaptureError as error:
            region = _Region(problem=str(error))
        self._regions.add(_key(row), region.packed())
        return region

    def _stored_region(self, row: Row) -> _Region | None:
        record = self._regions.find(_key(row))
        return _Region.unpacked(record.read()) if record else None


def _checks_digest() -> str:
    """Return a short hash of the capture checks' codes.

    A region's record lists the checks that it fails, so it is valid only for the same checks.
    """
    return short_digest(" ".join(CHECKS).encode()).hex()[:8]


def _name_of(settings: View | CheckLimits) -> str:
    return short_digest(settings.model_dump_json().encode()).hex()[:12]


def _open_crops(folder: Path, view: View, enhanced: bool) -> RecordFile:
    name = _name_of(view)
    if enhanced:
        name += "-enhanced"
    return RecordFile(folder / f"{name}{CROPS_SUFFIX}", (np.uint8, (view.size, view.size, 3)))


def _key(row: Row) -> bytes:
    return short_digest(capture_key(row).encode())


def _enhanced_key(plain: Record, contrast: Contrast) -> bytes:
    return short_digest(plain.digest + f"{contrast.clip_limit} {contrast.gamma}".encode())
