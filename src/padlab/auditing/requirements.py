"""Judging limits: at every level of a table, and in every part of it that a report shows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from propcache.api import cached_property

from padlab.auditing.columns import UNKNOWN, Coded, code_groups, code_units
from padlab.auditing.rows import code_attack_types, is_accepted
from padlab.metrics.intervals import NO_RATE, BoundedRate, ErrorCounts
from padlab.metrics.rates import Codes, Mask
from padlab.metrics.requirements import Outcome, Requirement, subjects_to_settle
from padlab.tables.columns import INSTRUMENT, is_given
from padlab.tables.names import merge_spellings, value_key
from padlab.tables.read import Table

NotShownReason: TypeAlias = Literal[
    "no_captures",
    "no_answers",
    "no_subjects",
    "people_not_apart",
    "no_test",
    "threshold_from_test",
    "seen_subjects",
    "attacks_left_out",
    "few_subjects",
]
"""The reasons for "not shown". Adding subjects is enough only for `few_subjects`."""

Level: TypeAlias = Literal["capture", "video", "transaction"]
Part: TypeAlias = tuple[tuple[str, str], ...]
"""The columns and values of a group, an instrument or a slice. It is empty for the whole."""
_MOST_PARTS = 100


@dataclass(frozen=True)
class RequirementResult:
    requirement: Requirement
    level: Level
    attack_type: str | None
    part: Part
    rate: BoundedRate
    verdict: Outcome
    reason: NotShownReason | None = None
    more_subjects: int | None = None
    unanswered: int = 0
    """How many of the errors are attacks that got no answer, and were not declined."""

    @property
    def scope(self) -> str:
        typed = [("attack_type", self.attack_type)] if self.attack_type else []
        return ", ".join(f"{column}={value}" for column, value in (*typed, *self.part)) or "overall"

    def to_dict(self) -> dict[str, Any]:
        return {
            "metric": self.requirement.metric,
            "limit": self.requirement.limit,
            "rule": self.requirement.rule,
            "scope": self.scope,
            "level": self.level,
            "verdict": self.verdict,
            "more_subjects": self.more_subjects,
            "reason": self.reason,
            "unanswered": self.unanswered,
            **self.rate.to_dict(),
        }

    def barred_by(self, reason: NotShownReason | None) -> "RequirementResult":
        """Withhold a "met" for a flaw that makes the figures optimistic. A failure stands."""
        if reason and (self.verdict == "met" or self.reason == "few_subjects"):
            return replace(self, verdict="not_shown", reason=reason)
        return self


@dataclass(frozen=True)
class Outcomes:
    """What became of each capture, video or transaction of a test."""

    level: Level
    table: Table
    threshold: float
    groupings: Mapping[str, Sequence[str]]
    slices: Mapping[str, Part]
    """Each slice's true-or-false column, with its conditions."""

    @cached_property
    def units(self) -> Codes:
        return code_units(self.table.frame)

    @cached_property
    def types(self) -> Coded:
        return code_attack_types(self.table)

    @cached_property
    def answered(self) -> Mask:
        return self.table.frame["score"].is_not_nan().to_numpy()

    @cached_property
    def accepted(self) -> Mask:
        return self.table.frame.select(is_accepted(self.threshold)).to_series().to_numpy()

    @cached_property
    def groups(self) -> dict[str, Coded]:
        return {name: code_groups(self.table, own) for name, own in self.groupings.items()}

    def of_type(self, kind: str | None) -> Mask:
        """Select the attacks of one type, or the bona fide captures for None."""
        return np.asarray(self.types.codes == (self.types.names.index(kind) if kind else -1))

    @cached_property
    def parts(self) -> dict[str, Coded]:
        """Return the groups, and the instruments if the table names any."""
        frame = self.table.frame
        if not is_given(frame, INSTRUMENT) or [INSTRUMENT] in self.groupings.values():
            return self.groups
        cells = merge_spellings(frame[[INSTRUMENT]], [INSTRUMENT])[INSTRUMENT].fill_null(UNKNOWN)
        names, places = np.unique(cells.to_numpy(), return_inverse=True)
        return {**self.groups, INSTRUMENT: Coded(tuple(names), places)}

    def rows_in(self, part: Part) -> Mask:
        """Select a part's rows. A slice holds one class, so several may have the same name."""
        rows = np.full_like(self.answered, not part)
        for column in (name for name, conditions in self.slices.items() if conditions == part):
            rows |= self.table.frame[column].fill_null(False).to_numpy()
        if len(part) == 1 and (coded := self.parts.get(part[0][0])):
            rows |= np.array([name == part[0][1] for name in (*coded.names, UNKNOWN)])[coded.codes]
        return rows

    def parts_over(self, rows: Mask, wrong: Mask, limit: float) -> Iterator[tuple[Part, Mask]]:
        """Yield each group, instrument and slice in which the counted rate is over the limit."""
        for column, coded in self.parts.items():
            places = coded.codes.astype(np.int64) + 1
            errors, totals = (np.bincount(places, own) for own in (rows & wrong, rows))
            over = np.flatnonzero((errors > limit * totals + 1e-9) & (totals < rows.sum()))
            for place in over[np.argsort(-errors[over], kind="stable")][:_MOST_PARTS]:
                yield ((column, (UNKNOWN, *coded.names)[place]),), rows & (places == place)
        for conditions in dict.fromkeys(self.slices.values()):
            inside = rows & self.rows_in(conditions)
            if (inside & wrong).sum() > limit * inside.sum() + 1e-9:
                yield conditions, inside

    def judged(
        self, required: Requirement, kind: str | None, part: Part, rows: Mask, wrong: Mask
    ) -> RequirementResult:
        counts = ErrorCounts.of(self.units[rows], wrong[rows])
        rate = counts.rate()
        scope = required, self.level, kind, part, rate
        if not rate.total:
            return RequirementResult(*scope, "not_shown", "no_captures")
        if rate.unnamed_units and required.rule == "interval":
            # "Not met" must hold even if every row with no subject is counted as correct.
            known = rows & (self.units >= 0)
            named = ErrorCounts.of(self.units[known], wrong[known]).rate()
            if min(rate.low, named.low * named.total / rate.total) > required.limit:
                return RequirementResult(*scope, "not_met")
            return RequirementResult(*scope, "not_shown", "no_subjects")
        if (outcome := required.outcome(rate)) != "not_shown":
            return RequirementResult(*scope, outcome)
        more = subjects_to_settle(counts, required.limit)
        return RequirementResult(*scope, "not_shown", "few_subjects", more)


def judge_requirements(
    required: Sequence[Requirement], levels: Sequence[Outcomes], presumed: Sequence[Outcomes]
) -> Iterator[RequirementResult]:
    """Yield a result for each limit wherever it must be shown to hold, and for each part over it.

    `levels` runs from the lowest level to the highest. `presumed` has the same levels, with each
    attack that was neither answered nor declined counted as accepted.
    """
    for own in required:
        if own.metric == "bpcer":
            yield from _bona_fide(own, levels[-1])
            continue
        for level, worst in zip(levels, presumed, strict=True):
            if own.metric == "apcer":
                yield from _attacks(own, required, level, worst)
            else:
                yield from _non_responses(own, level)


def _bona_fide(required: Requirement, level: Outcomes) -> Iterator[RequirementResult]:
    live, refused = level.of_type(None), ~level.accepted
    yield level.judged(required, None, (), live, refused)
    for column, coded in level.groups.items():
        if not coded.names:
            yield level.judged(required, None, ((column, UNKNOWN),), np.zeros_like(live), refused)
        # Rows with no group are judged too, so that a blank cell cannot hide a group's errors.
        for code, name in [*enumerate(coded.names), (-1, UNKNOWN)] if coded.names else ():
            if (rows := live & (coded.codes == code)).any():
                yield level.judged(required, None, ((column, name),), rows, refused)
    others = replace(level, groupings={})
    for part, rows in others.parts_over(live, refused, required.limit):
        yield level.judged(required, None, part, rows, refused)


def _attacks(
    required: Requirement, every: Sequence[Requirement], level: Outcomes, presumed: Outcomes
) -> Iterator[RequirementResult]:
    named = {value_key(own.attack_type) for own in every if own.attack_type}
    kinds = [kind for kind in level.types.names if level.of_type(kind).any()]
    if required.attack_type:
        kinds = [kind for kind in kinds if value_key(kind) == value_key(required.attack_type)]
    else:
        kinds = [kind for kind in kinds if value_key(kind) not in named]
    if (
        not kinds
        and level.level == "capture"
        and (required.attack_type or level.of_type(None).all())
    ):
        scope = required, level.level, required.attack_type, ()
        yield RequirementResult(*scope, NO_RATE, "not_shown", "no_captures")
    for kind in kinds:
        both = [(own, own.of_type(kind) & own.answered) for own in (level, presumed)]
        over = (own.parts_over(rows, own.accepted, required.limit) for own, rows in both)
        for part in dict.fromkeys([(), *(part for found in over for part, _ in found)]):
            counted, worst = (
                own.judged(required, kind, part, rows & own.rows_in(part), own.accepted)
                for own, rows in both
            )
            yield _with_unanswered(counted, worst)


def _with_unanswered(counted: RequirementResult, worst: RequirementResult) -> RequirementResult:
    """Give the rate with unanswered attacks let in, whatever the verdict.

    Attacks that may have got in prove no failure, so only `counted` can give "not met".
    """
    unanswered = worst.rate.errors - counted.rate.errors
    if unanswered <= 0:
        return counted if counted.rate.total else replace(counted, reason="no_answers")
    result = replace(counted, rate=worst.rate, unanswered=unanswered, more_subjects=None)
    if counted.verdict == "not_met":
        return result
    if worst.verdict == "met" and (counted.rate.rate or 0) <= counted.requirement.limit:
        return replace(result, verdict="met", reason=None)
    return replace(result, verdict="not_shown", reason="attacks_left_out")


def _non_responses(required: Requirement, level: Outcomes) -> Iterator[RequirementResult]:
    is_live, silent = required.metric == "bpnrr", ~level.answered
    rows = level.of_type(None) == is_live
    yield level.judged(required, None, (), rows, silent)
    by_type = replace(level, groupings={"attack_type": ["attack_type"], **level.groupings})
    for part, own in by_type.parts_over(rows, silent, required.limit):
        yield level.judged(required, None, part, own, silent)
