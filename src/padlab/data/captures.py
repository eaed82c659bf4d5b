"""Hash, sample and decode the files that a sample table lists."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from pathlib import Path
from typing import TypeAlias

import polars as pl

from padlab.data.samples import Row, Samples, file_of, frame_of, is_clip
from padlab.runtime.fitted import capture_digest
from padlab.runtime.imaging.decode import Pixels, decode_image
from padlab.runtime.imaging.video import VIDEO_SUFFIXES, read_frames, sample_indices
from padlab.support.cores import Done, parallel_map
from padlab.support.errors import CaptureError
from padlab.support.progress import track
from padlab.tables.columns import DATASET, DIGEST, FRAME, MOMENTS, ROOT
from padlab.tables.read import Table

FileRows: TypeAlias = list[tuple[int, Row]]
"""The rows of one file, with their positions in the table."""


def with_digests(samples: Samples) -> Samples:
    files = [file_of(row) for row in samples.table.select(ROOT, "path").iter_rows(named=True)]
    distinct = list(dict.fromkeys(files))
    hashed = track(parallel_map(capture_digest, distinct), "Hashing files", len(distinct))
    digests = dict(zip(distinct, hashed, strict=True))
    column = pl.Series(DIGEST, [digests[file] for file in files], pl.String)
    return samples.changed(samples.table.with_columns(column))


def require_files(samples: Samples) -> None:
    # This uses os.path because building a Path takes longer than checking the file does.
    files = starmap(os.path.join, samples.table.select(ROOT, "path").iter_rows())
    missing = ~pl.Series(map(os.path.isfile, files), dtype=pl.Boolean)
    if missing.any():
        Table(samples.table, samples.name).refuse(
            missing,
            "path",
            f"is not a file in {samples.table.filter(missing)[ROOT][0]}. Paths are relative to the "
            "manifest. Fix the path or delete the row.",
            "missing_file",
        )


def is_video_row() -> pl.Expr:
    """Tell a video by its name alone, for the steps that open no capture."""
    suffix = pl.col("path").str.extract(r"[^/](\.[^./]*)$").str.to_lowercase()
    return suffix.is_in(list(VIDEO_SUFFIXES)).fill_null(False)


def with_frames(samples: Samples) -> Samples:
    """Replace each row that is a whole video or animation by rows for its sampled frames."""
    table, count = samples.table, samples.source.frames
    rows = table.select(ROOT, "path", FRAME, "split").iter_rows(named=True)
    clips = {position: row for position, row in enumerate(rows) if is_clip(file_of(row))}
    whole = [n for n, row in clips.items() if frame_of(row) is None and row["split"] != "unused"]
    if not whole:
        return samples

    def sampled(row: Row) -> dict[int, int]:
        try:
            return sample_indices(file_of(row), count)
        except CaptureError:
            return {0: 1}  # Decoding the video fails again later, and that records the reason.

    frames = [[frame] for frame in table[FRAME]]
    moments = [[1] for _ in frames]
    found = parallel_map(sampled, table[whole].iter_rows(named=True))
    for position, own in zip(whole, track(found, "Counting frames", len(whole)), strict=True):
        frames[position], moments[position] = list(map(str, own)), list(own.values())
    # Two sets may hold a clip under the same path.
    name = pl.concat_str(DATASET, "path", separator="/", ignore_nulls=True)
    table = table.with_columns(
        video=pl.coalesce("video", pl.when(pl.int_range(pl.len()).is_in(list(clips))).then(name)),
        frame=pl.Series(frames, dtype=pl.List(pl.String)),
    )
    note = f"Each of {len(whole):,} videos is sampled at up to {count} evenly spaced frames."
    table, held = table.explode(FRAME), pl.Series(MOMENTS, [n for own in moments for n in own])
    return samples.changed(table.with_columns([held.cast(str)] if (held > 1).any() else []), note)


def map_files(
    work: Callable[[FileRows], Iterable[tuple[int, Done]]],
    table: pl.DataFrame,
    description: str,
    mapper: Callable[..., Iterator[dict[int, Done]]] = parallel_map,
) -> list[Done]:
    """Run `work` on the rows of each file, and return one result per row, in table order.

    `work` yields pairs of a row's position and its result.
    """
    files = rows_by_file(enumerate(table.iter_rows(named=True)))
    done: dict[int, Done] = {}
    for of_file in track(mapper(lambda rows: dict(work(rows)), files), description, len(files)):
        done |= of_file
    return [done[position] for position in range(table.height)]


def rows_by_file(rows: Iterable[tuple[int, Row]]) -> list[FileRows]:
    gathered: dict[Path, FileRows] = defaultdict(list)
    for position, row in rows:
        gathered[file_of(row)].append((position, row))
    return list(gathered.values())


def decode_rows(rows: FileRows) -> Iterator[tuple[int, Row, Pixels | CaptureError]]:
    """Yield each row of one file with its picture, or with the error that stopped decoding."""
    waiting: dict[int | None, list[tuple[int, Row]]] = defaultdict(list)
    for position, row in rows:
        waiting[frame_of(row)].append((position, row))
    if not rows:
        return
    file = file_of(rows[0][1])
    indices = [index for index in waiting if index is not None]
    try:
        pictures = read_frames(file, indices) if indices else [(None, decode_image(file))]
        for index, picture in pictures:
            for position, row in waiting.pop(index):
                yield position, row, picture
    except CaptureError as error:
        for unread in waiting.values():
            for position, row in unread:
                yield position, row, error
