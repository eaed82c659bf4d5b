"""Rows that stand for the same capture, which is evidence only once."""

import numpy as np
import polars as pl

from padlab.support.options import option
from padlab.tables.columns import (
    BOX_COLUMNS,
    CONDITION,
    DATASET,
    FRAME,
    ROOT,
    SEVERITY,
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
"""Lists reuse names such as 1.avi. Rows that differ in one of these only share a name."""

NAMING_COLUMNS = ("path", "sample_id", "capture_id", "image_id")


def capture_columns(frame: pl.DataFrame, key: str | None = None) -> list[str]:
    """Those that tell captures apart, the name first. Empty where the rows have no names."""
    present = visible_columns(frame)
    names = [name for name in (key, *NAMING_COLUMNS) if name in present]
    if is_given(frame, "video") and is_given(frame, FRAME):
        names.append("video")
    others = (FRAME, "video", ROOT, *BOX_COLUMNS, *RECORDING_COLUMNS)
    columns = [*names[:1], *(name for name in others if name in present)] if names else []
    return [name for name in dict.fromkeys(columns) if name]


def without_repeats(table: Table, key: str | None, *, strict: bool) -> Table:
    """Drop a row that is an earlier one again. `strict` refuses two that disagree."""
    columns = capture_columns(table.frame, key)
    # Hashes are counted faster than text, and most tables repeat no name.
    if not columns or table.frame[columns[0]].hash().n_unique() == table.frame.height:
        return table
    name, named = columns[0], pl.col(columns[0]).is_not_null()
    table = table.filter(pl.struct(visible_columns(table.frame)).is_first_distinct() | ~named)
    if strict:
        table.refuse(
            named & ~pl.struct(columns).is_first_distinct(),
            name,
            (
                "is repeated, and its rows differ. Keep one row for each capture. If the rows are "
                f"frames, add a column 'frame' or pass {option('columns', {'video': name})}; "
                "if they only share a name, name the column that parts them with "
                f"{option('columns', {'dataset': 'YOUR_NAME'})}."
            ),
        )
        # A bare file name may recur in each class's folder. A whole path does not.
        place = [column for column in columns if column not in ("label", "attack_type")]
        table.refuse(
            pl.col(name).str.contains(r"[/\\]") & (pl.col("label").n_unique().over(place) > 1),
            name,
            "is listed both as bona fide and as an attack. Mend the label.",
        )
    return table


def also_tested(dev: Table, test: Table, key: str | None) -> pl.Series:
    """The dev rows that are test rows. A name may recur in two folders, so the score must too."""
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
