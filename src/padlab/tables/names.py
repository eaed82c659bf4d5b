"""Whether two names are one person, or two values one group.

Spellings with the same key are one, and each such merge is reported. Where only the loose key is
the same, as for 007 and 7, the user is asked.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, TypeAlias, get_args

import polars as pl

from padlab.support.advice import DetailedWarning
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option

_NAMING_COLUMNS = ("subject", "video", "path")
"""The columns whose values may be people's names."""

MatchingNames: TypeAlias = Literal["same-person", "different-people"]


def names_people(groupings: Iterable[str]) -> bool:
    """Each grouping is a column, or several that are joined by +."""
    return any(column in _NAMING_COLUMNS for own in groupings for column in own.split("+"))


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
        if merged := _usual_spellings(frame[column]):
            frame = frame.with_columns(pl.col(column).replace(merged))
    return frame


def merge_notes(frame: pl.DataFrame, columns: Iterable[str]) -> list[str]:
    """A sentence for each column in which `merge_spellings` finds something to merge."""
    merges = {column: _usual_spellings(frame[column]) for column in columns}
    return [merge_note(column, merged) for column, merged in merges.items() if merged]


def merge_note(column: str, merged: Mapping[str, str]) -> str:
    pairs = (f"'{spelling}' as '{usual}'" for spelling, usual in sorted(merged.items()))
    fact, examples = (
        f"Different spellings of one {column} were merged.",
        f"This reads {listing(pairs)}.",
    )
    return DetailedWarning(fact, examples) if names_people([column]) else f"{fact} {examples}"


def _usual_spellings(values: pl.Series) -> dict[str, str]:
    """The commonest spelling for each of the others."""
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
    """For each name that the user says is another's person, the name to use for both.

    With `sets`, only names in different sets are in question.
    """
    if answer not in (None, *get_args(MatchingNames)):
        raise PadlabError(f"{option('matching_names')} takes same-person or different-people.")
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
            f"{option('matching_names', 'different-people')}."
        )
    return dict(matching.select("name", first=pl.col("name").min().over("bare")).rows())


def with_one_name_each(
    frames: Sequence[pl.DataFrame], answer: MatchingNames | None, place: str
) -> tuple[list[pl.DataFrame], list[str]]:
    """The frames with each person's name written one way in all, and a note on any merges."""
    names = pl.concat(frame["subject"].unique() for frame in frames).drop_nulls()
    usual = _usual_spellings(names)
    people = same_people(names.replace(usual), answer, place)
    merged = {name: people.get(own, own) for name, own in (people | usual).items()}
    merged = {name: own for name, own in merged.items() if name != own}
    if not merged:
        return list(frames), []
    subjects = pl.col("subject").replace(merged)
    return [frame.with_columns(subjects) for frame in frames], [merge_note("subject", merged)]
