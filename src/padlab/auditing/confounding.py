"""Finding confounders: attributes so associated with a grouping that either could explain a gap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from padlab.auditing.columns import MOST_GROUPS, Coded, code_groups
from padlab.metrics.rates import Codes
from padlab.tables.columns import attribute_columns
from padlab.tables.read import Table
from padlab.tables.sharing import personal_values, stands_for_subject

STRONG = 0.3
"""An association gets a warning if its Cramér's V is at least this."""

BOB_COLUMNS = ("is_bonafide", "claimed_id", "test_label")


@dataclass(frozen=True)
class Confounder:
    column: str
    cramers_v: float
    group: str
    """The clearest case: `share` of its rows have `value`, against `share_elsewhere`."""
    value: str
    share: float
    share_elsewhere: float
    is_personal: bool = False
    """Whether `value` may name a person, in which case a report gives no example."""

    def to_dict(self) -> dict[str, Any]:
        return {name: own for name, own in vars(self).items() if name != "is_personal"}


def find_confounders(
    table: Table, columns: Sequence[str], named: Sequence[str]
) -> list[Confounder]:
    """Return the attributes that are associated with the grouping by `columns`, strongest first.

    `named` lists the user's columns from which `columns` were derived. Those are skipped.
    """
    frame, found = table.frame, []
    for other in attribute_columns(frame):
        if other in BOB_COLUMNS or other in named:
            continue
        if frame[other].head(10_000).n_unique() > MOST_GROUPS:
            continue
        cells = Table(frame.group_by(*columns, other).len("_rows"), table.name)
        if cells.frame[other].n_unique() > MOST_GROUPS:
            continue
        groups, values = code_groups(cells, columns), code_groups(cells, [other])
        association = _association(groups, values, cells.frame["_rows"].to_numpy(), other)
        # A column of names goes with every trait of a person, and explains none of them.
        if association and association.cramers_v >= STRONG and not stands_for_subject(frame, other):
            is_personal = association.value in personal_values(frame, other)
            found.append(replace(association, is_personal=is_personal))
    return sorted(found, key=lambda confounder: (-confounder.cramers_v, confounder.column))


def _association(groups: Coded, other: Coded, sizes: Codes, column: str) -> Confounder | None:
    height, width = len(groups.names) + 1, len(other.names) + 1
    cells = np.bincount(groups.pairs_with(other), sizes, minlength=height * width)
    counts = cells.reshape(height, width)[1:, 1:]
    rows, columns = np.flatnonzero(counts.sum(axis=1)), np.flatnonzero(counts.sum(axis=0))
    if min(rows.size, columns.size) < 2:
        return None
    counts = counts[np.ix_(rows, columns)]
    total, in_group, with_value = counts.sum(), counts.sum(axis=1)[:, None], counts.sum(axis=0)
    # Chi-squared is computed here, since importing scipy.stats takes longer than a whole audit.
    expected = in_group * with_value / total
    # Chi-squared's expected value under independence is subtracted. Otherwise a small table with
    # many values would always look associated.
    excess = ((counts - expected) ** 2 / expected).sum() - (rows.size - 1) * (columns.size - 1)
    strength = float(np.sqrt(max(0.0, excess) / total / (min(counts.shape) - 1)))
    share, elsewhere = counts / in_group, (with_value - counts) / (total - in_group)
    row, cell = np.unravel_index(np.argmax(share - elsewhere), counts.shape)
    names = groups.names[rows[row]], other.names[columns[cell]]
    return Confounder(
        column, strength, *names, float(share[row, cell]), float(elsewhere[row, cell])
    )
