"""Subjects whose names may be one person's: 007 and 7, or p1 in two of the user's sets."""

from typing import Literal, TypeAlias

import polars as pl

from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables.names import loose_key

MatchingNames: TypeAlias = Literal["same-person", "different-people"]


def one_name_each(
    subjects: pl.Series, answer: MatchingNames | None, place: str, sets: pl.Series | None = None
) -> pl.Series | None:
    """The subjects with each person's name written one way, or None if no two are one person.

    With `sets`, only names in different sets are in question.
    """
    rows = pl.DataFrame({"name": subjects, "owner": subjects if sets is None else sets})
    rows = rows.drop_nulls().unique().sort("name")
    rows = rows.with_columns(bare=pl.Series(map(loose_key, rows["name"]), dtype=pl.String))
    matching = rows.filter(pl.n_unique("owner").over("bare") > 1)
    if matching.is_empty() or answer == "different-people":
        return None
    if answer is None:
        people = matching.group_by("bare", maintain_order=True).agg(pl.col("name").unique().sort())
        names = listing((" and ".join(own) for own in people["name"].to_list()), 3)
        doubt = "may be one person" if sets is None else "are named in more than one set"
        raise PadlabError(
            f"In {place}, the subjects {names} {doubt}, and one person must not be on both sides "
            f"of a split. Pass {option('matching_names', 'same-person')} or "
            f"{option('matching_names', 'different-people')}."
        )
    first = matching.select("name", first=pl.col("name").min().over("bare")).unique("name")
    return subjects.replace(first["name"], first["first"])


def with_one_name_each(
    frame: pl.DataFrame, answer: MatchingNames | None, place: str
) -> pl.DataFrame:
    subjects = one_name_each(frame["subject"], answer, place)
    return frame if subjects is None else frame.with_columns(subjects)
