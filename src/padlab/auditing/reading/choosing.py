"""Reading a user's scores, dev scores and labels into the rows of a test."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import polars as pl

from padlab.auditing.reading.questions import Question
from padlab.auditing.reading.score_tables import (
    Labels,
    ScoreTable,
    ScoreTableOptions,
    TwoLists,
    read_labels,
    read_rows,
    read_scores,
)
from padlab.auditing.repeats import also_tested, capture_columns, refuse_conflicts
from padlab.auditing.selection import IGNORED, Selection, select_rows, with_unscored
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import LAB_FAILURE, with_optional_columns
from padlab.tables.header import column_name
from padlab.tables.names import with_one_name_each
from padlab.tables.read import Table, TableSource
from padlab.tables.values import find_column, rows_where

_TOLERATED_OVERLAP = 0.02
"""Dev may share this fraction of its rows with test before the shared rows are removed from it.

Published protocols share a few captures, and an audit must reproduce their counts.
"""


def read_selection(
    scores: TableSource | TwoLists,
    dev: TableSource | None,
    reading: ScoreTableOptions,
    sign: float,
    *,
    on_dev: bool = False,
) -> tuple[Selection, list[Question]]:
    """Return the rows of the test, and the questions about their words."""
    with ThreadPoolExecutor(1) as pool:
        dev_rows = None if dev is None else pool.submit(read_rows, dev, reading)
        rows = read_rows(scores, reading)
        labels = read_labels(reading, rows)
        read = partial(read_scores, reading=reading, labels=labels, sign=sign)
        later = [pool.submit(lambda: read(dev_rows.result(), is_dev=True))] if dev_rows else []
        given = [read(rows), *(own.result() for own in later)]
    if dev is not None and (pass_or_fail := [own for own in given if own.decisions_only]):
        raise PadlabError(
            f"{pass_or_fail[0].table.name} holds pass or fail decisions, so it has no threshold. "
            f"Omit {option('dev')}.",
            "no_scores",
        )
    key = reading.key and find_column(given[0].table.frame, reading.key, option("key"))
    tables, labels, notes = _with_one_name_each(given, labels, reading)
    selection = _with_sound_repeats(select_rows(tables, key, on_dev=on_dev))
    if labels is not None:
        lacking = _unscored(labels, tables, "dev" if selection.on_dev else "test")
        selection = replace(selection, test=with_unscored(selection.test, lacking))
    of_labels = {typed: own for own, typed in labels.table.headers.items()} if labels else {}
    counts = zip(("unlabelled", "dev_unlabelled"), (own.unlabelled for own in given), strict=False)
    selection = replace(
        selection,
        decisions_only=given[0].decisions_only,
        left_out={**dict(counts), **selection.left_out, "resent": given[0].resent},
        labels=labels.table if labels else None,
        notes=[*selection.notes, *(labels.table.notes if labels else ()), *notes],
        headers={**selection.headers, **of_labels},
        mapped=[column_name(own) for own in reading.columns],
        status_columns=reading.answers.status_columns(selection.test),
        declared={**reading.answers.declared, "by_subject": reading.named_by_subject},
    )
    questions = [question for own in given for question in own.questions]
    return _without_excluded(selection, reading.excluded), questions


def _with_one_name_each(
    given: list[ScoreTable], labels: Labels | None, reading: ScoreTableOptions
) -> tuple[list[Table], Labels | None, list[str]]:
    """Give each subject one spelling across the scores, the dev scores and the labels.

    The labels are included because a capture with no score takes its subject from them.
    """
    tables = [own.table for own in given]
    tables += [labels.table] if labels and "subject" in labels.table.frame.columns else []
    place = " and ".join(dict.fromkeys(table.name for table in tables))
    frames, notes = with_one_name_each([t.frame for t in tables], reading.matching_names, place)
    tables = [table.with_frame(frame) for table, frame in zip(tables, frames, strict=True)]
    if labels and len(tables) > len(given):
        labels = replace(labels, table=tables.pop())
    return tables, labels, notes


def _with_sound_repeats(selection: Selection) -> Selection:
    """Refuse a capture whose rows differ, and take many test rows out of dev."""
    test, dev, count = selection.test, selection.dev, selection.tested_in_dev
    for table in filter(None, (test, dev)):
        refuse_conflicts(table, selection.key)
    if dev is None or count <= _TOLERATED_OVERLAP * min(dev.frame.height, test.frame.height):
        return selection
    # The shared rows leave dev and stay in the test. Otherwise a vendor could remove a hard capture
    # from the test by listing it in dev.
    tested = also_tested(dev, test, selection.key)
    dev = None if tested.all() else dev.filter(~pl.lit(tested))
    left_out = selection.left_out | {"dev_tested": count}
    return replace(selection, dev=dev, tested_in_dev=0, left_out=left_out)


def _without_excluded(selection: Selection, excluded: Sequence[str]) -> Selection:
    """Leave out the named captures, if they are marked `lab_failure`.

    No other row can be excluded, so that nobody can remove a detector's errors this way.
    """
    test = selection.test
    if not excluded or "code" not in test.frame.columns:
        return selection
    name = pl.col(selection.key or "path")
    gone = (name.is_in(list(excluded)) & (pl.col("code") == LAB_FAILURE)).fill_null(False)
    names = test.frame.filter(gone).select(name).to_series().to_list()
    left_out = selection.left_out | {"excluded": len(names)}
    return replace(selection, test=test.filter(~gone), left_out=left_out, excluded=names)


def require_all_used(selections: Collection[Selection], reading: ScoreTableOptions) -> None:
    """Refuse a `lab_failure` row that was not excluded, and an option that matched nothing."""
    excluded = {name for selection in selections for name in selection.excluded}
    if unused := [name for name in reading.excluded if name not in excluded]:
        raise PadlabError(
            f"{option('exclude')} names '{unused[0]}', which is not a test capture with the code "
            f"{LAB_FAILURE}. Only those can be excluded.",
            "unknown_name",
        )
    for selection in selections:
        if "code" in selection.test.frame.columns:
            selection.test.refuse(
                pl.col("code") == LAB_FAILURE,
                next(iter(capture_columns(selection.test.frame, selection.key)), "code"),
                "was not scored because the scoring function failed, which says nothing about the "
                "detector. Score again to retry it, or leave it out by its name with "
                f"{option('exclude')}.",
                "unscored_captures",
            )
    headers = {typed: own for one in selections for typed, own in one.headers.items()}
    require_present(list(reading.columns.values()), headers, "columns")
    require_present(reading.ignored, headers, "ignore_columns")
    require_present(reading.answers.named_columns, headers, "failure_code")


def require_present(columns: Sequence[str], headers: Mapping[str, str], keyword: str) -> None:
    known = {*map(column_name, headers), *(own.removeprefix(IGNORED) for own in headers.values())}
    if unused := [name for name in columns if column_name(name) not in known]:
        raise PadlabError(
            f"{option(keyword)} names '{unused[0]}', which no table has. Check its spelling.",
            "unknown_name",
        )


def narrowed(selection: Selection, where: Sequence[str]) -> Selection:
    """Filter the test rows by `where`. Dev is left whole, so the threshold does not change."""
    test = selection.test
    # Only the labels' columns may filter, or a vendor could choose its own test.
    if selection.labels:
        for condition in where:
            find_column(selection.labels.frame, condition.partition("=")[0], option("where"))
    kept = rows_where(test.frame, where, test.name)
    left_out = selection.left_out | {"where": test.frame.height - kept.height}
    filters = [find_column(test.frame, own.partition("=")[0], option("where")) for own in where]
    selection = replace(selection, test=test.with_frame(kept), left_out=left_out, filters=filters)
    return replace(selection, declared={**selection.declared, "filters": where})


def _unscored(labels: Labels, tables: list[Table], split: str) -> pl.DataFrame:
    """Return the labelled captures of the split that have no row of scores.

    If the labels have no `split` column, a capture in the dev table is not expected in the test.
    """
    expected = with_optional_columns(labels.table.frame)
    if "split" in labels.table.frame.columns:
        expected, tables = expected.filter(split=split), tables[:1]
    for table in tables:
        expected = expected.join(table.frame.select(labels.key), on=labels.key, how="anti")
    return expected
