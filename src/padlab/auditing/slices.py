"""The slices of a table that a search tries: one attribute's value or range, or two together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from padlab.auditing.columns import MOST_GROUPS, code_groups
from padlab.metrics.rates import Codes, Mask
from padlab.tables.columns import attribute_columns
from padlab.tables.ranges import measurements, range_edges
from padlab.tables.read import Table

_CUT_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class SliceCondition:
    column: str
    value: str
    """Such as "yes", or "under 120"."""
    levels: tuple[int, ...]
    """Those of its attribute that meet it."""
    is_range: bool = False


@dataclass(frozen=True)
class Attribute:
    column: str
    levels: Codes
    """For each row: its value's number, or its range's. A row with neither has -1."""
    conditions: Sequence[SliceCondition]

    def rows_with(self, condition: SliceCondition) -> Mask:
        return np.isin(self.levels, condition.levels)


def attributes_of(table: Table, skipped: Sequence[str]) -> Iterator[Attribute]:
    """Those that vary among the table's rows, and that do not name each row on its own."""
    for column in (name for name in attribute_columns(table.frame) if name not in skipped):
        cells = table.frame[column]
        if (numbers := measurements(cells)) is not None:
            cuts = range_edges(numbers, _CUT_SHARES)[1:-1]
            values, every = numbers.to_numpy(), range(len(cuts) + 1)
            levels = np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right"))
            conditions = [
                SliceCondition(column, words, tuple(side), is_range=True)
                for place, cut in enumerate(cuts, start=1)
                for words, side in (
                    (f"under {cut:g}", every[:place]),
                    (f"{cut:g} and over", every[place:]),
                )
            ]
            yield from [Attribute(column, levels, conditions)] * bool(cuts)
        elif 1 < cells.drop_nulls().n_unique() <= MOST_GROUPS:
            coded = code_groups(table, [column])
            conditions = [SliceCondition(column, name, (n,)) for n, name in enumerate(coded.names)]
            yield Attribute(column, coded.codes, conditions)
