"""Which rows test a detector, and which may choose its threshold."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import polars as pl

from padlab.auditing.columns import shared_subjects
from padlab.auditing.repeats import also_tested, capture_columns, without_repeats
from padlab.auditing.score_tables import Labels, Reading, TwoLists, read_labels, read_scores
from padlab.errors import PadlabError
from padlab.tables.columns import FITTED, FOLD, FRAME, ROW, with_optional_columns
from padlab.tables.read import Table, TableSource
from padlab.tables.values import find_column, rows_where

UNSCORED = "_unscored"
"""True on a labelled capture that the detector's table lacks."""

_TOLERATED_OVERLAP = 0.02
"""Published protocols share a few captures between dev and test, and their counts must stand."""
_TESTED = pl.col("split").fill_null("test") == "test"
_NOT_TRAINED = pl.col(FITTED).str.to_lowercase().ne_missing("train")
_NOT_FITTED = _NOT_TRAINED & pl.col(FITTED).str.to_lowercase().ne_missing("dev")


@dataclass(frozen=True)
class Selection:
    test: Table
    dev: Table | None
    on_dev: bool
    decisions_only: bool
    left_out: dict[str, int]
    """Counts of rows by the reason: see `cautions.LEFT_OUT`."""
    trained_subjects: int
    """Test subjects who also have training rows in the table."""
    untested: Sequence[pl.DataFrame] = ()
    """The rows that the detector has for another purpose than the test."""
    labels: Labels | None = None
    notes: Sequence[str] = ()
    tested_in_dev: int = 0
    """Rows that are still in dev though they are test rows."""
    shared_rows: Sequence[Mapping[str, object]] = ()
    """Every dev row that is a test row, whether or not it was left in dev."""


def select_rows(
    scores: TableSource | TwoLists,
    dev: TableSource | None,
    reading: Reading,
    sign: float,
    *,
    on_dev: bool,
) -> Selection:
    labels = read_labels(reading)
    with ThreadPoolExecutor(1) as beside:
        later = None if dev is None else beside.submit(read_scores, dev, reading, labels, sign)
        given = read_scores(scores, reading, labels, sign)
    whole, left_out = given.table, {"unlabelled": given.unlabelled}
    on_dev = on_dev or (_has(whole, "dev") and not _has(whole, "test"))
    tables, dev_rows = [whole], None
    if later is not None:
        given_dev = later.result()
        if given.decisions_only or given_dev.decisions_only:
            name = (given if given.decisions_only else given_dev).table.name
            raise PadlabError(f"{name} holds pass or fail, so it has no threshold. Omit --dev.")
        tables.append(given_dev.table)
        left_out["dev_unlabelled"] = given_dev.unlabelled
        dev_rows = _dev_rows(given_dev.table)
    elif on_dev or _has(whole, "dev"):
        dev_rows = _dev_rows(whole)

    test = _dev_rows(whole) if on_dev else whole.filter(_TESTED)
    left_out["other_splits"] = whole.frame.height - test.frame.height
    if test.frame.is_empty():
        raise PadlabError(
            f"{whole.name} has no row whose split is test, and training rows test nothing. Score "
            "the test set, or mend the column 'split'."
        )
    unfitted = test.filter(_NOT_TRAINED if on_dev else _NOT_FITTED)
    left_out["fitted"] = test.frame.height - unfitted.frame.height
    if unfitted.frame.is_empty():
        raise PadlabError(
            f"The detector was fitted on every capture in {whole.name} (see its column 'fitted'), "
            "so none of them tests it. Score captures that it has not seen."
        )
    if dev_rows is not None:
        before, dev_rows = dev_rows.frame.height, dev_rows.filter(_NOT_TRAINED)
        left_out["dev_fitted"] = before - dev_rows.frame.height
        if dev_rows.frame.is_empty():
            raise PadlabError(
                f"{dev_rows.name} has only training rows for dev, and they would give a "
                "misleading threshold. Pass --dev with other captures."
            )
    trained = 0 if on_dev else _trained_subjects(whole, unfitted)
    untested = [whole.frame.filter(~(_TESTED & _NOT_FITTED)), *(t.frame for t in tables[1:])]

    key, strict = (
        reading.key and find_column(whole.frame, reading.key, "--key"),
        not reading.is_padlabs,
    )
    test = without_repeats(unfitted, key, strict=strict)
    left_out["repeated"] = unfitted.frame.height - test.frame.height
    if dev_rows is not None:
        before, dev_rows = dev_rows.frame.height, without_repeats(dev_rows, key, strict=strict)
        left_out["dev_repeated"] = before - dev_rows.frame.height
    # They leave dev and stay in the test, or listing a hard capture in dev would excuse it.
    in_dev, shared = 0, []
    if dev_rows is not None and not on_dev:
        tested = also_tested(dev_rows, test, key)
        in_dev, shared = int(tested.sum()), _listed(dev_rows.frame.filter(tested), key)
        if strict and in_dev > _TOLERATED_OVERLAP * min(len(tested), test.frame.height):
            left_out["dev_tested"], in_dev = in_dev, 0
            dev_rows = None if tested.all() else dev_rows.filter(~pl.lit(tested))
    if labels is not None:
        test = with_unscored(test, _unscored(labels, tables, "dev" if on_dev else "test"))
    notes = [
        note for table in (*tables, *([labels.table] if labels else [])) for note in table.notes
    ]
    return Selection(
        test,
        dev_rows,
        on_dev,
        given.decisions_only,
        left_out,
        trained,
        untested,
        labels,
        notes,
        in_dev,
        shared,
    )


def _listed(rows: pl.DataFrame, key: str | None) -> list[dict[str, object]]:
    name = pl.concat_str(capture_columns(rows, key)[:1] or pl.lit(None, pl.String))
    frame = pl.col(FRAME) if FRAME in rows.columns else pl.lit(None)
    return rows.select(
        dev_row=ROW, capture=name, frame=frame, label="label", subject="subject"
    ).to_dicts()


def with_unscored(table: Table, captures: pl.DataFrame) -> Table:
    """With a non-response for each of the captures."""
    if captures.is_empty():
        return table
    silent = captures.drop(ROW, strict=False).with_columns(
        pl.lit(float("nan")).alias("score"), pl.lit(True).alias(UNSCORED)
    )
    return table.with_frame(pl.concat([table.frame, silent], how="diagonal_relaxed"))


def narrowed(selection: Selection, where: Sequence[str]) -> Selection:
    """Only the test is narrowed, so the threshold stays the detector's own."""
    test = selection.test
    if selection.labels:  # with a column of its own, a vendor could choose its test
        for condition in where:
            find_column(selection.labels.table.frame, condition.partition("=")[0], "--where")
    kept = rows_where(test.frame, where, test.name)
    left_out = selection.left_out | {"where": test.frame.height - kept.height}
    return replace(selection, test=test.with_frame(kept), left_out=left_out)


def _trained_subjects(whole: Table, test: Table) -> int:
    trained = whole.filter(pl.any_horizontal(pl.col("split", FITTED) == "train"))
    return (
        shared_subjects(trained.frame["subject"], test.frame["subject"])
        if len(trained.frame)
        else 0
    )


def _has(table: Table, split: str) -> bool:
    return (table.frame["split"] == split).any()


def _dev_rows(table: Table) -> Table:
    split = pl.col("split")
    keep = split == "dev" if _has(table, "dev") else split.ne_missing("train")
    return table.filter(keep | pl.col(FOLD).is_not_null())  # scored by a head that had not seen it


def _unscored(labels: Labels, tables: list[Table], split: str) -> pl.DataFrame:
    """Where the labels name no splits, a capture in the dev table is no part of the test."""
    expected = with_optional_columns(labels.table.frame)
    if "split" in labels.table.frame.columns:
        expected, tables = expected.filter(split=split), tables[:1]
    for table in tables:
        expected = expected.join(table.frame.select(labels.key), on=labels.key, how="anti")
    return expected
