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
"""The rule says what must be within a limit: the whole 95% interval, or only the observed rate."""
MOST_SUBJECTS = 1_000_000
_REQUIREMENT = re.compile(
    r"(?P<name>[ab]p(?:cer|nrr)|apcer\.(?P<type>[^=<]*[^=<\s]))\s*<?\s*="
    r"\s*(?P<limit>[0-9.e-]+)\s*(?P<percent>%?)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Requirement:
    """An upper limit on a rate."""

    metric: str
    """One of "apcer", "bpcer", "apnrr" and "bpnrr"."""
    limit: float
    rule: Rule = "interval"
    attack_type: str | None = None
    """The one type that an APCER limit is for. It replaces the general limit for that type."""

    def outcome(self, rate: BoundedRate) -> Outcome:
        if self.rule == "observed":
            return "met" if rate.errors / rate.total <= self.limit else "not_met"
        return outcome_of(rate, self.limit)

    def __str__(self) -> str:
        kind = f" of {self.attack_type}" if self.attack_type else ""
        return f"{self.metric.upper()}{kind} at most {100 * self.limit:g}%"


def parse_requirements(
    typed: str | Iterable[str], keyword: str = "require", rule: Rule = "interval"
) -> list[Requirement]:
    """Parse requirements that are written as `apcer=0.05`, `apcer.mask=0.15` or `bpnrr=10%`."""
    if rule not in get_args(Rule):
        raise PadlabError(
            f"{option('rule')} takes interval or observed; got '{rule}'.", "bad_option"
        )
    found: dict[str, Requirement] = {}
    if isinstance(typed, Mapping):
        typed = [f"{rate}={limit}" for rate, limit in typed.items()]
    for item in [typed] if isinstance(typed, str) else typed:
        stated = _REQUIREMENT.fullmatch(str(item).strip())
        limit = math.nan
        if stated:
            with suppress(ValueError):
                limit = float(f"{stated['limit']}e-2" if stated["percent"] else stated["limit"])
        if not stated or not 0 <= limit < 1:
            raise PadlabError(
                f"{option(keyword)} takes limits such as 'apcer=0.05', 'apcer.mask=0.15' or "
                "'bpcer=10%', one at a time. A limit is on apcer, bpcer, apnrr or bpnrr, and is "
                f"above 0 and below 1; got '{item}'.",
                "bad_option",
            )
        if limit == 0 and rule != "observed":
            raise PadlabError(
                f"No test can prove that a rate is 0, so {option(keyword)} needs a rate above 0. "
                f"To judge only the counted rate, audit with {option('rule', 'observed')}.",
                "bad_option",
            )
        if (name := stated["name"].casefold()) in found:
            raise PadlabError(
                f"{option(keyword)} names {name} twice. Give it one rate.", "conflicting_options"
            )
        found[name] = Requirement(name.partition(".")[0], limit, rule, stated["type"])
    return list(found.values())


def outcome_of(rate: BoundedRate, limit: float) -> Outcome:
    if rate.high <= limit:
        return "met"
    return "not_met" if rate.low > limit else "not_shown"


def all_of(outcomes: Iterable[Outcome]) -> Outcome:
    """Combine outcomes into one, which is "met" only if each of them is.

    This is an intersection-union test, so it needs no adjustment for multiple testing.
    """
    found = set(outcomes)
    return "not_met" if "not_met" in found else "met" if found == {"met"} else "not_shown"


def subjects_to_settle(counts: ErrorCounts, limit: float) -> int | None:
    """Estimate how many more such subjects would put the whole interval on one side of the limit.

    That side is below the limit if the observed rate is below it, and otherwise above. The result
    is None if the rate is too near the limit to tell.
    """
    mean, variance = counts.mean, dot(counts.influence, counts.influence)
    size_covariance = dot(counts.influence, counts.totals) / counts.total
    if mean > limit:  # The errors' lower bound mirrors the successes' upper bound.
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
    """Find by bisection the fewest subjects that are enough, or None if over `MOST_SUBJECTS`."""
    low, high = 0, 1
    while not enough(high):
        if high == MOST_SUBJECTS:
            return None
        low, high = high, min(2 * high, MOST_SUBJECTS)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
