"""Which of a table's values may be printed in a file that is passed on.

A name, an email address or "Ann's phone" can stand in a column of any name, so values are judged
by how many people have them. A value is *shared* if `FEWEST_SHARERS` named subjects have it, or if
it consists only of the field's own words, as "paper mask" and "no face" do. Any other value is
*personal*. Rows that name no subject prove nothing, since they may all show one person.

A report leaves out a personal value that it would only give as an example. If it must print one,
such as the name of a group, only its owner can read it.
"""

import re
from collections.abc import Iterable

import polars as pl

from padlab.tables.names import value_key
from padlab.tables.ranges import in_ranges

FEWEST_SHARERS = 5
_FIRST_ROWS = 10_000

_COMMON_WORDS = """
    attack bona fide live real spoof fake print printed photo paper poster cutout cut replay screen
    display video phone tablet laptop monitor mask silicone latex resin glossy matte makeup 2d 3d
    yes no true false none unknown other male female skin light medium dark
    face faces finger fingers fingertip fingertips picture image file frame box score decision
    not too many several multiple small large close far near bright blurred blurry noisy low poor
    bad quality found detected turned away upside down off edge out of over limit colour covered
    still blank wide
    error failed failure timeout timed unreadable invalid skipped manual review retry lab http
"""
_PLAIN_WORDS = frozenset(_COMMON_WORDS.split())
_STATUS_NUMBER = re.compile(r"\d{1,4}")


def _is_plain(value: str) -> bool:
    """Return whether a value has only common words, and perhaps a short number, as "HTTP 503"."""
    words = re.findall(r"[^\W_]+", value.casefold())
    words = [word for word in words if not _STATUS_NUMBER.fullmatch(word)]
    return bool(words) and _PLAIN_WORDS.issuperset(words)


def personal_values(frame: pl.DataFrame, column: str) -> set[str]:
    """Return the column's personal values. The spellings of one value count together."""
    if frame.height > _FIRST_ROWS:
        # A value that many people share in the first rows needs no search of the rest.
        first, cells = frame.head(_FIRST_ROWS), frame[column].cast(pl.String)
        has_all = first[column].drop_nulls().n_unique() == cells.drop_nulls().n_unique()
        if has_all and not personal_values(first, column):
            return set()
    pairs = _pairs(frame, column)
    keys = {value: value_key(value) for value in pairs["value"].unique()}
    key = pl.col("value").replace(keys) if keys else pl.col("value")
    rare = pairs.filter(pl.col("subject").drop_nulls().n_unique().over(key) < FEWEST_SHARERS)
    return {value for value in rare["value"].unique() if not _is_plain(value)}


def personal_columns(frame: pl.DataFrame, columns: Iterable[str | None]) -> list[str]:
    """Return the columns whose groups have personal names. Columns not in the table are skipped."""
    present = (name for name in dict.fromkeys(columns) if name and name in frame.columns)
    return [name for name in present if _has_personal_groups(frame, name)]


def _has_personal_groups(frame: pl.DataFrame, column: str) -> bool:
    if not personal_values(frame, column):
        return False
    # Measurements are grouped in ranges. The lowest range is named after the lowest value, which
    # may be someone's own number.
    ranges = frame.select("subject", group=in_ranges(frame[column]))
    return bool(personal_values(ranges, "group")) or stands_for_subject(frame, column)


def stands_for_subject(frame: pl.DataFrame, column: str) -> bool:
    """Return whether a column is the subject under another name, with a value for each person."""
    pairs = _pairs(frame, column)
    is_unique = not (pairs["value"].is_duplicated().any() or pairs["subject"].is_duplicated().any())
    return pairs.height >= FEWEST_SHARERS and is_unique


def _pairs(frame: pl.DataFrame, column: str) -> pl.DataFrame:
    pairs = frame.select(pl.col(column).cast(pl.String).alias("value"), pl.col("subject"))
    return pairs.drop_nulls("value").unique()
