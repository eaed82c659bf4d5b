"""Attempts gathered into transactions. A transaction gets in if any of its attempts does."""

from collections.abc import Sequence

import polars as pl

from padlab.auditing.answers import STATED_REASON
from padlab.auditing.repeats import RECORDING_COLUMNS
from padlab.auditing.rows import is_accepted
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import ATTEMPT, TRANSACTION, is_given
from padlab.tables.names import merge_spellings
from padlab.tables.read import Table
from padlab.tables.values import parse_numbers

_NUMBER = "_transaction_number"
_MOST_WITHOUT_FIRST = 0.05


def has_transactions(table: Table) -> bool:
    frame = table.frame
    if TRANSACTION in frame.columns and is_given(frame, TRANSACTION):
        return True
    if ATTEMPT in frame.columns and frame[ATTEMPT].drop_nulls().n_unique() > 1:
        raise PadlabError(
            f"{table.name} numbers its attempts, but does not say which of them belong to one "
            f"transaction. Name that column with {option('columns', {TRANSACTION: 'YOUR_NAME'})}. "
            f"If each attempt stands alone, pass "
            f"{option('ignore_columns', table.headers.get(ATTEMPT, ATTEMPT))}."
        )
    return False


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
    if ATTEMPT not in table.frame.columns or not is_given(table.frame, ATTEMPT):
        return None
    table = _numbered(table.with_columns(parse_numbers(table, ATTEMPT)))
    table.refuse(
        ~pl.struct(_NUMBER, ATTEMPT).is_first_distinct(),
        TRANSACTION,
        "has two attempts with the same number. Give each transaction a name of its own.",
    )
    firsts = _first_of_each(table, [pl.col(ATTEMPT)], descending=False)
    is_late = firsts.frame[ATTEMPT] > firsts.frame[ATTEMPT].min()
    is_unnamed = firsts.frame[TRANSACTION].is_null()
    # A few first attempts may have been excluded. Many missing ones mean that the names are wrong.
    is_common = is_late.sum() > _MOST_WITHOUT_FIRST * len(is_late)
    firsts.refuse(
        is_late & (is_unnamed | is_common),
        TRANSACTION,
        "has a later attempt, and no first one. Check that all the attempts of one transaction "
        "have the same value in that column.",
    )
    return firsts


def _numbered(table: Table) -> Table:
    """Give each transaction a unique number.

    Laboratories often count each person's transactions from 1, so the name alone is not unique.
    """
    keys = [TRANSACTION, *(name for name in RECORDING_COLUMNS if name in table.frame.columns)]
    row = pl.int_range(pl.len())
    number = pl.when(pl.col(TRANSACTION).is_not_null()).then(pl.col(_NUMBER).first().over(keys))
    table = table.with_frame(merge_spellings(table.frame, keys[1:])).with_columns(
        row.alias(_NUMBER)
    )
    return table.with_columns(number.otherwise(row).alias(_NUMBER))


def _first_of_each(table: Table, order: Sequence[pl.Expr], *, descending: bool) -> Table:
    rows = table.frame.sort(order, descending=descending, maintain_order=True)
    return table.with_frame(rows.filter(pl.col(_NUMBER).is_first_distinct()))
