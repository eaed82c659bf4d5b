"""Cells as numbers and as group values."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Annotated, TypeAlias

import polars as pl
from pydantic import BeforeValidator

from padlab.errors import PadlabError, listing
from padlab.tables.columns import visible_columns
from padlab.tables.header import column_name
from padlab.tables.read import Table

_GROUPED = r"^[+-]?[1-9][0-9]{0,2}(MARK[0-9]{3})+"
"""Digits that a MARK could be splitting into thousands."""


def parse_numbers(table: Table, column: str) -> pl.Series:
    """A column as floats, with NaN where a cell is empty or says `nan`."""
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

    # 1,234 and 1.234 are read by the decimal mark that the rest of the column uses.
    unclear_comma, unclear_point = grouped(",", "$"), grouped(r"\.", "$")
    uses_comma = (cells.str.contains(r",[0-9eE+-]+$") & ~unclear_comma).any()
    uses_point = (cells.str.contains(r"\.[0-9eE+-]+$") & ~unclear_point).any()
    table.refuse(
        (unclear_comma & (uses_point or not uses_comma)) | (unclear_point & uses_comma),
        column,
        "could have a decimal mark or a thousands separator. Save the column with decimal points "
        "and no thousands separators.",
    )
    plain = (
        pl.when(grouped(",", r"\.[0-9]+$"))
        .then(cells.str.replace_all(",", ""))
        .when(grouped(r"\.", ",[0-9]+$"))
        .then(cells.str.replace_all(".", "", literal=True))
        .otherwise(cells)
    )
    return pl.select(plain.str.replace(",", ".")).to_series().alias(column)


def value_key(value: str) -> str:
    """Spellings with the same key are the same value."""
    return " ".join(unicodedata.normalize("NFC", value).casefold().split())


def merge_spellings(frame: pl.DataFrame, columns: Iterable[str]) -> pl.DataFrame:
    """Write each value one way, the commonest, where rows differ in letter case or spacing."""
    for column in columns:
        counts = frame[column].drop_nulls().alias("value").value_counts()
        spellings = counts.sort("count", "value", descending=True)["value"].to_list()
        usual = {value_key(value): value for value in reversed(spellings)}
        if len(usual) < len(spellings):
            merged = {value: usual[value_key(value)] for value in spellings}
            frame = frame.with_columns(pl.col(column).replace(merged))
    return frame


def find_column(frame: pl.DataFrame, typed: str, option: str) -> str:
    """The column that a user named in an option."""
    if column_name(typed) not in visible_columns(frame):
        raise PadlabError(
            f"{option} names the column '{typed}', but the columns are "
            f"{listing(visible_columns(frame), 20)}."
        )
    return column_name(typed)


def rows_with(frame: pl.DataFrame, condition: str, option: str) -> tuple[str, pl.Series]:
    """The column of a typed COLUMN=VALUE, and the rows that have the value."""
    typed_column, equals, typed_value = condition.partition("=")
    if not equals:
        raise PadlabError(f"{option} takes COLUMN=VALUE, such as device=pixel; got '{condition}'.")
    column = find_column(frame, typed_column, option)
    values = frame[column].drop_nulls().unique().sort().to_list()
    matches = [value for value in values if value_key(value) == value_key(typed_value)]
    if not matches:
        raise PadlabError(
            f"{option} {condition}: no row has that value. '{column}' has {listing(values)}."
        )
    return column, frame[column].is_in(matches).fill_null(False)


def _as_conditions(given: object) -> object:
    if not isinstance(given, Mapping):
        return _as_names(given)
    several = {k: v if isinstance(v, list | tuple | set) else [v] for k, v in given.items()}
    return [f"{column}={value}" for column, values in several.items() for value in values]


def _as_names(given: object) -> object:
    return () if given is None else [given] if isinstance(given, str) else given


Conditions: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(_as_conditions)]
"""A setting of COLUMN=VALUE texts. Python callers may give a mapping."""
Names: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(_as_names)]
