"""Filling in missing subjects, if the user says that each row or video shows a different person."""

from dataclasses import replace
from typing import Literal, TypeAlias

import polars as pl

from padlab.auditing.columns import recordings
from padlab.auditing.selection import Selection
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.read import Table

OnePersonPer: TypeAlias = Literal["row", "video"]


def with_stated_people(selection: Selection, per: OnePersonPer | None) -> Selection:
    """Give a subject of its own to each row, or each video, that names none."""
    if per is None:
        return selection
    if per not in ("row", "video"):
        raise PadlabError(
            f"{option('one_person_per')} takes row or video; got '{per}'.", "bad_option"
        )
    test, dev = selection.test, selection.dev
    unnamed = test.frame.filter(pl.col("subject").is_null())
    if unnamed.is_empty():
        raise PadlabError(
            f"Every row of {test.name} names its subject, so {option('one_person_per')} would have "
            "no effect. Omit it.",
            "unused_option",
        )
    videos = recordings(unnamed).drop_nulls()
    if per == "video" and videos.is_empty():
        raise PadlabError(
            f"{option('one_person_per', 'video')} needs the column 'video' in {test.name}. Name "
            f"yours with {option('columns', {'video': 'YOUR_NAME'})}.",
            "missing_column",
        )
    if per == "row" and videos.is_duplicated().any():
        raise PadlabError(
            f"{test.name} has several rows of one video, so its rows cannot all be different "
            f"people. Name the subject's column, or pass {option('one_person_per', 'video')}.",
            "bad_option",
        )
    return replace(selection, test=_named(test, "test"), dev=dev and _named(dev, "dev"))


def _named(table: Table, side: str) -> Table:
    video = pl.format(f"{side} video {{}}", pl.lit(recordings(table.frame)))
    row = pl.format(f"{side} row {{}}", pl.int_range(pl.len()))
    return table.with_columns(pl.coalesce("subject", video, row))
