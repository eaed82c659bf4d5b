"""The same captures in several detectors' tables."""

from collections.abc import Sequence

import polars as pl

from padlab.auditing.rows import OWN_THRESHOLD
from padlab.auditing.score_tables import with_unique_key
from padlab.errors import PadlabError, listing
from padlab.tables.columns import DATASET, FRAME, ROW, visible_columns
from padlab.tables.header import column_name
from padlab.tables.read import Table

_BY_POSITION = (
    "The tables share no column 'path', so rows were matched by their position. If their order "
    "differs, name a column to match on with --key."
)


def match_rows(tables: Sequence[Table], key: str | None) -> tuple[list[Table], list[str]]:
    """The shared captures in one order, and any warnings.

    A capture's subject and attributes come from the first table that has the column, so that every
    detector is judged on the same groups.
    """
    common = set.intersection(*(set(visible_columns(table.frame)) for table in tables))
    by_position = key is None and "path" not in common
    if by_position:
        if len({table.frame.height for table in tables}) > 1:
            raise PadlabError(
                f"{listing(table.name for table in tables)} differ in length and share no column "
                "'path'. Name the column that identifies a capture with --key."
            )
    else:
        keys = [column_name(key)] if key else ["path"]
        keys += [column for column in (DATASET, FRAME) if column in common - set(keys)]
        tables = _on_key(tables, keys)
    first = tables[0]
    for table in tables[1:]:
        table.refuse(
            table.frame["label"] != first.frame["label"],
            "label",
            f"is not what {first.name} says of the same capture. Mend the label, or match rows on "
            "another --key.",
        )
    own = (ROW, "score", OWN_THRESHOLD)
    described = {
        column.name: column
        for table in reversed(tables)
        for column in table.frame.drop(own, strict=False)
        if column.null_count() < len(column)
    }
    matched = [table.with_columns(*described.values()) for table in tables]
    return matched, [_BY_POSITION] if by_position else []


def _on_key(tables: Sequence[Table], keys: list[str]) -> list[Table]:
    frames = [with_unique_key(table, keys).frame for table in tables]
    shared = frames[0].select(keys)
    for frame in frames[1:]:
        shared = shared.join(frame.select(keys), on=keys, how="semi", nulls_equal=True)
    if shared.is_empty():
        firsts = listing(f"'{frame[keys[0]][0]}'" for frame in frames)
        raise PadlabError(
            f"{listing(table.name for table in tables)} have no test capture in common: their "
            f"first values of '{keys[0]}' are {firsts}. Score the same captures, or name another "
            "--key."
        )

    def ordered(frame: pl.DataFrame) -> pl.DataFrame:
        return shared.join(frame, on=keys, nulls_equal=True, maintain_order="left")

    return [Table(ordered(frame), table.name) for frame, table in zip(frames, tables, strict=True)]
