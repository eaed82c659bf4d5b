"""Merging a column's values into larger groups: those that the user lists, or numeric ranges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.names import value_key
from padlab.tables.ranges import as_numbers, measurements, range_edges, range_names
from padlab.tables.read import Table
from padlab.tables.values import find_column, rows_with

_PREFIX = "_merged_"
"""Merged values go in a new column. The original may still identify recordings or thresholds."""


@dataclass(frozen=True)
class Merges:
    names: Mapping[str, Mapping[str, str]]
    """For each column, this maps a value's `value_key` to the name of its merged group."""
    edges: Mapping[str, Sequence[float]]
    """For each numeric column, this holds the edges of its ranges, taken from the test rows."""

    @classmethod
    def parse(
        cls, typed: Sequence[str], table: Table, groupings: Mapping[str, Sequence[str]]
    ) -> "Merges":
        names: dict[str, dict[str, str]] = {}
        for item in typed:
            typed_column, _, listed = item.partition("=")
            parts = [part for part in listed.split(",") if part.strip()]
            if len(parts) < 2:
                raise PadlabError(
                    f"{option('merge')} takes a column and two or more of its values, such as "
                    f"'age=60s,70s'; got '{item}'.",
                    "bad_option",
                )
            column = find_column(table.frame, typed_column, option("merge"))
            if not any(column in columns for columns in groupings.values()):
                raise PadlabError(
                    f"{option('merge')} joins groups of '{column}', but the audit is not grouped "
                    f"by that column. Name it in {option('by')} too.",
                    "unused_option",
                )
            own = names.setdefault(column, {})
            values = [_spelling(table, column, part) for part in parts]
            for value in values:
                if value_key(value) in own:
                    raise PadlabError(
                        f"{option('merge')} names '{value}' twice. Put it in one group.",
                        "conflicting_options",
                    )
                own[value_key(value)] = " or ".join(values)
        grouped = {column for columns in groupings.values() for column in columns} - set(names)
        measured = {column: measurements(table.frame[column]) for column in grouped}
        return cls(names, {c: range_edges(own) for c, own in measured.items() if own is not None})

    def columns(self, columns: Sequence[str]) -> list[str]:
        """Return the columns to group by, with each merged column in place of its original."""
        merged = {*self.names, *self.edges}
        return [_PREFIX + column if column in merged else column for column in columns]

    def applied(self, table: Table) -> Table:
        for column, names in self.names.items():
            if column in table.frame.columns:
                values = table.frame[column].cast(pl.String)
                merged = {v: names.get(value_key(v), v) for v in values.unique().drop_nulls()}
                table = table.with_columns(values.replace(merged).alias(_PREFIX + column))
        for column in self.edges.keys() & set(table.frame.columns):
            numbers = as_numbers(table.frame[column])
            ranges = range_names(numbers, self.edges[column])
            table = table.with_columns(ranges.alias(_PREFIX + column))
        return table


def _spelling(table: Table, column: str, typed: str) -> str:
    rows = rows_with(table.frame, f"{column}={typed}", option("merge"))[1]
    return str(table.frame[column].filter(rows)[0])
