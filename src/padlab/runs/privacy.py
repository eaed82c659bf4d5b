"""The columns from which a run's report prints values that may name people."""

from collections.abc import Iterable

import polars as pl

from padlab.data.splitting.folds import dev_rows, site_column
from padlab.data.splitting.splits import fitted_rows
from padlab.tables.header import column_name
from padlab.tables.sharing import personal_columns


def personal_in_run(table: pl.DataFrame, hold_out: Iterable[str], group: str | None) -> list[str]:
    """Judge what a run prints beside its audit: sites, attack types, groups and held-out values.

    The people on every side of the split count. `tables.sharing` has the rule.
    """
    sides = (fitted_rows(table), dev_rows(table), table.filter(split="test"))
    held = (column_name(condition.partition("=")[0]) for condition in hold_out)
    return personal_columns(table, [*map(site_column, sides), "attack_type", *held, group])
