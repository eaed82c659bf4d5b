"""Running a finder on a set of captures, and counting how often it misses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from padlab.data.captures import FileRows, decode_rows, map_files
from padlab.data.samples import Row, frame_of
from padlab.runtime.imaging.boxes import Box, judged_boxes
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.finders import Finder
from padlab.support.errors import CaptureError
from padlab.training.fingertips.annotations import Annotation

MIN_OVERLAP = 0.5


@dataclass(frozen=True)
class FoundBoxes:
    name: str
    boxes: Sequence[Box] = ()
    """The found boxes that a detector would judge, widest first."""
    given: Sequence[Box] = ()
    problem: str | None = None
    size: tuple[int, int] | None = None
    """The picture's width and height, or None if the capture cannot be read."""

    @property
    def annotation(self) -> Annotation | None:
        """The found boxes as an annotation. A capture in which nothing was found has none."""
        return Annotation(tuple(self.boxes), self.size) if self.boxes else None

    @property
    def matches(self) -> bool:
        """Whether the box that training would crop overlaps one of the given boxes enough."""
        return any(
            overlap(box, given) >= MIN_OVERLAP for box in self.boxes[:1] for given in self.given
        )


class MissCounts(NamedTuple):
    captures: int
    unreadable: int
    without_box: int
    with_given_box: int
    matching: int

    def __str__(self) -> str:
        read = self.captures - self.unreadable
        parts = [f"no box in {_share(self.without_box, read)}"] if read else []
        if self.with_given_box:
            matching = _share(self.matching, self.with_given_box)
            parts.append(f"IoU of at least {MIN_OVERLAP} with the given box in {matching}")
        if self.unreadable:
            parts.append(f"{self.unreadable:,} unreadable")
        return "; ".join(parts)


def count_misses(findings: Sequence[FoundBoxes]) -> MissCounts:
    return MissCounts(
        captures=len(findings),
        unreadable=sum(finding.size is None for finding in findings),
        without_box=sum(finding.size is not None and not finding.boxes for finding in findings),
        with_given_box=sum(bool(finding.given) for finding in findings),
        matching=sum(finding.matches for finding in findings),
    )


def _share(count: int, total: int) -> str:
    return f"{count / total:.1%} ({count:,}/{total:,})"


def overlap(a: Box, b: Box) -> float:
    """Return the intersection over union (IoU) of two boxes."""
    width = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    height = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
    shared = max(width, 0) * max(height, 0)
    return shared / (a.width * a.height + b.width * b.height - shared)


def survey(
    finder: Finder, table: pl.DataFrame, annotations: Sequence[Annotation | None]
) -> list[FoundBoxes]:
    def found_in(row: Row, picture: Pixels | CaptureError, marked: Annotation | None) -> FoundBoxes:
        name = row["path"] + ("" if frame_of(row) is None else f" #{frame_of(row)}")
        if isinstance(picture, CaptureError):
            return FoundBoxes(name, problem=str(picture))
        size, boxes = (picture.shape[1], picture.shape[0]), judged_boxes(finder.find(picture))
        given = marked.in_pixels(name, *size) if marked else []
        return FoundBoxes(name, boxes, given, None if boxes else "nothing found", size)

    def of_file(rows: FileRows) -> Iterator[tuple[int, FoundBoxes]]:
        return ((n, found_in(row, image, annotations[n])) for n, row, image in decode_rows(rows))

    return map_files(of_file, table, "Finding regions")
