"""From the files behind a sample table to its groups of like pictures."""

from contextlib import suppress

import numpy as np
import polars as pl

from padlab.cores import parallel_map
from padlab.data.captures import FileRows, decode_rows, rows_by_file
from padlab.data.copies.groups import with_content_groups
from padlab.data.copies.signatures import SIDE, SIGNATURE, Signatures, signatures_of
from padlab.data.samples import file_of, frame_of
from padlab.errors import CaptureError
from padlab.imaging.decode import Pixels, decode_thumbnail
from padlab.progress import track
from padlab.tables.columns import FRAME, ROOT

_FILES_PER_TASK = 16


def with_copies(table: pl.DataFrame, opened: pl.Expr) -> pl.DataFrame:
    """Add the groups of like pictures. Rows that are not `opened` match nothing."""
    rows = table.select(ROOT, "path", FRAME, opened=opened).with_row_index("position")
    files = rows_by_file(
        (row["position"], row) for row in rows.filter("opened").iter_rows(named=True)
    )
    tasks = [files[i : i + _FILES_PER_TASK] for i in range(0, len(files), _FILES_PER_TASK)]
    signatures = np.zeros(table.height, SIGNATURE)

    def sign(task: list[FileRows]) -> list[FileRows]:
        positions, made = _signatures(task)
        signatures[positions] = made
        return task

    signed = (file for task in parallel_map(sign, tasks) for file in task)
    for _ in track(signed, "Looking for copies", len(files)):
        pass
    return with_content_groups(table, signatures)


def _signatures(files: list[FileRows]) -> tuple[list[int], Signatures]:
    """Of the rows that can be read. The others' reasons are found and told elsewhere."""
    thumbnails: dict[int, Pixels] = {}
    for rows in files:
        if frame_of(rows[0][1]) is None:
            with suppress(CaptureError):
                thumbnail = decode_thumbnail(file_of(rows[0][1]), SIDE)
                thumbnails |= {position: thumbnail for position, _ in rows}
            continue
        for position, _, picture in decode_rows(rows):
            if not isinstance(picture, CaptureError):
                thumbnails[position] = decode_thumbnail(picture, SIDE)
    stacked = np.array(list(thumbnails.values()), np.uint8).reshape(-1, SIDE, SIDE)
    return list(thumbnails), signatures_of(stacked)
