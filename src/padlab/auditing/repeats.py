"""Finding rows that describe the same capture, so that each capture is counted only once."""

import numpy as np
import polars as pl

from padlab.support.options import option
from padlab.tables.columns import (
    ATTEMPT,
    BOX_COLUMNS,
    CONDITION,
    DATASET,
    FRAME,
    ROOT,
    SEVERITY,
    TRANSACTION,
    is_given,
    visible_columns,
)
from padlab.tables.read import Table

RECORDING_COLUMNS = (
    "label",
    "attack_type",
    "subject",
    DATASET,
    "device",
    "camera",
    "session",
    CONDITION,
    SEVERITY,
)
"""Data sets reuse names such as 1.avi. Rows that differ in one of these are different captures."""

NAMING_COLUMNS = ("path", "sample_id", "capture_id", "image_id")


def capture_columns(frame: pl.DataFrame, key: str | None = None) -> list[str]:
    """List the columns that identify a capture, with its name first, or none if it has no name."""
    present = visible_columns(frame)
    names = [name for name in (key, *NAMING_COLUMNS) if name in present]
    if is_given(frame, "video") and is_given(frame, FRAME):
        names.append("video")
    others = (FRAME, "video", ROOT, *BOX_COLUMNS, *RECORDING_COLUMNS)
    columns = [*names[:1], *(name for name in others if name in present)] if names else []
    return [name for name in dict.fromkeys(columns) if name]


def _repeating_columns(frame: pl.DataFrame, key: str | None) -> list[str]:
    """List the columns that identify a capture, or none if no name occurs twice."""
    columns = capture_columns(frame, key)
    # Hashes are counted faster than text, and most tables repeat no name.
    return columns if columns and frame[columns[0]].hash().n_unique() < frame.height else []


def without_repeats(table: Table, key: str | None) -> Table:
    """Drop exact duplicates of earlier rows."""
    if not (columns := _repeating_columns(table.frame, key)):
        return table
    is_first = pl.struct(visible_columns(table.frame)).is_first_distinct()
    return table.filter(is_first | pl.col(columns[0]).is_null())


def without_resent(table: Table, key: str | None, has_failed: pl.Expr) -> Table:
    """Drop the row of a failed call if the capture was sent again, so that it counts once."""
    if not table.frame.select(has_failed.any()).item():
        return table
    if not (columns := _repeating_columns(table.frame, key)):
        return table
    capture = [*columns, *{TRANSACTION, ATTEMPT} & set(table.frame.columns)]
    is_replaced = (~has_failed).any().over(capture) | ~pl.struct(capture).is_last_distinct()
    return table.filter(~(has_failed & is_replaced) | pl.col(columns[0]).is_null())


def refuse_conflicts(table: Table, key: str | None) -> None:
    """Refuse a capture that has several different rows."""
    if not (columns := _repeating_columns(table.frame, key)):
        return
    name = columns[0]
    table.refuse(
        pl.col(name).is_not_null() & ~pl.struct(columns).is_first_distinct(),
        name,
        "is repeated, and its rows differ. Keep one row for each capture. If the rows are "
        "frames of a video, add a column 'frame' or pass "
        f"{option('columns', {'video': name})}. If they are different captures with the same "
        "name, give the column that tells them apart with "
        f"{option('columns', {'dataset': 'YOUR_NAME'})}.",
        "repeated_row",
    )
    # A bare file name may occur in the folders of both classes, but a whole path cannot.
    place = [column for column in columns if column not in ("label", "attack_type")]
    table.refuse(
        pl.col(name).str.contains(r"[/\\]") & (pl.col("label").n_unique().over(place) > 1),
        name,
        "is listed both as bona fide and as an attack. Fix the label.",
        "conflicting_labels",
    )


def also_tested(dev: Table, test: Table, key: str | None) -> pl.Series:
    """Return a mask of the dev rows that are also test rows.

    The same name may occur in two folders, so the score must match too.
    """
    ours, theirs = dev.frame, test.frame
    names = capture_columns(ours, key)[:1]
    if not names or names[0] not in theirs.columns:
        same = ours.height == theirs.height and ours["score"].sort().equals(theirs["score"].sort())
        return pl.repeat(same, ours.height, eager=True)
    keys = ["score", *names, "label"]
    keys += [c for c in (FRAME, "subject", DATASET) if is_given(ours, c) and is_given(theirs, c)]
    # Sorting numbers is many times faster than joining on them, and few scores occur twice.
    scores = np.sort(
        np.concatenate([own["score"].drop_nans().to_numpy() for own in (ours, theirs)])
    )
    repeated = pl.Series(scores[1:][scores[1:] == scores[:-1]]).unique().implode()
    suspect = pl.col("score").is_in(repeated) | pl.col("score").is_nan()
    suspects = ours.select(keys).with_row_index().filter(suspect)
    tested = theirs.select(keys).filter(suspect)
    found = suspects.join(tested, on=keys, how="semi", nulls_equal=True)["index"]
    return pl.repeat(False, ours.height, eager=True).scatter(found, True)
