"""Matching the rows of several detectors' score tables, capture by capture."""

from collections.abc import Iterable, Sequence
from itertools import product

import polars as pl

from padlab.auditing.reading.score_tables import with_unique_key
from padlab.auditing.repeats import RECORDING_COLUMNS
from padlab.auditing.rows import OWN_THRESHOLD
from padlab.auditing.selection import (
    DECLINED,
    QUALITY_CODE,
    STATED_REASON,
    UNSCORED,
    Selection,
    with_unscored,
)
from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables.columns import (
    DATASET,
    FRAME,
    PROCESSED_AS,
    RESULTS,
    ROW,
    SECONDS,
    visible_columns,
)
from padlab.tables.read import Table
from padlab.tables.values import find_column

_OWN_COLUMNS = (
    ROW,
    *RESULTS,
    PROCESSED_AS,
    OWN_THRESHOLD,
    UNSCORED,
    STATED_REASON,
    DECLINED,
    QUALITY_CODE,
    SECONDS,
)
_BY_POSITION = CodedWarning(
    "The tables share no column 'path', so rows were matched by their position.",
    "matched_by_position",
    "If their order differs, name a column to match on with --key.",
)


def match_rows(selections: Sequence[Selection], key: str | None) -> tuple[list[Table], list[str]]:
    """Return the test tables with the same captures in the same order, and any warnings.

    A capture that a table lacks becomes a non-response in it. A capture's subject and attributes
    come from the first table that has them, so that every detector is judged on the same groups.
    """
    tables = [selection.test for selection in selections]
    common = set.intersection(*(set(visible_columns(table.frame)) for table in tables))
    by_position = key is None and "path" not in common
    if by_position:
        if len({table.frame.height for table in tables}) > 1:
            raise PadlabError(
                f"{listing(table.name for table in tables)} differ in length and share no "
                f"column 'path'. Name the column that identifies a capture with {option('key')}.",
                "unmatched_rows",
            )
        _require_same_order(tables, common - set(_OWN_COLUMNS))
    else:
        keys = [find_column(tables[0].frame, key, option("key"))] if key else ["path"]
        keys += [column for column in (DATASET, FRAME) if column in common - set(keys)]
        if any(table.frame.n_unique(keys) < table.frame.height for table in tables):
            keys += [c for c in ("video", *RECORDING_COLUMNS) if c in common - set(keys)]
        tables = _on_key(selections, keys)
    described: dict[str, pl.Series] = {}
    for table in tables:
        table.refuse(
            table.frame["label"] != described.get("label", table.frame["label"]),
            "label",
            f"is not what {tables[0].name} says of the same capture. Fix the label, or match rows "
            f"on another {option('key')}.",
            "conflicting_labels",
        )
        for column in table.frame.drop(_OWN_COLUMNS, strict=False):
            described[column.name] = described.get(column.name, column).fill_null(column)
    matched = [table.with_columns(*described.values()) for table in tables]
    return matched, [_BY_POSITION] if by_position else []


def _require_same_order(tables: Sequence[Table], columns: Iterable[str]) -> None:
    """Refuse tables whose subjects differ, or which hold a column's values in different orders."""
    first = tables[0]
    for column, table in product(sorted(columns), tables[1:]):
        ours, theirs = first.frame[column], table.frame[column]
        if column == "subject" or ours.sort().equals(theirs.sort()):
            table.refuse(
                ours != theirs,
                column,
                f"is not what {first.name} has in that row, so the rows cannot be matched by their "
                f"position. Name the column that identifies a capture with {option('key')}.",
                "unmatched_rows",
            )


def _on_key(selections: Sequence[Selection], keys: list[str]) -> list[Table]:
    tables = [with_unique_key(selection.test, keys) for selection in selections]

    def lacking(rows: pl.DataFrame, frame: pl.DataFrame) -> pl.DataFrame:
        return rows.join(frame[keys], on=keys, how="anti", nulls_equal=True, maintain_order="left")

    every = pl.concat(table.frame[keys] for table in tables).unique(maintain_order=True)
    if pl.concat(lacking(every, table.frame) for table in tables).n_unique() == every.height:
        firsts = listing(f"'{table.frame[keys[0]][0]}'" for table in tables)
        raise PadlabError(
            f"{listing(table.name for table in tables)} have no test capture in common: their "
            f"first values of '{keys[0]}' are {firsts}. Score the same captures, or name another "
            f"{option('key')}.",
            "unmatched_rows",
        )
    # A capture that any detector used for training or for its threshold is left out for all.
    slashed = pl.col(keys[0]).str.replace_all("\\", "/", literal=True)
    for selection, table in zip(selections, tables, strict=True):
        for rows in selection.untested:
            if set(keys) <= set(rows.columns):
                every = lacking(every, lacking(rows.with_columns(slashed), table.frame))
    if every.is_empty():
        raise PadlabError(
            "Each capture is train or dev for one of the detectors, so none is left to compare "
            "them on. Score captures that are new to all of them.",
            "leak",
        )
    whole = [with_unscored(table, lacking(every, table.frame)) for table in tables]
    return [
        table.with_frame(every.join(table.frame, on=keys, nulls_equal=True, maintain_order="left"))
        for table in whole
    ]
