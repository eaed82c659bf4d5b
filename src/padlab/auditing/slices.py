"""The slices of a table that a search tries: one attribute's value or range, or two together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from padlab.auditing.columns import MOST_GROUPS, code_groups
from padlab.metrics.rates import Codes, Mask
from padlab.tables.columns import attribute_columns
from padlab.tables.ranges import measurements, range_edges
from padlab.tables.read import Table
from padlab.tables.sharing import stands_for_subject

_CUT_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class SliceCondition:
    column: str
    value: str
    """The value is the condition in words, such as "yes" or "under 120"."""
    levels: tuple[int, ...]
    """The levels of the attribute that meet the condition."""
    is_range: bool = False


@dataclass(frozen=True)
class Attribute:
    column: str
    levels: Codes
    """The number of each row's value or range, or -1 if the row has no value."""
    conditions: Sequence[SliceCondition]

    def rows_with(self, condition: SliceCondition) -> Mask:
        return np.isin(self.levels, condition.levels)


def attributes_of(table: Table, skipped: Sequence[str]) -> Iterator[Attribute]:
    """Yield the attributes that vary among the rows.

    Those with too many values to group are left out, and so are those that only name the subject.
    """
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
            if cuts:
                yield Attribute(column, levels, conditions)
        elif 1 < cells.drop_nulls().n_unique() <= MOST_GROUPS:
            if stands_for_subject(table.frame, column):
                continue
            coded = code_groups(table, [column])
            conditions = [SliceCondition(column, name, (n,)) for n, name in enumerate(coded.names)]
            yield Attribute(column, coded.codes, conditions)
