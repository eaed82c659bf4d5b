"""Which rows test a detector, and which may choose its threshold."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from padlab.auditing.answers import NO_CODES
from padlab.auditing.columns import shared_subjects
from padlab.auditing.repeats import also_tested, capture_columns, without_repeats
from padlab.auditing.score_tables import (
    IGNORED,
    SEEN,
    Labels,
    ScoreTable,
    ScoreTableOptions,
    TwoLists,
    read_labels,
    read_rows,
    read_scores,
)
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import (
    FITTED,
    FITTED_PERSON,
    FOLD,
    FRAME,
    LAB_FAILURE,
    ROW,
    with_optional_columns,
)
from padlab.tables.header import column_name
from padlab.tables.names import with_one_name_each
from padlab.tables.read import Table, TableSource
from padlab.tables.values import find_column, rows_where

UNSCORED = "_unscored"
"""This column is True for a labelled capture that has no row in the score table."""

_TOLERATED_OVERLAP = 0.02
"""Dev may share this fraction of its rows with test before the shared rows are removed from it.

Published protocols share a few captures, and an audit must reproduce their counts.
"""
_TESTED = pl.col("split").fill_null("test") == "test"
_NOT_TRAINED = pl.col(FITTED).str.to_lowercase().ne_missing("train")
_NOT_FITTED = _NOT_TRAINED & pl.col(FITTED).str.to_lowercase().ne_missing("dev")


@dataclass(frozen=True)
class Selection:
    test: Table
    dev: Table | None
    on_dev: bool
    decisions_only: bool
    left_out: dict[str, int]
    """This counts the rows left out for each reason in `cautions.LEFT_OUT`."""
    trained_subjects: int = 0
    """This many test subjects also have training rows in the table."""
    untested: Sequence[pl.DataFrame] = ()
    """These rows are not test rows for this detector, for example its train and dev rows."""
    labels: Labels | None = None
    notes: Sequence[str] = ()
    tested_in_dev: int = 0
    """This many test rows are also still in dev."""
    shared_rows: Sequence[Mapping[str, object]] = ()
    """This lists every dev row that is also a test row, whether or not it was left in dev."""

    headers: Mapping[str, str] = field(default_factory=dict)
    """This maps each header in the user's scores or labels to the column's normalised name."""
    key: str | None = None
    excluded: Sequence[str] = ()
    filters: Sequence[str] = ()
    """These are the columns that `where` filtered the test on."""
    has_no_placeholders: bool = False
    """This is True if no score can be a placeholder: padlab wrote them, or the user has said so."""

    @property
    def seen_people(self) -> int:
        """Count the test rows whose subject the detector was fitted on."""
        return 0 if self.on_dev else int((self.test.frame[FITTED] == FITTED_PERSON).sum())

    @property
    def seen_captures(self) -> int:
        """Count the test rows that the detector says it was fitted on."""
        frame = self.test.frame
        return int(frame[SEEN].sum()) if SEEN in frame.columns and not self.on_dev else 0

    def noted(self, note: str) -> "Selection":
        return replace(self, notes=[*self.notes, note])

    def keeping(self, test: Table, dev: Table | None, reason: str) -> "Selection":
        """Keep only these rows, and count the others as left out for `reason`."""
        counts = {reason: self.test.frame.height - test.frame.height}
        if self.dev and dev:
            counts[f"dev_{reason}"] = self.dev.frame.height - dev.frame.height
        return replace(self, test=test, dev=dev, left_out=self.left_out | counts)


def select_rows(
    scores: TableSource | TwoLists,
    dev: TableSource | None,
    reading: ScoreTableOptions,
    sign: float,
    *,
    on_dev: bool,
) -> Selection:
    with ThreadPoolExecutor(1) as pool:
        dev_rows = None if dev is None else pool.submit(read_rows, dev, reading)
        rows = read_rows(scores, reading)
        labels = read_labels(reading, rows)
        read = partial(read_scores, reading=reading, labels=labels, sign=sign)
        later = [pool.submit(lambda: read(dev_rows.result(), is_dev=True))] if dev_rows else []
        given = [read(rows), *(own.result() for own in later)]
    key = reading.key and find_column(given[0].table.frame, reading.key, option("key"))
    given, labels, notes = _with_one_name_each(given, labels, reading)
    selection = _without_fitted(_by_split(given, labels, on_dev=on_dev), given[0].table)
    selection = _each_capture_once(selection, key, strict=not reading.is_padlabs)
    if labels is not None:
        lacking = _unscored(labels, [g.table for g in given], "dev" if selection.on_dev else "test")
        selection = replace(selection, test=with_unscored(selection.test, lacking))
    tables = [given[0].table, *([labels.table] if labels else [])]
    selection = replace(
        selection,
        notes=[*selection.notes, *notes],
        headers={typed: own for table in tables for own, typed in table.headers.items()},
        key=key,
        has_no_placeholders=reading.is_padlabs or NO_CODES in reading.failure_codes,
    )
    return _without_excluded(selection, reading.excluded)


def _with_one_name_each(
    given: list[ScoreTable], labels: Labels | None, reading: ScoreTableOptions
) -> tuple[list[ScoreTable], Labels | None, list[str]]:
    """Give each subject one spelling across the scores, the dev scores and the labels.

    The labels are included because a capture with no score takes its subject from them.
    """
    if reading.is_padlabs:
        return given, labels, []
    tables = [own.table for own in given]
    tables += [labels.table] if labels and "subject" in labels.table.frame.columns else []
    place = " and ".join(dict.fromkeys(table.name for table in tables))
    frames, notes = with_one_name_each([t.frame for t in tables], reading.matching_names, place)
    if labels and len(tables) > len(given):
        labels = replace(labels, table=labels.table.with_frame(frames.pop()))
    pairs = zip(given, frames, strict=True)
    return [replace(own, table=own.table.with_frame(frame)) for own, frame in pairs], labels, notes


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
            f"{LAB_FAILURE}. Only those can be excluded."
        )
    for selection in selections:
        if "code" in selection.test.frame.columns:
            selection.test.refuse(
                pl.col("code") == LAB_FAILURE,
                selection.key or "path",
                "was not scored because the scoring function failed, which says nothing about the "
                "detector. Score again to retry it, or leave it out by its name with "
                f"{option('exclude')}.",
            )
    known = {
        name
        for selection in selections
        for typed, own in selection.headers.items()
        for name in (column_name(typed), own.removeprefix(IGNORED))
    }
    if unused := [name for name in reading.ignored if column_name(name) not in known]:
        raise PadlabError(
            f"{option('ignore_columns')} names '{unused[0]}', which no table has. Check its "
            "spelling."
        )


def _by_split(given: Sequence[ScoreTable], labels: Labels | None, *, on_dev: bool) -> Selection:
    """Divide the rows into test and dev. `given` holds the score table, and then any dev table."""
    whole, *others = tables = [own.table for own in given]
    if others and (pass_or_fail := [own.table.name for own in given if own.decisions_only]):
        raise PadlabError(
            f"{pass_or_fail[0]} holds pass or fail decisions, so it has no threshold. Omit "
            f"{option('dev')}."
        )
    on_dev = on_dev or (_has(whole, "dev") and not _has(whole, "test"))
    test = _dev_rows(whole) if on_dev else whole.filter(_TESTED)
    if test.frame.is_empty():
        raise PadlabError(
            f"{whole.name} has no row whose split is test, and training rows cannot test a "
            "detector. Score the test set, or fix the column 'split'."
        )
    counts = zip(("unlabelled", "dev_unlabelled"), (own.unlabelled for own in given), strict=False)
    return Selection(
        test=test,
        dev=_dev_rows(tables[-1]) if others or on_dev or _has(whole, "dev") else None,
        on_dev=on_dev,
        decisions_only=given[0].decisions_only,
        left_out=dict(counts) | {"other_splits": whole.frame.height - test.frame.height},
        untested=[whole.frame.filter(~(_TESTED & _NOT_FITTED)), *(own.frame for own in others)],
        labels=labels,
        notes=[note for own in (*given, labels) if own for note in own.table.notes],
    )


def _without_fitted(selection: Selection, whole: Table) -> Selection:
    test = selection.test.filter(_NOT_TRAINED if selection.on_dev else _NOT_FITTED)
    dev = selection.dev and selection.dev.filter(_NOT_TRAINED)
    if test.frame.is_empty():
        raise PadlabError(
            f"The detector was fitted on every capture in {whole.name} (see its column 'fitted'), "
            "so none of them tests it. Score captures that it has not seen."
        )
    if dev and dev.frame.is_empty():
        raise PadlabError(
            f"{dev.name} has only training rows to choose a threshold on, and they would give a "
            f"misleading one. Pass {option('dev')} with other captures."
        )
    trained = 0 if selection.on_dev else _trained_subjects(whole, test)
    return replace(selection.keeping(test, dev, "fitted"), trained_subjects=trained)


def _each_capture_once(selection: Selection, key: str | None, *, strict: bool) -> Selection:
    test = without_repeats(selection.test, key, strict=strict)
    dev = selection.dev and without_repeats(selection.dev, key, strict=strict)
    selection = selection.keeping(test, dev, "repeated")
    if dev is None or selection.on_dev:
        return selection
    tested = also_tested(dev, test, key)
    selection = replace(selection, shared_rows=_shared_row_records(dev.frame.filter(tested), key))
    count = int(tested.sum())
    if not strict or count <= _TOLERATED_OVERLAP * min(len(tested), test.frame.height):
        return replace(selection, tested_in_dev=count)
    # The shared rows leave dev and stay in the test. Otherwise a vendor could remove a hard capture
    # from the test by listing it in dev.
    dev = None if tested.all() else dev.filter(~pl.lit(tested))
    return replace(selection, dev=dev, left_out=selection.left_out | {"dev_tested": count})


def _shared_row_records(rows: pl.DataFrame, key: str | None) -> list[dict[str, object]]:
    name = pl.concat_str(capture_columns(rows, key)[:1] or pl.lit(None, pl.String))
    frame = pl.col(FRAME) if FRAME in rows.columns else pl.lit(None)
    return rows.select(
        dev_row=ROW, capture=name, frame=frame, label="label", subject="subject"
    ).to_dicts()


def with_unscored(table: Table, captures: pl.DataFrame) -> Table:
    """Append a non-response to the table for each of the captures."""
    if captures.is_empty():
        return table
    unscored = captures.drop(ROW, strict=False).with_columns(
        pl.lit(float("nan")).alias("score"), pl.lit(True).alias(UNSCORED)
    )
    return table.with_frame(pl.concat([table.frame, unscored], how="diagonal_relaxed"))


def narrowed(selection: Selection, where: Sequence[str]) -> Selection:
    """Filter the test rows by `where`. Dev is left whole, so the threshold does not change."""
    test = selection.test
    # Only the labels' columns may filter, or a vendor could choose its own test.
    if selection.labels:
        for condition in where:
            find_column(selection.labels.table.frame, condition.partition("=")[0], option("where"))
    kept = rows_where(test.frame, where, test.name)
    left_out = selection.left_out | {"where": test.frame.height - kept.height}
    filters = [find_column(test.frame, own.partition("=")[0], option("where")) for own in where]
    return replace(selection, test=test.with_frame(kept), left_out=left_out, filters=filters)


def _trained_subjects(whole: Table, test: Table) -> int:
    trained = whole.filter(pl.any_horizontal(pl.col("split", FITTED) == "train"))
    return (
        shared_subjects(trained.frame["subject"], test.frame["subject"])
        if len(trained.frame)
        else 0
    )


def _has(table: Table, split: str) -> bool:
    return (table.frame["split"] == split).any()


def _dev_rows(table: Table) -> Table:
    split = pl.col("split")
    keep = split == "dev" if _has(table, "dev") else split.ne_missing("train")
    # A row with a fold was scored by a model that had not seen it, so it can serve as dev.
    return table.filter(keep | pl.col(FOLD).is_not_null())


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
