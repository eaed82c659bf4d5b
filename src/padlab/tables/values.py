"""Parsing cells as numbers, and finding the columns and rows that an option names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, TypeAlias

import polars as pl
from pydantic import BeforeValidator

from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables.columns import FITTED, is_given, visible_columns
from padlab.tables.header import column_name, stands_for
from padlab.tables.names import key_of
from padlab.tables.read import Table

_GROUPED = r"^[+-]?[1-9][0-9]{0,2}(MARK[0-9]{3})+"
"""Digits in which MARK, a comma or a point, could be a thousands separator."""

NO_VALUE = ("N/A", "n/a", "N/a", "#N/A", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "??")
"""People type these for a missing value. `NA` is not one: it may be North America or Namibia."""


def parse_numbers(table: Table, column: str) -> pl.Series:
    """Return a column as floats, with NaN where a cell is empty or says `nan`."""
    cells = table.frame[column]
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        numbers = _with_decimal_points(table, column).cast(pl.Float64, strict=False)
    table.refuse(
        cells.is_not_null() & (numbers.is_null() | numbers.is_infinite()),
        column,
        "is not a number. Write a number, or leave the cell empty.",
    )
    return numbers.fill_null(float("nan"))


def _with_decimal_points(table: Table, column: str) -> pl.Series:
    cells = table.frame[column].str.replace("\N{MINUS SIGN}", "-", literal=True)

    def grouped(mark: str, rest: str) -> pl.Series:
        return cells.str.contains(_GROUPED.replace("MARK", mark) + rest).fill_null(False)

    # 1,234 and 1.234 are ambiguous, so the rest of the column decides the decimal mark.
    unclear_comma, unclear_point = grouped(",", "$"), grouped(r"\.", "$")
    uses_comma = (cells.str.contains(r",[0-9eE+-]+$") & ~unclear_comma).any()
    uses_point = (cells.str.contains(r"\.[0-9eE+-]+$") & ~unclear_point).any()
    table.refuse(
        (unclear_comma & (uses_point or not uses_comma)) | (unclear_point & uses_comma),
        column,
        "could have a decimal mark or a thousands separator. Save the column with decimal points "
        "and no thousands separators.",
        "ambiguous_number",
    )
    plain = (
        pl.when(grouped(",", r"\.[0-9]+$"))
        .then(cells.str.replace_all(",", ""))
        .when(grouped(r"\.", ",[0-9]+$"))
        .then(cells.str.replace_all(".", "", literal=True))
        .otherwise(cells)
    )
    return pl.select(plain.str.replace(",", ".")).to_series().alias(column)


def without_placeholders(frame: pl.DataFrame, columns: Iterable[str]) -> pl.DataFrame:
    names = [name for name in columns if frame[name].cast(pl.String).is_in(NO_VALUE).any()]
    return frame.with_columns(pl.when(~pl.col(name).is_in(NO_VALUE)).then(name) for name in names)


def find_column(frame: pl.DataFrame, typed: str, named_in: str) -> str:
    """Return the column that the user named in the option `named_in`, or raise an error."""
    # An audit adds an empty `fitted` to a table that has none.
    columns = [own for own in visible_columns(frame) if own != FITTED or is_given(frame, own)]
    for name in (column_name(typed), stands_for(column_name(typed))):
        if name and name in columns:
            return name
    raise PadlabError(
        f"{named_in} names the column '{typed}', but the columns are {listing(columns, 20)}.",
        "missing_column",
    )


def rows_with(frame: pl.DataFrame, condition: str, named_in: str) -> tuple[str, pl.Series]:
    """Parse COLUMN=VALUE, and return the column with a mask of the rows that have the value."""
    typed_column, equals, typed_value = condition.partition("=")
    if not equals:
        raise PadlabError(
            f"{named_in} takes COLUMN=VALUE, such as device=pixel; got '{condition}'.", "bad_option"
        )
    column = find_column(frame, typed_column, named_in)
    values = frame[column].drop_nulls().unique().sort().to_list()
    key = key_of(column)
    matches = [value for value in values if key(str(value)) == key(typed_value)]
    if not matches:
        raise PadlabError(
            f"{named_in} {condition}: no row has that value. '{column}' has {listing(values)}.",
            "unknown_name",
        )
    return column, frame[column].is_in(matches).fill_null(False)


def rows_where(frame: pl.DataFrame, where: Sequence[str], name: str) -> pl.DataFrame:
    """Keep the rows that have, in each column named in `where`, one of the values given for it."""
    wanted: dict[str, pl.Series] = {}
    for condition in where:
        column, rows = rows_with(frame, condition, option("where"))
        wanted[column] = wanted[column] | rows if column in wanted else rows
    kept = frame.filter(*wanted.values()) if wanted else frame
    if wanted and kept.is_empty():
        raise PadlabError(
            f"No row of {name} has {' and '.join(where)}. Give fewer or other conditions in "
            f"{option('where')}.",
            "no_rows",
        )
    return kept


def as_conditions(given: object) -> tuple[str, ...]:
    if not isinstance(given, Mapping):
        return as_names(given)
    return tuple(f"{column}={value}" for column, own in given.items() for value in as_names(own))


def as_names(given: object) -> tuple[str, ...]:
    """Return one value, several values or None as a tuple of strings."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return () if given is None else (str(given),)


OneOrMore: TypeAlias = str | float | Iterable[str | float] | None
Where: TypeAlias = Mapping[str, OneOrMore] | Sequence[str] | None
Conditions: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(as_conditions)]
"""A setting of this type holds COLUMN=VALUE strings. Python callers may give a mapping instead."""
Names: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(as_names)]
