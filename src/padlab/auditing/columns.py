"""Encoding text columns as small integers: groups, attack types and subjects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from padlab.auditing.repeats import RECORDING_COLUMNS
from padlab.metrics.rates import Codes
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import SPLIT_UNIT, is_given
from padlab.tables.header import column_name
from padlab.tables.names import merge_spellings, name_key, value_key
from padlab.tables.ranges import in_order
from padlab.tables.read import Table
from padlab.tables.values import NO_VALUE, as_names, find_column, without_placeholders

UNKNOWN = "unknown"
MOST_GROUPS = 100
"""With no more groups than this, a group's code fits in one byte."""


@dataclass(frozen=True)
class Coded:
    names: tuple[str, ...]
    codes: Codes
    """Each row's position in `names`, or -1 where it has no value."""

    def take(self, rows: Codes) -> "Coded":
        return Coded(self.names, self.codes.take(rows))

    def pairs_with(self, other: "Coded") -> Codes:
        """Return each row's flat index in the contingency table of the two columns.

        The first row and the first column of that table are for missing values.
        """
        return (self.codes.astype(np.int16) + 1) * (len(other.names) + 1) + other.codes + 1


def asks_for_search(table: Table, typed: str) -> bool:
    return column_name(typed) == "auto" and "auto" not in table.frame.columns


def parse_by(table: Table, by: Sequence[str] | str) -> dict[str, list[str]]:
    """Map the normalised name of each grouping in `by` to the columns that it crosses."""
    groupings = {}
    for typed in (name for name in as_names(by) if not asks_for_search(table, name)):
        whole = column_name(typed) in table.frame.columns
        parts = [typed] if whole else typed.split("+")
        columns = list(
            dict.fromkeys(find_column(table.frame, part, option("by")) for part in parts)
        )
        groupings["+".join(columns)] = columns
    return groupings


def code_values(table: Table, column: str) -> Coded:
    """Encode a column. Spellings with the same `value_key` share a code, and `N/A` is missing."""
    values = table.frame[column].cast(pl.String)
    spellings = values.unique().drop_nulls()
    if spellings.is_in(NO_VALUE).any():
        values = without_placeholders(values.to_frame(), [column])[column]
        spellings = values.unique().drop_nulls()
    if len(spellings) > 10 * MOST_GROUPS:
        raise _too_many(table, column, len(spellings))
    if len({value_key(spelling) for spelling in spellings}) < len(spellings):
        values = merge_spellings(values.to_frame(), [column])[column]
        spellings = values.unique().drop_nulls()
    names = tuple(sorted(spellings, key=in_order))
    if len(names) > MOST_GROUPS:
        raise _too_many(table, column, len(names))
    return Coded(names, _positions(values, pl.Series(names, dtype=pl.String), pl.Int8()))


def code_groups(table: Table, columns: Sequence[str]) -> Coded:
    """Encode each combination of the columns' values. A row that lacks any of them has no group."""
    crossed = _known(code_values(table, columns[0]))
    for column in columns[1:]:
        part = _known(code_values(table, column))
        known = (crossed.codes >= 0) & (part.codes >= 0)
        pairs, places = np.unique(crossed.pairs_with(part)[known], return_inverse=True)
        if pairs.size > MOST_GROUPS:
            raise _too_many(table, "+".join(columns), pairs.size)
        codes = np.full(known.size, -1, np.int8)
        codes[known] = places
        positions = zip(*np.divmod(pairs, len(part.names) + 1), strict=True)
        names = (f"{crossed.names[a - 1]}+{part.names[b - 1]}" for a, b in positions)
        crossed = Coded(tuple(names), codes)
    return crossed


def recordings(frame: pl.DataFrame) -> pl.Series:
    """Number the videos, with null for a still. Videos that only share a name get two numbers."""
    if not is_given(frame, "video"):
        return pl.repeat(None, frame.height, dtype=pl.UInt32, eager=True)
    parts = [pl.col(c) for c in ("video", *RECORDING_COLUMNS) if c in frame.columns]
    if "path" in frame.columns:
        parts.append(
            pl.col("path").str.replace_all("\\", "/", literal=True).str.replace("[^/]*$", "")
        )
    name = pl.concat_str((part.cast(pl.String).fill_null("") for part in parts), separator="\0")
    return frame.select(pl.when(pl.col("video").is_not_null()).then(name).rank("dense")).to_series()


def code_units(frame: pl.DataFrame) -> Codes:
    """Return each row's sampling unit, as an integer.

    Subjects count up from 0. A row with no subject gets a negative number, which identifies its
    split unit, or else its video, or else the row itself.
    """
    height = frame.height
    units = np.arange(-1, -1 - height, -1, dtype=np.int32)
    if frame["subject"].has_nulls():
        videos = recordings(frame).cast(pl.Int32).fill_null(0).to_numpy()
        units = np.where(videos > 0, -height - videos, units)
    for column in (SPLIT_UNIT, "subject"):
        if is_given(frame, column):
            codes = _identities(frame[column])
            numbers = codes if column == "subject" else -1 - 2 * height - codes
            units = np.where(codes >= 0, numbers, units)
    return units


def fallback_unit(frame: pl.DataFrame) -> str | None:
    """Name the sampling unit of the rows that have no subject, or return None if all have one."""
    unnamed = frame.select("subject", "video", SPLIT_UNIT).filter(pl.col("subject").is_null())
    if unnamed.is_empty():
        return None
    if is_given(unnamed, SPLIT_UNIT):
        return "split unit"
    return "capture" if unnamed["video"].has_nulls() else "video"


def shared_subjects(first: pl.Series, second: pl.Series) -> int:
    """Count the people who are named in both columns, however each spells them."""
    ours, theirs = (set(map(name_key, names.unique().drop_nulls())) for names in (first, second))
    return len(ours & theirs)


def _identities(values: pl.Series) -> Codes:
    names = values.unique().drop_nulls()
    people = pl.Series(map(name_key, names), dtype=pl.String).rank("dense").cast(pl.Int32) - 1
    return np.append(people.to_numpy(), np.int32(-1)).take(_positions(values, names, pl.Int32()))


def _positions(values: pl.Series, names: pl.Series, dtype: pl.DataType) -> Codes:
    codes = values.cast(pl.Enum(names)).to_physical()
    return codes.cast(dtype).fill_null(-1).to_numpy()


def _known(coded: Coded) -> Coded:
    """Treat the value "unknown" as missing."""
    keys = [value_key(name) for name in coded.names]
    if UNKNOWN not in keys:
        return coded
    gone = keys.index(UNKNOWN)
    codes = np.where(coded.codes == gone, -1, coded.codes - (coded.codes > gone))
    return Coded(coded.names[:gone] + coded.names[gone + 1 :], codes)


def _too_many(table: Table, column: str, count: int) -> PadlabError:
    return PadlabError(
        f"{table.name}: '{column}' has {count:,} values, but an audit can compare at most "
        f"{MOST_GROUPS} groups. Merge them into broader ones, such as age bands.",
        "too_many_groups",
    )
