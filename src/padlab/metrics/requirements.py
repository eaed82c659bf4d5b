"""Whether a rate is shown to be within a limit."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from padlab.metrics.intervals import (
    BoundedRate,
    ErrorCounts,
    clopper_pearson_high,
    dot,
    upper_bound,
)
from padlab.metrics.verdicts import POWER_Z, rounded_up
from padlab.support.errors import PadlabError
from padlab.support.options import option

Outcome: TypeAlias = Literal["met", "not_met", "not_shown"]

Rule: TypeAlias = Literal["interval", "observed"]
"""What must be within a limit: the whole 95% interval, or only the rate that was counted."""
MOST_SUBJECTS = 1_000_000


@dataclass(frozen=True)
class Requirement:
    """The rate may be at most the limit."""

    metric: Literal["apcer", "bpcer"]
    limit: float
    rule: Rule = "interval"

    def outcome(self, rate: BoundedRate) -> Outcome:
        if self.rule == "observed":
            return "met" if rate.errors / rate.total <= self.limit else "not_met"
        return outcome_of(rate, self.limit)

    def __str__(self) -> str:
        return f"{self.metric.upper()} at most {100 * self.limit:g}%"


def parse_requirements(
    typed: str | Iterable[str], keyword: str = "require", rule: Rule = "interval"
) -> list[Requirement]:
    """From texts such as apcer=0.05 or bpcer=10%."""
    if rule not in get_args(Rule):
        raise PadlabError(f"{option('rule')} takes interval or observed; got '{rule}'.")
    found: dict[str, Requirement] = {}
    if isinstance(typed, Mapping):
        typed = [f"{rate}={limit}" for rate, limit in typed.items()]
    for item in [typed] if isinstance(typed, str) else typed:
        stated = re.fullmatch(r"([ab]pcer)<?=([0-9.e-]+)(%?)", str(item).replace(" ", "").lower())
        limit = math.nan
        if stated:
            with suppress(ValueError):
                limit = float(stated[2] + "e-2" * bool(stated[3]))
        if not stated or not 0 <= limit < 1:
            raise PadlabError(
                f"{option(keyword)} takes 'apcer=0.05' or 'bpcer=10%', one at a time and with a "
                f"rate above 0 and below 1; got '{item}'."
            )
        if limit == 0 and rule != "observed":
            raise PadlabError(
                f"No test can prove that a rate is 0, so {option(keyword)} needs a rate above 0. "
                f"An audit can judge the counted rate instead, with {option('rule', 'observed')}."
            )
        if stated[1] in found:
            raise PadlabError(f"{option(keyword)} names {stated[1]} twice. Give it one rate.")
        found[stated[1]] = Requirement("apcer" if stated[1] == "apcer" else "bpcer", limit, rule)
    return list(found.values())


def outcome_of(rate: BoundedRate, limit: float) -> Outcome:
    if rate.high <= limit:
        return "met"
    return "not_met" if rate.low > limit else "not_shown"


def all_of(outcomes: Iterable[Outcome]) -> Outcome:
    """Met only if each one is. That needs no adjustment: it is an intersection-union test."""
    found = set(outcomes)
    return "not_met" if "not_met" in found else "met" if found == {"met"} else "not_shown"


def subjects_to_settle(counts: ErrorCounts, limit: float) -> int | None:
    """How many more subjects like these would probably move the interval clear of the limit.

    That is below it if the rate is, and else above it. None if the rate is too near the limit.
    """
    mean, variance = counts.mean, dot(counts.influence, counts.influence)
    size_covariance = dot(counts.influence, counts.totals) / counts.total
    if mean > limit:  # the lower bound of the errors is the upper bound of the successes
        mean, limit, size_covariance = 1 - mean, 1 - limit, -size_covariance
    seen = int((counts.totals > 0).sum())

    def settles(more: int) -> bool:
        growth = 1 + more / seen
        # Only the new subjects can move the rate.
        drift = POWER_Z * math.sqrt(variance * (growth - 1)) / growth
        rate, captures = min(1.0, mean + drift), round(counts.total * growth)
        spread = variance / growth * (rate * (1 - rate) / (mean * (1 - mean)) if variance else 1)
        units = counts.effective_units * growth
        return upper_bound(rate, spread, size_covariance / growth, units) <= limit and (
            clopper_pearson_high(round(rate * captures), captures) <= limit
        )

    more = fewest_subjects(settles)
    return more and rounded_up(more)


def fewest_subjects(enough: Callable[[int], bool]) -> int | None:
    """By bisection. None if `MOST_SUBJECTS` are too few."""
    low, high = 0, 1
    while not enough(high):
        if high == MOST_SUBJECTS:
            return None
        low, high = high, min(2 * high, MOST_SUBJECTS)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
