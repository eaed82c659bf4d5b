"""Opening each file once, to learn its size, its type and whether it can be read."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from padlab.cores import parallel_map
from padlab.data.captures import capture_digest, decode_rows
from padlab.data.samples import file_of
from padlab.errors import CaptureError
from padlab.imaging.decode import image_header
from padlab.imaging.video import is_video_name, read_frames
from padlab.progress import track
from padlab.tables.columns import DIGEST, FRAME, ROOT

PROBLEM = "_problem"
"""Column with why a file cannot be read."""
WIDTH, HEIGHT, FILE_TYPE, FILE_BYTES = "_width", "_height", "_file_type", "_file_bytes"

_FILES_PER_TASK = 64


class _Facts(NamedTuple):
    problem: str | None = None
    width: int | None = None
    height: int | None = None
    file_type: str | None = None
    file_bytes: int | None = None
    digest: str | None = None


_SCHEMA = {PROBLEM: str, WIDTH: int, HEIGHT: int, FILE_TYPE: str, FILE_BYTES: int, DIGEST: str}


def with_file_facts(table: pl.DataFrame, *, thorough: bool) -> pl.DataFrame:
    """Add the columns above, from the headers.

    `thorough` also decodes every picture and hashes every file. A run does both later anyway.
    """
    files = table.select(ROOT, "path", FRAME).group_by(ROOT, "path", maintain_order=True).all()

    def examine(part: pl.DataFrame) -> list[_Facts]:
        return [_examine(root, path, indices, thorough) for root, path, indices in part.rows()]

    # Headers are parsed in Python, where more threads only get in each other's way.
    parts = parallel_map(examine, files.iter_slices(_FILES_PER_TASK), None if thorough else 1)
    step = "Decoding and hashing files" if thorough else "Reading headers"
    rows = list(track((facts for part in parts for facts in part), step, files.height))
    found = files.drop(FRAME).hstack(pl.DataFrame(rows, _SCHEMA, orient="row"))
    return table.drop(DIGEST if thorough else []).join(
        found if thorough else found.drop(DIGEST), on=(ROOT, "path"), maintain_order="left"
    )


def _examine(root: str, path: str, frames: list[str | None], thorough: bool) -> _Facts:
    rows = [{ROOT: root, "path": path, FRAME: frame} for frame in frames]
    file = file_of(rows[0])
    try:
        size = file.stat().st_size
        header = _header(file)
        if not thorough:
            return _Facts(None, *header, size)
        for _, _, picture in decode_rows(list(enumerate(rows))):
            if isinstance(picture, CaptureError):
                raise picture
        return _Facts(None, *header, size, capture_digest(file))
    except CaptureError as error:
        return _Facts(str(error))
    except FileNotFoundError:
        return _Facts("file not found")
    except (OSError, ValueError) as error:  # ValueError: a NUL in the path
        return _Facts(f"unreadable file: {error}")


def _header(file: Path) -> tuple[int, int, str]:
    """The upright picture's width, height and format, from at most one frame."""
    if is_video_name(file):
        [(_, frame)] = read_frames(file, [0])
        return frame.shape[1], frame.shape[0], file.suffix[1:].upper()
    return image_header(file)


def unreadable_files(table: pl.DataFrame) -> pl.DataFrame:
    files = table.drop_nulls(PROBLEM).unique([ROOT, "path"], maintain_order=True)
    return files.select(ROOT, "path", problem=PROBLEM)
