"""Binning a numeric column into a few ranges, so that results can be grouped by it."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from padlab.tables.columns import MEASURES, OPTIONAL
from padlab.tables.names import value_key
from padlab.tables.values import NO_VALUE

QUARTERS = (0.25, 0.5, 0.75)
_MOST_CODES = 10
_NO_NUMBER = r"(?i)^(nan|-?inf(inity)?|#[a-z/0]+[!?])$"
"""What programs and spreadsheets write where a measurement could not be computed."""


def as_numbers(cells: pl.Series) -> pl.Series:
    texts = cells.cast(pl.String).str.normalize("NFKC").str.replace(",", ".")
    numbers = texts.cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def measurements(cells: pl.Series) -> pl.Series | None:
    """Return the column as numbers, or None if it holds words, or ids such as cameras 1 to 20."""
    texts = cells.cast(pl.String)
    distinct = texts.unique().drop_nulls()
    distinct = distinct.filter(~distinct.is_in(NO_VALUE) & ~distinct.str.contains(_NO_NUMBER))
    numbers = as_numbers(distinct)
    if cells.name in OPTIONAL or numbers.has_nulls():
        return None
    if cells.name not in MEASURES or len(numbers) < 2:
        counts_up = numbers.sort().diff().drop_nulls().eq(1).all() and (numbers <= 1).any()
        if len(numbers) <= _MOST_CODES or counts_up or distinct.str.contains("^0[0-9]").any():
            return None
    return as_numbers(texts)


def range_edges(numbers: pl.Series, shares: Sequence[float] = QUARTERS) -> list[float]:
    """Return the bin edges: the lowest value, the quantiles at `shares`, and the highest value."""
    values = numbers.drop_nulls().to_numpy()
    low, high = float(values.min()), float(values.max())
    cuts = {float(f"{cut:.3g}") for cut in np.quantile(values, shares, method="higher")}
    return [low, *sorted(cut for cut in cuts if low < cut <= high), high]


def range_names(numbers: pl.Series, edges: Sequence[float]) -> pl.Series:
    """Return the name of each value's range. A value outside the edges joins the nearest range."""
    names = [f"{low:g} to under {high:g}" for low, high in pairwise(edges[:-1])]
    names.append(f"{edges[-2]:g} and over")
    places = np.searchsorted(edges[1:-1], numbers.fill_null(0).to_numpy(), side="right")
    named = pl.when(numbers.is_not_null()).then(pl.Series(names).gather(places))
    return pl.select(named).to_series().alias(numbers.name)


def in_ranges(cells: pl.Series) -> pl.Series:
    """Bin a column of measurements into quartiles. Any other column is returned unchanged."""
    numbers = measurements(cells)
    return cells if numbers is None else range_names(numbers, range_edges(numbers))


def in_order(name: str) -> tuple[float, str]:
    """Return a sort key that orders names by the number that they start with, if any."""
    number = re.match(r"-?[0-9]+(\.[0-9]+)?", name)
    return float(number[0]) if number else float("inf"), value_key(name)
