"""Open each file once to get its hash, size, type and signature, or why it cannot be read."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from padlab.data.captures import require_files, with_frames
from padlab.data.copies.groups import with_content_groups
from padlab.data.copies.signatures import SIDE, SIGNATURE, Signatures, signatures_of
from padlab.data.samples import Samples, is_clip
from padlab.runtime.fitted import capture_digest
from padlab.runtime.imaging.decode import Pixels, decode_preview, thumbnail_of
from padlab.runtime.imaging.video import read_frames
from padlab.support.cores import parallel_map, process_map
from padlab.support.errors import CaptureError
from padlab.support.progress import track
from padlab.tables.columns import DIGEST, FRAME, ROOT
from padlab.tables.read import Table

PROBLEM = "_problem"
"""The column that says why a file cannot be read. It is null for a readable file."""
WIDTH, HEIGHT, FILE_TYPE, FILE_BYTES = "_width", "_height", "_file_type", "_file_bytes"

_ROWS_PER_TASK = 64
_FILES_FOR_PROCESSES = 5000
"""From this many files on, they are read by several processes rather than threads.

Opening a small file is mostly Python code, which threads cannot run in parallel, but processes are
slow to start.
"""


class _File(NamedTuple):
    root: str
    path: str
    rows: list[int]
    """The positions of the file's rows that are in use. A file with none is only hashed."""
    frames: list[int]


class _Facts(NamedTuple):
    digest: str | None = None
    problem: str | None = None
    width: int | None = None
    height: int | None = None
    file_type: str | None = None
    file_bytes: int | None = None


_SCHEMA = {DIGEST: str, PROBLEM: str, WIDTH: int, HEIGHT: int, FILE_TYPE: str, FILE_BYTES: int}


def with_files_examined(samples: Samples) -> Samples:
    """Check and examine every file, give each sampled frame a row, and group near copies."""
    require_files(samples)
    samples = with_frames(samples)
    table = with_file_facts(samples.table)
    Table(table, samples.name).refuse(
        pl.col(DIGEST).is_null(),
        "path",
        "cannot be opened. Check that you have permission to read it.",
        "bad_file",
    )
    return samples.changed(table)


def with_file_facts(table: pl.DataFrame) -> pl.DataFrame:
    """Add columns with each file's hash, size, type and read error, and group similar pictures."""
    in_use = pl.col("split").ne_missing("unused")
    files = (
        table.with_row_index("rows")
        .group_by(ROOT, "path", maintain_order=True)
        .agg(
            pl.col("rows").filter(in_use),
            pl.col(FRAME).cast(pl.Int64, strict=False).fill_null(0).filter(in_use),
        )
    )
    signatures = np.zeros(table.height, SIGNATURE)
    mapper = process_map if files.height >= _FILES_FOR_PROCESSES else parallel_map
    per_task = max(1, _ROWS_PER_TASK * files.height // max(table.height, 1))

    def facts() -> Iterator[_Facts]:
        tasks = ([_File(*row) for row in part.rows()] for part in files.iter_slices(per_task))
        for own, positions, made in mapper(_examine_all, tasks):
            signatures[positions] = made
            yield from own

    found = list(track(facts(), "Reading files", files.height))
    known = files.select(ROOT, "path").hstack(pl.DataFrame(found, _SCHEMA, orient="row"))
    table = table.drop(_SCHEMA, strict=False).join(known, on=(ROOT, "path"), maintain_order="left")
    return with_content_groups(table, signatures)


def _examine_all(files: Sequence[_File]) -> tuple[list[_Facts], list[int], Signatures]:
    thumbnails: dict[int, Pixels] = {}
    facts = [_examine(file, thumbnails) for file in files]
    stacked = np.array(list(thumbnails.values()), np.uint8).reshape(-1, SIDE, SIDE)
    return facts, list(thumbnails), signatures_of(stacked)


def _examine(file: _File, thumbnails: dict[int, Pixels]) -> _Facts:
    """Return one file's facts, and add a thumbnail to `thumbnails` for each readable row."""
    path, digest = Path(file.root, file.path), None
    try:
        digest = capture_digest(path)
        if not file.rows:
            return _Facts(digest)
        if is_clip(path):
            for index, frame in read_frames(path, file.frames):
                header = frame.shape[1], frame.shape[0], path.suffix[1:].upper()
                rows = (
                    row for row, own in zip(file.rows, file.frames, strict=True) if own == index
                )
                thumbnails |= dict.fromkeys(rows, thumbnail_of(frame, SIDE))
        else:
            header, thumbnail = decode_preview(path, SIDE)
            thumbnails |= dict.fromkeys(file.rows, thumbnail)
        return _Facts(digest, None, *header, path.stat().st_size)
    except CaptureError as error:
        return _Facts(digest, str(error))
    except FileNotFoundError:
        return _Facts(digest, "file not found")
    except (OSError, ValueError) as error:  # A NUL in the path raises ValueError.
        return _Facts(digest, f"unreadable file: {error}")


def unreadable_files(table: pl.DataFrame) -> pl.DataFrame:
    files = table.drop_nulls(PROBLEM).unique([ROOT, "path"], maintain_order=True)
    return files.select(ROOT, "path", problem=PROBLEM)
