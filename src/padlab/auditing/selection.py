"""Which rows test a detector, and which may choose its threshold."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import polars as pl

from padlab.auditing.columns import shared_subjects
from padlab.auditing.score_tables import Labels, Reading, read_labels, read_scores
from padlab.errors import PadlabError
from padlab.tables.columns import FITTED, FOLD, with_optional_columns
from padlab.tables.read import Table, TableSource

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


def select_rows(
    scores: TableSource, dev: TableSource | None, reading: Reading, sign: float, *, on_dev: bool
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
    if labels is not None:
        left_out["unscored"] = _unscored(labels, tables)
    trained = 0 if on_dev else _trained_subjects(whole, unfitted)
    return Selection(unfitted, dev_rows, on_dev, given.decisions_only, left_out, trained)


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


def _unscored(labels: Labels, tables: list[Table]) -> int:
    expected = with_optional_columns(labels.table.frame).filter(_TESTED)
    for table in tables:
        expected = expected.join(table.frame.select(labels.key), on=labels.key, how="anti")
    return expected.height
