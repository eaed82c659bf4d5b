"""Reading any score table into one form: `label`, `attack_type` and `score`, high for bona fide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from padlab.auditing.reading.answers import IN_LABELS, Words, with_answers
from padlab.auditing.reading.keys import with_shared_key, without_folder_prefix
from padlab.auditing.reading.questions import Question
from padlab.auditing.repeats import without_resent
from padlab.auditing.selection import DECLINED, IGNORED, SEEN, with_ignored
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import (
    ATTEMPT,
    FITTED,
    FITTED_PERSON,
    FOLD,
    FRAME,
    INSTRUMENT,
    PROCESSED_AS,
    RESULTS,
    TRANSACTION,
    is_given,
    with_optional_columns,
)
from padlab.tables.header import column_name, stands_for
from padlab.tables.labels import (
    ATTACK,
    BONA_FIDE,
    USUAL_WORDS,
    LabelWords,
    parse_labels,
    parse_splits,
    split_of,
    with_checked_types,
)
from padlab.tables.names import MatchingNames
from padlab.tables.other_names import with_own_names
from padlab.tables.path_labels import LEVEL, with_path_labels
from padlab.tables.read import Table, TableSource, read_table
from padlab.tables.values import find_column, without_placeholders

_BOB_COLUMNS = {"subject": "claimed_id", "path": "test_label"}
_FRAME_NAMES = ("frame_id", "frame_index", "frame_idx", "frame_number", "frame_no")
_OF_ATTEMPTS = (TRANSACTION, ATTEMPT, "video", INSTRUMENT)
"""The columns that may be named in any of the tables, and need not be in all of them."""
_DETECTORS_COLUMNS = (*RESULTS, PROCESSED_AS, FOLD)


@dataclass(frozen=True)
class ScoreTableOptions:
    """How a user's tables are to be read."""

    columns: Mapping[str, str] = field(default_factory=dict)
    words: LabelWords = USUAL_WORDS
    labels: TableSource | None = None
    key: str | None = None
    answers: Words = field(default_factory=Words)
    encoding: str | None = None
    ignored: Sequence[str] = ()
    """The user says that these columns are irrelevant to the test."""
    excluded: Sequence[str] = ()
    """The captures that are left out because the laboratory failed to get them scored."""
    matching_names: MatchingNames | None = None

    @property
    def named_by_subject(self) -> list[str]:
        """List the roles that the subject's column has too, as if each person had one video."""
        subject = ("subject", column_name(self.columns.get("subject", "subject")))
        given = (own for own in (TRANSACTION, "video") if own in self.columns)
        return [own for own in given if _is_named(self.columns[own], subject)]

    def mapping(self, *, for_scores: bool) -> dict[str, str]:
        """Return the part of `columns` that applies to the score table, or to the labels.

        With a file of labels, the key and the detector's own columns are looked for in the scores,
        and all other columns in the labels.
        """
        if self.labels is None:
            return dict(self.columns)
        in_scores = (*_DETECTORS_COLUMNS, column_name(self.key or "path"))
        pairs = self.columns.items()
        return {
            own: theirs for own, theirs in pairs if (column_name(own) in in_scores) == for_scores
        }

    def table(self, source: TableSource, *, for_scores: bool) -> Table:
        expect = ("score", "decision") if for_scores else ("label",)
        columns = self.mapping(for_scores=for_scores)
        columns = {own: theirs for own, theirs in columns.items() if not _is_level(theirs)}
        copies = self.named_by_subject
        columns = {own: theirs for own, theirs in columns.items() if own not in _OF_ATTEMPTS}
        table = read_table(source, expect=expect, columns=columns, encoding=self.encoding)
        if table.frame.is_empty():
            raise PadlabError(f"{table.name} has no rows. Check the file.", "no_rows")
        for own, theirs in self.columns.items():
            if own in _OF_ATTEMPTS and own not in copies and column_name(theirs) in table.headers:
                table = _with_role(table, column_name(theirs), own)
        table = with_own_names(with_ignored(table, self.ignored))
        copies = copies if "subject" in table.frame.columns else []
        return table.with_columns(*(pl.col("subject").alias(own) for own in copies))

    def with_path_labels(self, table: Table) -> Table:
        """Read missing labels from the folders. Each other level of folders is a column."""
        table = with_path_labels(table, self.words)
        levels = {name: name for name in table.frame.columns if _is_level(name)}
        table = with_ignored(replace(table, headers={**levels, **table.headers}), self.ignored)
        for own, theirs in self.columns.items():
            if _is_level(theirs):
                level = find_column(table.frame, theirs, option("columns"))
                table = _with_role(table, level, column_name(own))
        return table


def _with_role(table: Table, column: str, role: str) -> Table:
    """Rename a column to its role. A column that it replaces is kept under another name."""
    if role in table.frame.columns and role != column:
        frame = table.frame if is_given(table.frame, role) else table.frame.drop(role)
        table = table.with_frame(frame).renamed({role: f"original_{role}"} if role in frame else {})
    return table.renamed({column: role})


def _is_named(typed: str, names: Sequence[str]) -> bool:
    return column_name(typed) in names or stands_for(column_name(typed)) in names


def _is_level(name: str) -> bool:
    return column_name(name).removeprefix(LEVEL).isdecimal() and column_name(name).startswith(LEVEL)


@dataclass(frozen=True)
class TwoLists:
    """Scores that come as one file for each class."""

    bona_fide: TableSource
    attacks: TableSource


@dataclass(frozen=True)
class ScoreTable:
    table: Table
    decisions_only: bool
    """Whether the table held only pass or fail. `score` is then 1 or 0."""
    unlabelled: int = 0
    """How many rows were left out because the labels do not list them."""
    resent: int = 0
    questions: Sequence[Question] = ()


@dataclass(frozen=True)
class Labels:
    table: Table
    key: str


def sign_of(higher_is: str) -> float:
    if column_name(higher_is) not in (BONA_FIDE, ATTACK):
        raise PadlabError(
            f"{option('higher_is')} takes bona_fide or attack; got '{higher_is}'.", "bad_option"
        )
    return -1.0 if column_name(higher_is) == ATTACK else 1.0


def read_labels(reading: ScoreTableOptions, scores: Table) -> Labels | None:
    if reading.labels is None:
        return None
    table = reading.table(reading.labels, for_scores=False)
    if reading.key is None:
        table = with_shared_key(table, scores, "label")
    table = parse_labels(reading.with_path_labels(table), reading.words)
    key = find_column(table.frame, reading.key or "path", option("key"))
    if key == "path" and key in scores.frame.columns:
        table = table.with_columns(without_folder_prefix(table.frame[key], scores.frame[key]))
    table = table.with_frame(_named_people(table.frame.drop(_DETECTORS_COLUMNS, strict=False)))
    return Labels(with_unique_key(parse_splits(table), [key]), key)


def read_rows(source: TableSource | TwoLists, reading: ScoreTableOptions) -> Table:
    if isinstance(source, TwoLists):
        return _stacked(source, reading)
    return reading.table(source, for_scores=True)


def read_scores(
    table: Table,
    reading: ScoreTableOptions,
    labels: Labels | None,
    sign: float,
    *,
    is_dev: bool = False,
) -> ScoreTable:
    if labels and reading.key is None:
        table = with_shared_key(table, labels.table, "score")
    table = _with_labels_statuses(table, labels, reading.answers) if labels else table
    sent, decisions_only, questions = with_answers(table, reading.answers)
    has_failed = pl.col("score").is_nan() & ~pl.col(DECLINED)
    table = without_resent(
        sent, labels.key if labels else column_name(reading.key or ""), has_failed
    )
    table = table if decisions_only else table.with_columns(pl.col("score") * sign)
    if labels is None:
        labelled = parse_splits(_with_own_labels(table, reading))
    else:
        labelled = _join(
            parse_splits(table) if is_dev else _without_own_splits(table), labels, reading
        )
    if FRAME not in labelled.frame.columns:
        names = [name for name in _FRAME_NAMES if name in labelled.frame.columns]
        labelled = labelled.renamed(dict.fromkeys(names[:1], FRAME))
    whole = labelled.with_frame(with_optional_columns(_named_people(labelled.frame), FITTED))
    if is_given(whole.frame, FRAME) and is_given(whole.frame, "path"):
        # The frames of one file are one video, whether or not a column names it.
        is_video = pl.col(FRAME).is_not_null() & pl.col("path").is_duplicated()
        whole = whole.with_columns(pl.coalesce("video", pl.when(is_video).then("path")))
    unlabelled, resent = (len(a.frame) - len(b.frame) for a, b in ((table, whole), (sent, table)))
    return ScoreTable(whole, decisions_only, unlabelled, resent, questions)


def _with_labels_statuses(scores: Table, labels: Labels, words: Words) -> Table:
    """Copy the labels' status columns, in which a laboratory may record what it never tested."""
    names = words.status_columns(labels.table)
    if not names or labels.key not in scores.frame.columns:
        return scores
    keys, known = (
        scores.frame[labels.key].str.replace_all("\\", "/", literal=True),
        labels.table.frame,
    )
    copies = (keys.replace_strict(known[labels.key], known[own], default=None) for own in names)
    return scores.with_columns(
        *(own.alias(IN_LABELS + name) for own, name in zip(copies, names, strict=True))
    )


def _without_own_splits(table: Table) -> Table:
    """Set aside the score table's own `split`, `fitted` and `dev_fold` columns.

    When labels are given, they alone define the test, so a vendor cannot remove rows from it. Rows
    that the detector says it was fitted on are marked in `SEEN`.
    """
    frame = with_optional_columns(table.frame, FITTED)
    fitting = [w for w in frame["split"].drop_nulls().unique() if split_of(w) in ("train", "dev")]
    seen = frame["split"].is_in(fitting) | frame[FITTED].str.to_lowercase().is_in(["train", "dev"])
    seen |= frame[FITTED] == FITTED_PERSON
    own_splits = [name for name in ("split", FITTED, FOLD) if name in table.frame.columns]
    table = table.renamed({name: IGNORED + name for name in own_splits})
    return table.with_columns(seen.fill_null(False).alias(SEEN))


def _named_people(frame: pl.DataFrame) -> pl.DataFrame:
    names = {"video", TRANSACTION} & set(frame.columns)
    frame = without_placeholders(frame, {"subject", *names} & set(frame.columns))
    nothing = "(?i)^(none|null|nan|na|unknown)$"
    return frame.with_columns(
        pl.when(~pl.col(own).str.contains(nothing)).then(own) for own in names
    )


def _stacked(lists: TwoLists, reading: ScoreTableOptions) -> Table:
    if reading.labels is not None:
        raise PadlabError(
            f"{option('attack_scores')} and {option('labels')} both give the labels. Drop one of "
            "them.",
            "conflicting_options",
        )
    tables = []
    for source, label in ((lists.bona_fide, BONA_FIDE), (lists.attacks, ATTACK)):
        table = reading.table(source, for_scores=True)
        if "label" in table.frame.columns:
            found = table.frame["label"].drop_nulls().unique()
            other = [word for word in found if reading.words.label_of(word) not in (None, label)]
            problem = (
                f"is in the list of {label} scores, but names the other class. Fix the list, or "
                f"omit {option('attack_scores')}."
            )
            table.refuse(pl.col("label").is_in(other), "label", problem, "conflicting_labels")
        tables.append(table.with_columns(pl.lit(label).alias("label")))
    frame = pl.concat([table.frame for table in tables], how="diagonal_relaxed")
    name = " with ".join(table.name for table in tables)
    return Table(
        frame,
        name,
        tuple(note for table in tables for note in table.notes),
        {**tables[1].headers, **tables[0].headers},
    )


def _with_own_labels(table: Table, reading: ScoreTableOptions) -> Table:
    present = set(table.frame.columns)
    if "label" not in present and "is_bonafide" in present:
        return _from_bob(table)
    if "label" not in present and {"subject", "real_id"} <= present:
        return _from_bobs_columns(table)
    table = reading.with_path_labels(table)
    if "label" not in table.frame.columns:
        numbered = [name for name in table.frame.columns if name.startswith("column_")]
        raise PadlabError(
            f"{table.name} has no column 'label'. Name yours with "
            f"{option('columns', {'label': numbered[0] if numbered else 'YOUR_NAME'})}, or join a "
            f"manifest with {option('labels', 'FILE')} {option('key', 'COLUMN')}. If the table "
            "holds only the bona fide scores, give the attacks' scores with "
            f"{option('attack_scores')}.",
            "missing_column",
        )
    return parse_labels(table, reading.words)


def _from_bob(table: Table) -> Table:
    present = table.frame.columns
    renamed = {theirs: ours for ours, theirs in _BOB_COLUMNS.items() if ours not in present}
    table = table.renamed(
        {"is_bonafide": "label"} | {c: renamed[c] for c in renamed if c in present}
    )
    is_numbered = table.frame["label"][0] in ("0", "1")
    return parse_labels(table, LabelWords(["1" if is_numbered else "true"]))


def _from_bobs_columns(table: Table) -> Table:
    """Label bob's rows: a row is bona fide if its claimed identity is the real one."""
    live = pl.col("subject") == pl.col("real_id")
    table = table.with_columns(
        pl.when(live).then(pl.lit(BONA_FIDE)).otherwise(pl.lit(ATTACK)).alias("label"),
        pl.when(~live).then(pl.col("real_id").str.strip_prefix("attack/")).alias("attack_type"),
    )
    headers = {"label" if own == "real_id" else own: typed for own, typed in table.headers.items()}
    return replace(table, frame=table.frame.drop("real_id"), headers=headers)


def with_unique_key(table: Table, key: list[str]) -> Table:
    """Refuse rows that the key does not tell apart."""
    table.require(*key)
    table = table.with_columns(pl.col(key[0]).str.replace_all("\\", "/", literal=True))
    table.refuse(pl.col(key[0]).is_null(), key[0], "cannot be matched. Fill it in.")
    table.refuse(
        ~pl.struct(key).is_first_distinct(),
        key[0],
        "is repeated, so rows cannot be matched. Remove the repeat, or choose another "
        f"{option('key')}.",
        "repeated_row",
    )
    return table


def _join(scores: Table, labels: Labels, reading: ScoreTableOptions) -> Table:
    """Join the labels to the scores. Of a column that both have, the labels' wins unless empty."""
    frame = with_unique_key(scores, [labels.key]).frame
    known = labels.table.frame.select(c for c in labels.table.frame.columns if c[0] != "_")
    if TRANSACTION in set(frame.columns) - {*known.columns, *reading.columns}:
        scores.refuse(
            pl.col(TRANSACTION).is_duplicated() & pl.col(TRANSACTION).is_not_null(),
            TRANSACTION,
            "has several attempts, but the labels define the test and have no such column. Add "
            f"the column to {labels.table.name}, or confirm it with "
            f"{option('columns', {TRANSACTION: scores.headers.get(TRANSACTION, TRANSACTION)})}.",
            "bad_transaction",
        )
    empty = {column.name for column in known if column.null_count() == known.height}
    known = known.drop((empty & set(frame.columns)) - {labels.key, "label"})
    frame = frame.drop(set(known.columns) - {labels.key}, strict=False)
    joined = frame.join(known, on=labels.key, maintain_order="left")
    if joined.is_empty():
        raise PadlabError(
            f"No {labels.key} of {scores.name} is in {labels.table.name}: the first has "
            f"'{frame[labels.key][0]}', and the second '{known[labels.key].first()!s}'. Write "
            f"them the same way, or choose another {option('key')}.",
            "unmatched_rows",
        )
    return with_checked_types(scores.with_frame(joined), reading.words)
