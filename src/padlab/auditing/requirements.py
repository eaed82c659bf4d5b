"""An audit's verdict on each requirement, for each attack type and each group."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from padlab.auditing.columns import UNKNOWN
from padlab.auditing.groups import Grouping
from padlab.auditing.summary import Summary
from padlab.metrics.intervals import NO_RATE, BoundedRate, ErrorCounts
from padlab.metrics.requirements import Outcome, Requirement, subjects_to_settle

NotShownReason: TypeAlias = Literal[
    "no_captures",
    "no_answers",
    "no_subjects",
    "people_not_apart",
    "no_test",
    "threshold_from_test",
    "seen_subjects",
    "attacks_left_out",
    "unexplained_column",
    "few_subjects",
]
"""These are the reasons for "not shown". Adding subjects is enough only for `few_subjects`."""


@dataclass(frozen=True)
class RequirementResult:
    requirement: Requirement
    column: str | None
    """This and `value` name the scope, an attack type or a group. None means all the captures."""
    value: str | None
    rate: BoundedRate
    verdict: Outcome
    reason: NotShownReason | None = None
    more_subjects: int | None = None

    @property
    def scope(self) -> str:
        return "overall" if self.value is None else f"{self.column}={self.value}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "metric": self.requirement.metric,
            "limit": self.requirement.limit,
            "rule": self.requirement.rule,
            "scope": self.scope,
            "verdict": self.verdict,
            "more_subjects": self.more_subjects,
            "reason": self.reason,
            **self.rate.to_dict(),
        }


def judge_requirements(
    required: Sequence[Requirement],
    overall: Summary,
    groups: Mapping[str, Grouping],
    leakage_reason: NotShownReason | None,
    unexplained_types: Collection[str],
) -> Iterator[RequirementResult]:
    """Yield a result for each requirement in each of its scopes.

    A `leakage_reason` means that the figures are optimistic. A requirement can then be "not met" or
    "not shown", but never "met".
    """
    for requirement in required:
        if requirement.metric == "bpcer":
            for column, value, summary in _groups(overall, groups):
                refused = summary.presentations.bona_fide.failures
                yield _judged(requirement, column, value, refused, leakage_reason)
            for column in (column for column, grouping in groups.items() if not grouping.known):
                yield _untested(requirement, column, UNKNOWN)
            continue
        if not overall.presentations.by_type:
            yield _untested(requirement, None, None)
        for kind, trials in overall.presentations.by_type.items():
            obstacle = leakage_reason
            # An attack that the detector declined to judge did not get in. An attack with no row,
            # or with a blank score and no reason, may have got in.
            if kind in unexplained_types and requirement.outcome(trials.failures.rate()) != "met":
                obstacle = obstacle or "attacks_left_out"
            yield _judged(requirement, "attack_type", kind, trials.errors, obstacle)


def _groups(
    overall: Summary, groups: Mapping[str, Grouping]
) -> Iterator[tuple[str | None, str | None, Summary]]:
    yield None, None, overall
    for column, grouping in groups.items():
        for name, summary in grouping.values.items():
            # Rows with no group are a scope too, so that a blank cell cannot hide a group's errors.
            if name != UNKNOWN or (grouping.known and summary.not_accepted.total):
                yield column, name, summary


def _untested(requirement: Requirement, column: str | None, value: str | None) -> RequirementResult:
    return RequirementResult(requirement, column, value, NO_RATE, "not_shown", "no_captures")


def _judged(
    requirement: Requirement,
    column: str | None,
    value: str | None,
    counts: ErrorCounts,
    obstacle: NotShownReason | None,
) -> RequirementResult:
    rate, limit = counts.rate(), requirement.limit
    scope = (requirement, column, value, rate)
    if not rate.total:
        return RequirementResult(
            *scope, "not_shown", "no_answers" if counts.units.size else "no_captures"
        )
    if rate.unnamed_units and requirement.rule == "interval":
        # "Not met" must hold even if every row with no subject is counted as correct.
        known = counts.units >= 0
        named = ErrorCounts(counts.units[known], counts.errors[known], counts.totals[known]).rate()
        if min(rate.low, named.low * named.total / rate.total) > limit:
            return RequirementResult(*scope, "not_met")
        return RequirementResult(*scope, "not_shown", "no_subjects")
    outcome = requirement.outcome(rate)
    if outcome == "not_met" or (outcome == "met" and not obstacle):
        return RequirementResult(*scope, outcome)
    more = subjects_to_settle(counts, limit) if outcome == "not_shown" else None
    return RequirementResult(*scope, "not_shown", obstacle or "few_subjects", more)
