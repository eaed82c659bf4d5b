"""Add columns that say which group of similar pictures each row belongs to.

Only rows with the same label are compared, so a live capture is never grouped with a print of it.
"""

import numpy as np
import polars as pl

from padlab.data.copies.recordings import consecutive_frames
from padlab.data.copies.search import Positions, matching_groups
from padlab.data.copies.signatures import Signatures, are_copies, share_a_scene
from padlab.tables.columns import DATASET, DIGEST, FRAME
from padlab.tables.labels import split_of

COPY = "_copy"
"""Near copies share a value in this column, as do frames that differ no more than copies do."""
RECORDING = "_recording"
"""Files in a folder that may be consecutive frames share a value in this column.

It is null for rows that have a subject or a video.
"""
IS_NEXT_FRAME = "_follows"
"""The column that is true where a row is surely the next frame of its recording."""
SCENE = "_scene"
"""Pictures with the same background in the same position share a value in this column.

It is null for rows that have a subject or a video.
"""
RECORDING_ORDER = "_place"
"""Sorting by this column puts the rows in the order in which they may have been recorded."""

# If more than this share of a class has one background, that is a studio backdrop, which says
# nothing about who is in front of it.
_LARGEST_SCENE = 0.4


def with_content_groups(table: pl.DataFrame, signatures: Signatures) -> pl.DataFrame:
    """Add the columns above. The groups do not depend on the order of the rows."""
    rows = _in_recording_order(table)
    copy, recording, scene = np.full((3, table.height), -1)
    follows = np.zeros(table.height, bool)
    for _, of_label in rows.group_by("label"):
        among = _positions(of_label)
        copy[among] = matching_groups(signatures, among, are_copies)
    unnamed = rows.filter(pl.col("subject").is_null(), pl.col("video").is_null())
    for _, of_kind in unnamed.group_by("label", "attack_type"):
        among = _positions(of_kind)
        same_folder = (of_kind["folder"] == of_kind["folder"].shift()).fill_null(False).to_numpy()
        surely, possibly = consecutive_frames(signatures[among])
        follows[among], starts = surely & same_folder, ~(possibly & same_folder)
        recording[among] = among[starts][starts.cumsum() - 1]
        firsts = matching_groups(signatures, among, share_a_scene)
        is_studio = np.bincount(firsts)[firsts] > _LARGEST_SCENE * len(among)
        scene[among] = np.where(is_studio, among, firsts)
    groups = pl.DataFrame({COPY: copy, RECORDING: recording, SCENE: scene})
    return table.with_columns(
        *groups.select(pl.all().replace(-1, None).cast(pl.String)),
        pl.Series(IS_NEXT_FRAME, follows),
        rows["position"].arg_sort().cast(pl.String).str.zfill(10).alias(RECORDING_ORDER),
    )


def _positions(rows: pl.DataFrame) -> Positions:
    return rows["position"].to_numpy().astype(np.intp)


def _in_recording_order(table: pl.DataFrame) -> pl.DataFrame:
    """Sort by name, with 9 before 10, as the files were before they went into split folders."""
    rows = table.select("path", "label", "attack_type", "subject", "video", DATASET, DIGEST, FRAME)
    path, folder = pl.col("path"), pl.col("path").str.replace(r"[^/]*$", "")
    unsplit = {
        name: "".join(f"{part}/" for part in name.split("/")[:-1] if not split_of(part))
        for name in rows.select(folder.unique()).to_series()
    }
    rows = rows.with_row_index("position").with_columns(
        folder=folder, unsplit=folder.replace(unsplit), name=path.str.extract(r"([^/]*)$")
    )
    # Where each split folder numbers its own files, their order across the folders means nothing.
    renumbered = (pl.n_unique("name") < pl.n_unique("path")).over(DATASET, "unsplit")
    own_folder = pl.when(renumbered).then("folder").otherwise("unsplit")
    rows = rows.with_columns(folder=pl.col(DATASET).fill_null("") + "/" + own_folder)
    return rows.sort(*map(_with_padded_numbers, ("folder", "name", FRAME)), "path", DIGEST)


def _with_padded_numbers(column: str) -> pl.Expr:
    padded = pl.col(column).str.replace_all("[0-9]+", "0" * 20 + "${0}")
    return padded.str.replace_all("0*([0-9]{20})", "${1}")
