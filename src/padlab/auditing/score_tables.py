"""Anyone's score table in one form: `label`, `attack_type`, and `score`, high for bona fide."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from padlab.errors import PadlabError
from padlab.tables.columns import FITTED, FOLD, PROCESSED_AS, RESULTS, with_optional_columns
from padlab.tables.header import column_name
from padlab.tables.labels import ATTACK, BONA_FIDE, label_of, parse_labels, parse_splits
from padlab.tables.read import Table, TableSource, read_table
from padlab.tables.values import find_column, parse_numbers

_ACCEPTS = {"pass", "passed", "accept", "accepted"}
_REJECTS = {"fail", "failed", "reject", "rejected"}
_NO_DECISION = "no_decision"
_SILENCES = {_NO_DECISION, "nan"}
_BOB_COLUMNS = {"subject": "claimed_id", "path": "test_label"}
_DETECTORS_COLUMNS = (*RESULTS, PROCESSED_AS, FOLD)


@dataclass(frozen=True)
class Reading:
    """How a user's tables are to be read."""

    columns: Mapping[str, str] = field(default_factory=dict)
    bona_fide_label: str | None = None
    labels: TableSource | None = None
    key: str | None = None

    def mapping(self, *, for_scores: bool) -> dict[str, str]:
        """With a file of labels, the score and the key are mapped in the scores, the rest in it."""
        if self.labels is None:
            return dict(self.columns)
        in_scores = (*_DETECTORS_COLUMNS, column_name(self.key or "path"))
        pairs = self.columns.items()
        return {
            own: theirs for own, theirs in pairs if (column_name(own) in in_scores) == for_scores
        }


@dataclass(frozen=True)
class ScoreTable:
    table: Table
    decisions_only: bool
    """The table held pass or fail. `score` is then 1 or 0."""
    unlabelled: int = 0
    """Rows left out since the labels do not list them."""


@dataclass(frozen=True)
class Labels:
    table: Table
    key: str


def sign_of(higher_is: str) -> float:
    if column_name(higher_is) not in (BONA_FIDE, ATTACK):
        raise PadlabError(f"--higher-is takes bona_fide or attack; got '{higher_is}'.")
    return -1.0 if column_name(higher_is) == ATTACK else 1.0


def read_labels(reading: Reading) -> Labels | None:
    if reading.labels is None:
        return None
    table = read_table(reading.labels, expect=("label",), columns=reading.mapping(for_scores=False))
    table = parse_labels(table, reading.bona_fide_label)
    key = find_column(table.frame, reading.key or "path", "--key")
    table = Table(table.frame.drop(_DETECTORS_COLUMNS, strict=False), table.name)
    return Labels(with_unique_key(parse_splits(table), [key]), key)


def read_scores(
    source: TableSource, reading: Reading, labels: Labels | None, sign: float
) -> ScoreTable:
    columns = reading.mapping(for_scores=True)
    table = read_table(source, expect=("score", "decision"), columns=columns)
    if table.frame.is_empty():
        raise PadlabError(f"{table.name} has no rows. Check the file.")
    worded = _decision_column(table)
    scores = decisions_as_scores(table, worded) if worded else _numbers(table) * sign
    table = parse_splits(table.with_columns(scores.alias("score")))
    if labels is not None:
        labelled = _join(table, labels)
    elif "label" in table.frame.columns:
        labelled = parse_labels(table, reading.bona_fide_label)
    elif "is_bonafide" in table.frame.columns:
        labelled = _from_bob(table)
    else:
        raise PadlabError(
            f"{table.name} has no column 'label'. Name yours with --column label=YOUR_NAME, or "
            "join a manifest with --labels FILE --key COLUMN."
        )
    whole = Table(with_optional_columns(labelled.frame, FITTED), table.name)
    return ScoreTable(whole, bool(worded), table.frame.height - whole.frame.height)


def _numbers(table: Table) -> pl.Series:
    """A score beside no_decision is a filler, such as 0 or -1, and must not pass for an answer."""
    if "decision" in table.frame.columns:
        words = table.frame["decision"].drop_nulls().unique()
        if silent := [word for word in words if column_name(word) == _NO_DECISION]:
            answered = ~pl.col("decision").is_in(silent).fill_null(False)
            table = table.with_columns(pl.when(answered).then("score"))
    return parse_numbers(table, "score")


def _decision_column(table: Table) -> str | None:
    """The column that holds pass or fail, where the table has no numbers."""
    frame = table.frame
    if "score" not in frame.columns or frame["score"].null_count() == frame.height:
        if "decision" in frame.columns:
            return "decision"
        table.require("score")
    elif frame["score"].dtype == pl.String:
        opening = frame["score"].drop_nulls().head(100)
        if all(_decision_score(word) is not None for word in opening) and any(
            column_name(word) not in _SILENCES for word in opening
        ):
            return "score"
    return None


def _decision_score(word: str) -> float | None:
    if column_name(word) in _SILENCES:
        return float("nan")
    if column_name(word) in _ACCEPTS or label_of(word) == BONA_FIDE:
        return 1.0
    return 0.0 if column_name(word) in _REJECTS or label_of(word) == ATTACK else None


def decisions_as_scores(table: Table, column: str) -> pl.Series:
    cells = table.frame[column]
    meanings = {word: _decision_score(word) for word in cells.drop_nulls().unique()}
    scores = cells.replace_strict(meanings, default=None, return_dtype=pl.Float64)
    table.refuse(
        cells.is_not_null() & scores.is_null(),
        column,
        "is not a decision. Write pass or fail (or bona_fide, attack, no_decision). For numbers, "
        f"use --column score={column}.",
    )
    return scores.cast(pl.Float64).fill_null(float("nan"))


def _from_bob(table: Table) -> Table:
    present = table.frame.columns
    renamed = {theirs: ours for ours, theirs in _BOB_COLUMNS.items() if ours not in present}
    table = table.with_columns(
        pl.col("is_bonafide").alias("label"),
        *(pl.col(theirs).alias(ours) for theirs, ours in renamed.items() if theirs in present),
    )
    is_numbered = table.frame["label"][0] in ("0", "1")
    return parse_labels(table, "1" if is_numbered else "true")


def with_unique_key(table: Table, key: list[str]) -> Table:
    """Refuse rows that the key does not tell apart."""
    table.require(*key)
    table = table.with_columns(pl.col(key[0]).str.replace_all("\\", "/", literal=True))
    table.refuse(pl.col(key[0]).is_null(), key[0], "cannot be matched. Fill it in.")
    table.refuse(
        ~pl.struct(key).is_first_distinct(),
        key[0],
        "is repeated, so rows cannot be matched. Remove the repeat, or choose another --key.",
    )
    return table


def _join(scores: Table, labels: Labels) -> Table:
    """Where both tables have a column, the labels' is believed unless it is empty."""
    frame = with_unique_key(scores, [labels.key]).frame
    known = labels.table.frame.select(c for c in labels.table.frame.columns if c[0] != "_")
    empty = {column.name for column in known if column.null_count() == known.height}
    known = known.drop((empty & set(frame.columns)) - {labels.key, "label"})
    frame = frame.drop(set(known.columns) - {labels.key}, strict=False)
    joined = frame.join(known, on=labels.key, maintain_order="left")
    if joined.is_empty():
        raise PadlabError(
            f"No {labels.key} of {scores.name} is in {labels.table.name}: the first has "
            f"'{frame[labels.key][0]}', and the second '{known[labels.key].first()!s}'. Write them "
            "the same way, or choose another --key."
        )
    attack_type = pl.when(pl.col("label") == ATTACK).then("attack_type")
    return Table(joined.with_columns(attack_type), scores.name)
