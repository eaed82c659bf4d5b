"""From a sample table to a score table."""

from collections.abc import Iterator, Sequence

import polars as pl

from padlab.data.samples import (
    DIGEST,
    ROOT,
    Row,
    box_of,
    capture_digest,
    decode_rows,
    file_of,
    frame_of,
    rows_by_file,
)
from padlab.detector.detector import Detector
from padlab.detector.results import Result
from padlab.errors import CaptureError
from padlab.imaging.video import DEFAULT_FRAMES, is_video
from padlab.progress import track

FITTED = "fitted"
"""Column that says `train` or `dev` where the detector was fitted on the capture."""
PROCESSED_AS = "processed_as"
"""Column with the group that a run drew for a sample that has none."""


def score_samples(
    detector: Detector,
    samples: pl.DataFrame,
    description: str = "Scoring",
    *,
    frames: int = DEFAULT_FRAMES,
) -> pl.DataFrame:
    """A row that is a whole video gets one decision, from `frames` of its frames."""
    files = rows_by_file(samples)
    for rows in files:
        for _, row in rows:
            group_of(detector, row)  # an unknown group is refused before the work, not after

    def score_file(rows: list[tuple[int, Row]]) -> tuple[dict[int, Result], str | None]:
        return dict(_check_rows(detector, rows, frames)), _fitted_role(detector, rows[0][1])

    results: dict[int, Result] = {}
    fitted: dict[int, str | None] = {}
    for of_file, role in track(detector.classifier.map(score_file, files), description, len(files)):
        results |= of_file
        fitted |= dict.fromkeys(of_file, role)
    order = range(samples.height)
    table = score_table(samples, [results[position] for position in order])
    return table.with_columns(pl.Series(FITTED, [fitted[p] for p in order], pl.String))


def _check_rows(
    detector: Detector, rows: list[tuple[int, Row]], frames: int
) -> Iterator[tuple[int, Result]]:
    file, pictures = file_of(rows[0][1]), []
    video = is_video(file)
    for position, row in rows:
        if video and frame_of(row) is None:
            group, box = group_of(detector, row), box_of(row)
            yield position, detector.check_video(file, group=group, box=box, frames=frames)
        else:
            pictures.append((position, row))
    for position, row, picture in decode_rows(pictures) if pictures else ():
        group = group_of(detector, row)
        if isinstance(picture, CaptureError):
            yield position, Result.undecided(str(picture), detector.threshold_for(group))
        else:
            yield position, detector.check_pixels(picture, group=group, box=box_of(row))


def score_table(samples: pl.DataFrame, results: Sequence[Result]) -> pl.DataFrame:
    """The samples' columns, then the results."""
    return samples.drop(ROOT, "score", "decision", "reason", FITTED, strict=False).with_columns(
        score=pl.Series([result.score for result in results], dtype=pl.Float64),
        decision=pl.Series([result.decision for result in results], dtype=pl.String),
        reason=pl.Series([result.reason for result in results], dtype=pl.String),
    )


def group_of(detector: Detector, row: Row) -> str | None:
    groups = detector.spec.groups
    if groups is None:
        return None
    return detector.known_group(row.get(PROCESSED_AS) or row.get(groups.column))


def _fitted_role(detector: Detector, row: Row) -> str | None:
    try:
        if not file_of(row).is_file():
            return None  # reading a pipe would never end
        return detector.fitted.get(row.get(DIGEST) or capture_digest(file_of(row)))
    except OSError:
        return None  # decoding fails too, and gives the reason
