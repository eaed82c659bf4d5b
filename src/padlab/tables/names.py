"""Whether two names are one person, or two values one group: those with the same key are."""

import re
import unicodedata
from collections.abc import Callable, Iterable

import polars as pl


def name_key(name: str) -> str:
    """For the names of people and videos, where `1-1` and `1_1` may be two."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def value_key(value: str) -> str:
    """Spellings with the same key are the same value. A hyphen at either end is a sign."""
    key = re.sub(r"(?<=\w)['`\u00b4\u2018\u2019\u02bc](?=\w)", "", name_key(value))
    key = re.sub(r"(?<=[^\W_])(?:[ _]+|[-\u2010-\u2014]| [-\u2010-\u2014] )(?=[^\W_])", " ", key)
    # Short words are codes, where a gap has a meaning: I-II is not III.
    return re.sub(r"(?<=[^\W\d]{4}) (?=[^\W\d])|(?<=[^\W\d]) (?=[^\W\d]{4})", "", key)


def loose_key(name: str) -> str:
    """Equal for names such as 007 and 7. Only the user can say whether those are one person."""
    parts = re.findall(r"[0-9]+|[^\W0-9_]+", name_key(name).removesuffix(".0"))
    return " ".join(part.lstrip("0") or "0" for part in parts) or name


def key_of(column: str) -> Callable[[str], str]:
    return name_key if column in ("subject", "video") else value_key


def merge_spellings(frame: pl.DataFrame, columns: Iterable[str]) -> pl.DataFrame:
    """Write each value one way, the commonest, where rows spell it differently."""
    for column in columns:
        key = key_of(column)
        counts = frame[column].drop_nulls().alias("value").value_counts()
        spellings = counts.sort("count", "value", descending=True)["value"].to_list()
        usual = {key(value): value for value in reversed(spellings)}
        if len(usual) < len(spellings):
            merged = {value: usual[key(value)] for value in spellings}
            frame = frame.with_columns(pl.col(column).replace(merged))
    return frame
