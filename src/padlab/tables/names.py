"""Deciding whether two spellings name the same person, or the same group.

Spellings with the same `name_key` or `value_key` are merged, and each merge is reported. If two
names share only their `loose_key`, as 007 and 7 do, the user must say whether they are one person.
"""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, TypeAlias, get_args

import polars as pl

from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u200e\u200f\xad\ufeff"))

MatchingNames: TypeAlias = Literal["same-person", "different-people"]


@functools.lru_cache(maxsize=2**16)
def name_key(name: str) -> str:
    """Normalise the name of a person or a video, ignoring case, extra spaces and joiners.

    Punctuation is kept, since `1-1` and `1_1` may be different people.
    """
    visible = unicodedata.normalize("NFKC", name).translate(_INVISIBLE)
    return " ".join(visible.casefold().split())


def value_key(value: str) -> str:
    """Normalise a group's value, so that `Dark skin` and `dark-skin` get the same key.

    A hyphen at either end is kept, since it may be a minus sign.
    """
    key = re.sub(r"(?<=\w)['`\u00b4\u2018\u2019\u02bc](?=\w)", "", name_key(value))
    key = re.sub(r"(?<=[^\W_])(?:[ _]+|[-\u2010-\u2014]| [-\u2010-\u2014] )(?=[^\W_])", " ", key)
    # Gaps between short words are kept, because those are often codes: I-II is not III.
    return re.sub(r"(?<=[^\W\d]{4}) (?=[^\W\d])|(?<=[^\W\d]) (?=[^\W\d]{4})", "", key)


def loose_key(name: str) -> str:
    """Return a key that is equal for names such as 007 and 7, which may be one person or two."""
    parts = re.findall(r"[0-9]+|[^\W0-9_]+", name_key(name).removesuffix(".0"))
    return " ".join(part.lstrip("0") or "0" for part in parts) or name


def key_of(column: str) -> Callable[[str], str]:
    return name_key if column in ("subject", "video") else value_key


def merge_spellings(frame: pl.DataFrame, columns: Iterable[str]) -> pl.DataFrame:
    """Replace the different spellings of each value with the most common one."""
    for column in columns:
        if merged := _usual_spellings(frame[column]):
            frame = frame.with_columns(pl.col(column).replace(merged))
    return frame


def merge_notes(frame: pl.DataFrame, columns: Iterable[str]) -> list[str]:
    """Return a warning for each column in which `merge_spellings` would merge something."""
    merges = {column: _usual_spellings(frame[column]) for column in columns}
    return [merge_note(column, merged) for column, merged in merges.items() if merged]


def merge_note(column: str, merged: Mapping[str, str]) -> str:
    # repr spells out a no-break space or a joiner, without which the two would look the same.
    pairs = (f"{spelling!r} as {usual!r}" for spelling, usual in sorted(merged.items()))
    return CodedWarning(
        f"Different spellings of one {column} were merged.",
        "merged_spellings",
        f"padlab read {listing(pairs)}.",
    )


def _usual_spellings(values: pl.Series) -> dict[str, str]:
    """Map each less common spelling of a value to its most common spelling."""
    key, distinct = key_of(values.name), values.unique().drop_nulls()
    if len(set(map(key, distinct))) == len(distinct):
        return {}
    counts = values.drop_nulls().alias("value").value_counts()
    spellings = counts.sort("count", "value", descending=True)["value"].to_list()
    usual = {key(value): value for value in reversed(spellings)}
    return {value: usual[key(value)] for value in spellings if value != usual[key(value)]}


def same_people(
    subjects: pl.Series, answer: MatchingNames | None, place: str, sets: pl.Series | None = None
) -> dict[str, str]:
    """Map names such as 007 and 7 to one name, if the user's `answer` says they are one person.

    Without an answer, such names are refused. With `sets`, only names that match across different
    data sets are considered.
    """
    if answer not in (None, *get_args(MatchingNames)):
        raise PadlabError(
            f"{option('matching_names')} takes same-person or different-people; got '{answer}'.",
            "bad_option",
        )
    rows = pl.DataFrame({"name": subjects, "owner": subjects if sets is None else sets})
    rows = rows.drop_nulls().unique().sort("name")
    rows = rows.with_columns(bare=pl.Series(map(loose_key, rows["name"]), dtype=pl.String))
    matching = rows.filter(pl.n_unique("owner").over("bare") > 1)
    if matching.is_empty() or answer == "different-people":
        return {}
    if answer is None:
        people = matching.group_by("bare", maintain_order=True).agg(pl.col("name").unique().sort())
        names = listing((" and ".join(own) for own in people["name"].to_list()), 3)
        doubt = "may be one person" if sets is None else "are named in more than one set"
        raise PadlabError(
            f"In {place}, the subjects {names} {doubt}. One person must not count as two, or be "
            f"on both sides of a split. Pass {option('matching_names', 'same-person')} or "
            f"{option('matching_names', 'different-people')}.",
            "ambiguous_subjects",
        )
    return dict(matching.select("name", first=pl.col("name").min().over("bare")).rows())


def with_one_name_each(
    frames: Sequence[pl.DataFrame], answer: MatchingNames | None, place: str
) -> tuple[list[pl.DataFrame], list[str]]:
    """Return the frames with one spelling of each subject, and a warning about any merges."""
    names = pl.concat(frame["subject"].unique() for frame in frames).drop_nulls()
    usual = _usual_spellings(names)
    people = same_people(names.replace(usual), answer, place)
    merged = {name: people.get(own, own) for name, own in (people | usual).items()}
    merged = {name: own for name, own in merged.items() if name != own}
    if not merged:
        return list(frames), []
    subjects = pl.col("subject").replace(merged)
    return [frame.with_columns(subjects) for frame in frames], [merge_note("subject", merged)]
