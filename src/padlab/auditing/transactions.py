"""Attempts gathered into transactions. A transaction gets in if any of its attempts does."""

from collections.abc import Sequence

import polars as pl

from padlab.auditing.columns import recordings
from padlab.auditing.repeats import RECORDING_COLUMNS
from padlab.auditing.rows import is_accepted
from padlab.auditing.selection import STATED_REASON
from padlab.tables.columns import ATTEMPT, TRANSACTION, is_given
from padlab.tables.labels import ATTACK
from padlab.tables.names import merge_spellings
from padlab.tables.read import Table
from padlab.tables.values import parse_numbers

_NUMBER = "_transaction_number"
_MOST_WITHOUT_FIRST = 0.05


def best_attempts(table: Table, threshold: float) -> Table:
    """Return, for each transaction, the row of the attempt that came nearest to being accepted.

    An attempt with no answer and no reason may have got in, so it ranks above a rejected one.
    """
    answered = pl.col("score").is_not_nan()
    unexplained = ~answered & pl.col(STATED_REASON).is_null()
    order = [is_accepted(threshold), unexplained, answered, pl.col("score")]
    return _first_of_each(_numbered(table), order, descending=True)


def first_attempts(table: Table) -> Table | None:
    """Return each transaction's first attempt, or None if the table does not number attempts."""
    if not is_given(table.frame, ATTEMPT):
        return None
    table = _numbered(table.with_columns(parse_numbers(table, ATTEMPT).fill_nan(None)))
    return _first_of_each(table, [pl.col(ATTEMPT)], descending=False)


def require_sound_attempts(table: Table, *, has_limits: bool) -> None:
    """Refuse transactions whose names or attempts do not fit together. No scores are needed."""
    if not is_given(table.frame, TRANSACTION):
        return
    videos = recordings(table.frame)
    table = table.filter(pl.lit(videos.is_null() | videos.is_first_distinct()))
    if has_limits:
        has_others = pl.struct("subject", "attack_type").is_duplicated()
        table.refuse(
            pl.col(TRANSACTION).is_null() & (pl.col("label") == ATTACK) & has_others,
            TRANSACTION,
            "may be a retry of another attack by the same person. Name every attack's transaction.",
            "bad_transaction",
        )
    if (firsts := first_attempts(table)) is None:
        return
    numbered = _numbered(table.with_columns(parse_numbers(table, ATTEMPT).fill_nan(None)))
    numbered.refuse(
        pl.col(ATTEMPT).is_not_null() & ~pl.struct(_NUMBER, ATTEMPT).is_first_distinct(),
        TRANSACTION,
        "has two attempts with the same number. Give each transaction a name of its own.",
        "repeated_row",
    )
    is_late = firsts.frame[ATTEMPT] > firsts.frame[ATTEMPT].min()
    is_unnamed = firsts.frame[TRANSACTION].is_null()
    # A few first attempts may have been excluded. Many missing ones mean that the names are wrong.
    is_common = is_late.sum() > _MOST_WITHOUT_FIRST * len(is_late)
    firsts.refuse(
        is_late & (is_unnamed | is_common),
        TRANSACTION,
        "has a later attempt, and no first one. Check that all the attempts of one transaction "
        "have the same value in that column.",
        "bad_transaction",
    )


def _numbered(table: Table) -> Table:
    """Give each transaction a unique number.

    Laboratories often count each person's transactions from 1, so the name alone is not unique.
    """
    keys = [TRANSACTION, *(name for name in RECORDING_COLUMNS if name in table.frame.columns)]
    row, name = (
        pl.int_range(pl.len()),
        pl.col(TRANSACTION).str.to_lowercase().str.strip_suffix(".0"),
    )
    number = pl.when(pl.col(TRANSACTION).is_not_null()).then(
        pl.col(_NUMBER).first().over(name, *keys[1:])
    )
    table = table.with_frame(merge_spellings(table.frame, keys[1:])).with_columns(
        row.alias(_NUMBER)
    )
    return table.with_columns(number.otherwise(row).alias(_NUMBER))


def _first_of_each(table: Table, order: Sequence[pl.Expr], *, descending: bool) -> Table:
    rows = table.frame.sort(order, descending=descending, maintain_order=True)
    return table.with_frame(rows.filter(pl.col(_NUMBER).is_first_distinct()))
