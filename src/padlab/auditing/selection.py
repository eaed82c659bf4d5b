"""The validated rows from which counting starts: those that test a detector, and its dev rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from padlab.auditing.columns import shared_subjects
from padlab.auditing.repeats import also_tested, capture_columns, without_repeats
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import FITTED, FITTED_PERSON, FOLD, FRAME, ROW, is_given
from padlab.tables.header import column_name
from padlab.tables.read import Table

STATED_REASON = "_stated_reason"
"""The column with the detector's reason for a non-response. It is null if none was given."""
DECLINED = "_declined"
"""The column that is True if a non-response has a reason that is declared to stop an attack."""
QUALITY_CODE = "_quality_code"
"""The column with a code of padlab's that counts as declined, as the user gave it no meaning."""
UNSCORED = "_unscored"
"""The column that is True for a labelled capture that has no row in the score table."""
SEEN = "_seen"
"""The column that is True if the scores say that the detector was fitted on a labelled capture."""
IGNORED = "_ignored_"
"""The prefix on the name of a column that is to be ignored."""

_TESTED = pl.col("split").fill_null("test") == "test"
_NOT_TRAINED = pl.col(FITTED).str.to_lowercase().ne_missing("train")
_NOT_FITTED = _NOT_TRAINED & pl.col(FITTED).str.to_lowercase().ne_missing("dev")


@dataclass(frozen=True)
class Selection:
    """Each table has `label`, `attack_type` and `score`, which is high for bona fide, or NaN."""

    test: Table
    dev: Table | None
    on_dev: bool = False
    decisions_only: bool = False
    left_out: dict[str, int] = field(default_factory=dict)
    """The number of rows left out for each reason in `cautions.LEFT_OUT`."""
    trained_subjects: int = 0
    """How many test subjects also have training rows in the table."""
    untested: Sequence[pl.DataFrame] = ()
    """The rows that are not test rows for this detector, for example its train and dev rows."""
    labels: Table | None = None
    notes: Sequence[str] = ()
    tested_in_dev: int = 0
    """How many test rows are also still in dev."""
    shared_rows: Sequence[Mapping[str, object]] = ()
    """Every dev row that is also a test row, whether or not it was left in dev."""

    headers: Mapping[str, str] = field(default_factory=dict)
    """The column's normalised name for each header in the user's scores or labels."""
    key: str | None = None
    excluded: Sequence[str] = ()
    filters: Sequence[str] = ()
    """The columns that `where` filtered the test on."""
    mapped: Sequence[str] = ()
    """The user said which of their columns has each of these names of padlab's."""
    status_columns: Sequence[str] = ()
    declared: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The words that the user declared, under their meanings."""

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


def with_ignored(table: Table, ignored: Sequence[str]) -> Table:
    """Set aside the columns that the user has declared to have no bearing on the test."""
    typed = set(map(column_name, ignored))
    names = [own for own, header in table.headers.items() if {own, column_name(header)} & typed]
    return table.renamed({name: IGNORED + name for name in names if not name.startswith(IGNORED)})


def is_quality_check(frame: pl.DataFrame) -> pl.Series:
    """Mark the rows whose `code` is one of padlab's own checks of a picture's quality."""
    if not is_given(frame, "code"):
        return pl.repeat(False, frame.height, eager=True)
    from padlab.runtime.modalities import quality_codes  # OpenCV is slow to import.

    return frame["code"].is_in(quality_codes()).fill_null(False)


def select_rows(
    tables: Sequence[Table], key: str | None = None, *, on_dev: bool = False
) -> Selection:
    """Divide the rows of a score table, and of any dev table after it, into test and dev."""
    whole, *others = tables
    on_dev = on_dev or (_has(whole, "dev") and not _has(whole, "test"))
    test = _dev_rows(whole) if on_dev else whole.filter(_TESTED)
    if test.frame.is_empty():
        raise PadlabError(
            f"{whole.name} has no row whose split is test, and training rows cannot test a "
            "detector. Score the test set, or fix the column 'split'.",
            "no_rows",
        )
    selection = Selection(
        test=test,
        dev=_dev_rows(tables[-1]) if others or on_dev or _has(whole, "dev") else None,
        on_dev=on_dev,
        left_out={"other_splits": whole.frame.height - test.frame.height},
        untested=[whole.frame.filter(~(_TESTED & _NOT_FITTED)), *(own.frame for own in others)],
        notes=[note for table in tables for note in table.notes],
        headers={typed: own for own, typed in whole.headers.items()},
        key=key,
    )
    return _each_capture_once(_without_fitted(selection, whole))


def _without_fitted(selection: Selection, whole: Table) -> Selection:
    test = selection.test.filter(_NOT_TRAINED if selection.on_dev else _NOT_FITTED)
    dev = selection.dev and selection.dev.filter(_NOT_TRAINED)
    if test.frame.is_empty():
        raise PadlabError(
            f"The detector was fitted on every capture in {whole.name} (see its column 'fitted'), "
            "so none of them tests it. Score captures that it has not seen.",
            "leak",
        )
    if dev and dev.frame.is_empty():
        raise PadlabError(
            f"{dev.name} has only training rows to choose a threshold on, and they would give a "
            f"misleading one. Pass {option('dev')} with other captures.",
            "leak",
        )
    trained = 0 if selection.on_dev else _trained_subjects(whole, test)
    return replace(selection.keeping(test, dev, "fitted"), trained_subjects=trained)


def _each_capture_once(selection: Selection) -> Selection:
    key = selection.key
    test = without_repeats(selection.test, key)
    dev = selection.dev and without_repeats(selection.dev, key)
    selection = selection.keeping(test, dev, "repeated")
    if dev is None or selection.on_dev:
        return selection
    shared = dev.frame.filter(also_tested(dev, test, key))
    return replace(
        selection, shared_rows=_shared_row_records(shared, key), tested_in_dev=len(shared)
    )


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
