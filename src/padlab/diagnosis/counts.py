"""How the captures of each class were decided: the tables and the opening of `explain`'s page."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from padlab.diagnosis.mistakes import ACCEPTED, KIND, REJECTED, UNDECIDED, UNLABELLED
from padlab.report.page import QuestionAndAnswer, TextTable
from padlab.report.wording import attacks_in_words, counted
from padlab.scoring.function import NO_DECISION
from padlab.tables.labels import ATTACK, BONA_FIDE

NO_VALUE = "(none)"
_CLASSES = {BONA_FIDE: "live captures", ATTACK: "attacks", None: "unlabelled captures"}
_HEADER = ("Accepted", "Called attacks", "No decision")
_IS_ERROR = pl.col(KIND).is_in([ACCEPTED, REJECTED]) | (
    (pl.col(KIND) == UNDECIDED) & (pl.col("label") == BONA_FIDE)
)
"""Selects the attacks that were let in, and the live captures that were not."""


@dataclass(frozen=True)
class Decisions:
    accepted: int
    called_attacks: int
    undecided: int

    @classmethod
    def of(cls, scores: pl.DataFrame) -> "Decisions":
        return cls(
            *(scores.filter(decision=own).height for own in (BONA_FIDE, ATTACK, NO_DECISION))
        )

    @property
    def decided(self) -> int:
        return self.accepted + self.called_attacks

    @property
    def total(self) -> int:
        return self.decided + self.undecided


def _of_class(scores: pl.DataFrame, label: str | None) -> pl.DataFrame:
    return scores.filter(pl.col("label").eq_missing(label))


def _each(scores: pl.DataFrame, column: str) -> Iterator[tuple[str | None, pl.DataFrame]]:
    groups = scores.sort(column, nulls_last=True).partition_by(column, as_dict=True)
    return ((value, own) for (value,), own in groups.items())


def _table(caption: str, parts: list[tuple[str, pl.DataFrame]]) -> TextTable:
    rows = []
    for name, scores in parts:
        if (own := Decisions.of(scores)).total:
            counts = (own.accepted, own.called_attacks, own.undecided)
            rows.append((name, *(f"{count:,} of {own.total:,}" for count in counts)))
    return TextTable("", caption, ("", *_HEADER), rows)


def overall_table(scores: pl.DataFrame) -> TextTable:
    parts = [(name, _of_class(scores, label)) for label, name in _CLASSES.items()]
    types = _each(_of_class(scores, ATTACK).drop_nulls("attack_type"), "attack_type")
    parts[2:2] = [(attacks_in_words(str(kind)), own) for kind, own in types]
    live, attacks = (Decisions.of(_of_class(scores, label)) for label in (BONA_FIDE, ATTACK))
    caption = "What the detector decided."
    if live.total:
        caption += f" Live captures not accepted: {live.total - live.accepted:,} of {live.total:,}."
    if attacks.decided:
        caption += f" Decided attacks let in: {attacks.accepted:,} of {attacks.decided:,}."
    return _table(caption, parts)


def group_table(scores: pl.DataFrame, column: str) -> TextTable:
    parts = [
        (f"{NO_VALUE if value is None else value}: {name}", _of_class(own, label))
        for value, own in _each(scores, column)
        for label, name in _CLASSES.items()
    ]
    return _table(f"By {column}.", parts)


def _reasons(scores: pl.DataFrame) -> list[tuple[str, int, int]]:
    """Return each code with its counts of live and other captures, commonest among live first."""
    is_live = pl.col("label").eq_missing(BONA_FIDE)
    codes = scores.filter(decision=NO_DECISION).group_by("code")
    counts = codes.agg(live=is_live.sum(), others=(~is_live).sum())
    return counts.sort("live", "others", "code", descending=[True, True, False]).rows()


def reasons_table(scores: pl.DataFrame) -> TextTable:
    rows = [(code, f"{live:,}", f"{others:,}") for code, live, others in _reasons(scores)]
    return TextTable("", "Why there was no decision.", ("", "Live captures", "Others"), rows)


def explain_answers(scores: pl.DataFrame) -> list[QuestionAndAnswer]:
    return [
        QuestionAndAnswer("What did it get wrong?", [("", line) for line in _mistakes(scores)]),
        QuestionAndAnswer("How sure is that?", [("", _how_sure(scores))]),
        QuestionAndAnswer("What next?", [("", " ".join(_next_steps(scores)))]),
    ]


def _mistakes(scores: pl.DataFrame) -> Iterator[str]:
    live, attacks, unlabelled = (Decisions.of(_of_class(scores, label)) for label in _CLASSES)
    if refused := live.total - live.accepted:
        called = f"{live.called_attacks:,}" if live.called_attacks else "none"
        text = (
            f"It did not accept {refused:,} of {counted(live.total, 'live capture')}. It called "
            f"{called} of them {'attacks' if live.called_attacks > 1 else 'an attack'}"
        )
        if live.undecided:
            code, count, _ = _reasons(scores)[0]
            text += f", and gave no decision on {live.undecided:,} ({count:,} for “{code}”)"
        yield f"{text}."
    elif live.total:
        yield f"It accepted {live.accepted:,} of {counted(live.total, 'live capture')}."
    if attacks.decided:
        which = " that it decided on" * bool(attacks.undecided)
        yield f"It let in {attacks.accepted:,} of {counted(attacks.decided, 'attack')}{which}."
    if attacks.undecided:
        yield f"It gave no decision on {attacks.undecided:,} of {counted(attacks.total, 'attack')}."
    if unlabelled.total:
        yield f"Mistakes cannot be counted in {counted(unlabelled.total, 'unlabelled capture')}."


def _how_sure(scores: pl.DataFrame) -> str:
    if not scores["label"].count():
        return "A score near the threshold shows only that the detector is unsure."
    return (
        "These are counts for these captures alone. A few people can account for most of them, "
        "and the pictures can suggest a cause but not prove one."
    )


def _next_steps(scores: pl.DataFrame) -> Iterator[str]:
    if scores.filter(_IS_ERROR).height:
        yield "Check the labels of the captures below, and look for what they share."
    if UNLABELLED in scores[KIND]:
        yield "Label the captures that are nearest the threshold, and train on them."
    if scores["label"].count():
        yield (
            "For rates with intervals, and for the groups that fare worse, score the captures with "
            "padlab score, and audit the scores with --by auto."
        )
    else:
        yield "To measure its errors, label a random sample."
