"""Weight captures for training, by the manifest's `weight` column and by balancing groups."""

import numpy as np
import polars as pl

from padlab.metrics.rates import Mask, Scores
from padlab.tables.columns import WEIGHT
from padlab.tables.ranges import in_ranges
from padlab.tables.read import Table
from padlab.tables.values import find_column, parse_numbers

BALANCED_BY = "_balanced_by"
"""The column with each row's group, when groups are balanced to count equally."""


def require_weights(table: Table) -> None:
    if WEIGHT in table.frame.columns:
        table.refuse(
            parse_numbers(table, WEIGHT).fill_nan(1) <= 0,
            WEIGHT,
            "is not above 0. To leave a row out of training, mark its split as unused.",
        )


def groups_of(rows: pl.DataFrame, typed: str, named_in: str) -> pl.Series:
    """Number each row's group from 0. Rows with no value form a group of their own."""
    values = in_ranges(rows[find_column(rows, typed, named_in)])
    return values.fill_null("\U0010ffff").rank("dense").cast(pl.Int64) - 1


def capture_weights(rows: pl.DataFrame, start: pl.Expr | None = None) -> Scores:
    """Return each row's weight: the trainer's own, `start`, times the manifest's `weight`.

    If groups are balanced, each gets the same total within a class, and the total of each class
    stays as it was.
    """
    weights = pl.repeat(1.0, pl.len()) if start is None else start
    if WEIGHT in rows.columns:
        weights *= pl.lit(parse_numbers(Table(rows, "the samples"), WEIGHT).fill_nan(1))
    rows, weights = rows.with_columns(_given=weights), pl.col("_given")
    if BALANCED_BY in rows.columns:
        each_group = weights.sum().over("label") / pl.n_unique(BALANCED_BY).over("label")
        weights = weights * each_group / weights.sum().over("label", BALANCED_BY)
    return rows.select(weights).to_series().to_numpy()


def with_equal_classes(weights: Scores, bona_fide: Mask) -> Scores:
    """Scale the weights to a mean of 1, with the same total in each class."""
    totals = np.bincount(bona_fide, weights, minlength=2)
    return np.asarray(weights * len(weights) / 2 / totals[bona_fide.astype(int)])
