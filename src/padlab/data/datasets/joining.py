"""Join several data sets or lists into one sample table."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from padlab.data.captures import is_video_row
from padlab.data.datasets.known import DATA_SETS
from padlab.data.samples import Samples, file_of
from padlab.support.advice import prefixed
from padlab.support.errors import PadlabError, listing
from padlab.tables.columns import DATASET, ROOT, is_given
from padlab.tables.names import MatchingNames, merge_notes, merge_spellings, same_people, value_key


def join_sets(
    paths: Sequence[Path], parts: Sequence[Samples], answer: MatchingNames | None
) -> Samples:
    """Join labelled sets. Each row gets a `dataset`, which also prefixes its subject and video.

    A subject whose name occurs in several of the user's own sets gets no prefix if `answer` says
    that it is one person.
    """
    tables = [
        _with_dataset_name(part.table, name)
        for part, name in zip(parts, _names(paths), strict=True)
    ]
    table = pl.concat(tables, how="diagonal")
    notes: list[str] = [prefixed(f"{part.name}: ", note) for part in parts for note in part.notes]
    name = " + ".join(part.name for part in parts)
    is_users = ~pl.col(DATASET).is_in([known.key for known in DATA_SETS])
    users = table.select(pl.when(is_users).then("subject")).to_series()
    shared = same_people(users, answer, name, table[DATASET])
    own = ("subject", "video")
    table = table.with_columns(pl.format("{}/{}", DATASET, c).alias(c) for c in own)
    if shared:
        table = table.with_columns(users.replace(shared).fill_null(table["subject"]))
    attributes = [c for c, kind in table.schema.items() if kind == pl.String and c != "path"]
    attributes = [column for column in attributes if column not in (*own, ROOT)]
    notes += merge_notes(table, attributes)
    table = merge_spellings(table, attributes)

    unsplit = [part.name for part in parts if not is_given(part.table, "split")]
    if 0 < len(unsplit) < len(parts):
        table = table.drop("split")
        notes.append(
            f"No split is given for {listing(unsplit)}, so the other sets' splits are dropped "
            "too, and padlab makes one for all."
        )
    # The joined split is official only if every part is, since an official split is allowed to
    # leak.
    official = dict.fromkeys(part.official_protocol or "" for part in parts)
    return Samples(table, name, tuple(notes), "; ".join(official) if all(official) else None)


def join_class_lists(parts: Sequence[Samples], answer: MatchingNames | None) -> Samples:
    table = pl.concat([part.table for part in parts], how="diagonal")
    whole = Samples(table, " + ".join(part.name for part in parts))
    whole = whole.noted(*(note for part in parts for note in part.notes))
    return whole.with_one_spelling_each().with_one_name_each(answer)


def _names(paths: Sequence[Path]) -> list[str]:
    """Name each set after its folder or manifest, adding parent folders until names differ."""
    for path, count in Counter(path.resolve() for path in paths).items():
        if count > 1:
            raise PadlabError(f"{path} is given twice. Give each set once.", "repeated_name")
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - keep links' names
    places = [
        path if path.is_dir() else path.parent if path.stem == "manifest" else path.with_suffix("")
        for path in whole
    ]
    for depth in range(1, max(len(place.parts) for place in places)):
        names = ["/".join(place.parts[-depth:]) for place in places]
        if len({value_key(name) for name in names}) == len(names):
            return names
    return [path.as_posix() for path in whole]


def _with_dataset_name(table: pl.DataFrame, name: str) -> pl.DataFrame:
    # Two sets may hold a video under the same path.
    video = pl.coalesce("video", pl.when(is_video_row()).then("path"))
    return table.with_columns(pl.col(DATASET).fill_null(name), video)


def join_unlabelled(paths: Sequence[Path], parts: Sequence[Samples]) -> Samples:
    """Join inputs that need no labels, such as captures to score.

    Paths are made relative to the working folder, since two inputs may hold the same file name.
    """
    table, here = pl.concat([part.table for part in parts], how="diagonal"), Path.cwd()
    files = map(file_of, table.select(ROOT, "path").iter_rows(named=True))
    names = [(f.relative_to(here) if f.is_relative_to(here) else f).as_posix() for f in files]
    table = table.with_columns(pl.Series("path", names), pl.lit(str(here)).alias(ROOT))
    return Samples(table, listing(paths)).noted(*(note for part in parts for note in part.notes))
