"""Say whether a finished split keeps each person on one side."""

import polars as pl

from padlab.data.copies.groups import COPY
from padlab.data.folders import source_folder
from padlab.support.advice import CodedWarning, with_names
from padlab.support.errors import listing
from padlab.support.options import option
from padlab.tables.labels import split_of


def people_warning(rows: pl.DataFrame, *, by_folder: bool) -> str | None:
    """Return a warning, or None if every row names a subject who is on one side only."""
    named = rows.drop_nulls("subject")
    if shared := _on_two_sides(named["subject"], named["split"]):
        return with_names(
            "The same people are on two sides of the split, which flatters the figures",
            shared,
            code="leak",
        )
    anonymous = rows.filter(pl.col("subject").is_null())
    if anonymous.is_empty():
        return None
    places = anonymous["path", "attack_type"].iter_rows()
    folders = pl.Series([_own_folder(*place) for place in places], dtype=pl.String)
    if shared := _on_two_sides(folders, anonymous["split"]):
        known = ", and some folders are on two sides"
    elif by_folder:
        known = ", and the split keeps source folders apart, not people"
    else:
        known = ""
    count = "the" if anonymous.height == rows.height else f"{anonymous.height:,}"
    examples = f"Those include {listing(shared, 3)}. " if shared else ""
    return CodedWarning(
        f"One person may be on both sides of the split, which flatters the figures: {count} rows "
        f"name no subject{known}.",
        "unnamed_subjects",
        f"{examples}Name the people in a subject column, or with {option('path_pattern')}.",
    )


def kept_apart_note(rows: pl.DataFrame) -> str:
    """Return the note for a split with no known leak. It claims only what was checked."""
    if COPY not in rows.columns:
        return "No subject or video is on both sides of the split."
    return (
        "No subject, video or identical file is on both sides of the split, and no near copy was "
        "found there."
    )


def _own_folder(path: str, attack_type: str | None) -> str | None:
    """Return a file's folder, or None if that names only a split and so identifies nobody."""
    folder = source_folder(path, attack_type)
    return folder if any(part and not split_of(part) for part in folder.split("/")) else None


def _on_two_sides(names: pl.Series, sides: pl.Series) -> list[str]:
    pairs = pl.DataFrame({"name": names, "side": sides}).drop_nulls().unique()
    return pairs.filter(pl.col("name").is_duplicated())["name"].unique().sort().to_list()
