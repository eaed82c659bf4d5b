"""How many people a requirement needs, before any is captured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import stats

from padlab.metrics.intervals import ALPHA, Z, clopper_pearson_high, upper_bound
from padlab.metrics.requirements import (
    MOST_SUBJECTS,
    Requirement,
    fewest_subjects,
    parse_requirements,
)
from padlab.support.errors import PadlabError
from padlab.support.options import option

_SIMULATED_TESTS = 10_000
_MOST_CAPTURES = 1000


@dataclass(frozen=True)
class SampleSize:
    """The sample that one requirement needs in each scope. A scope is an attack type or a group."""

    requirement: Requirement
    expected: float
    scopes: int
    subjects: int
    captures_each: int
    power: float
    """The probability that the requirement is shown to be met in one scope."""

    @property
    def captures(self) -> int:
        """Return the number of captures needed, summed over all the scopes."""
        return self.scopes * self.subjects * self.captures_each

    @property
    def subjects_if_no_errors(self) -> int:
        return math.ceil(math.log(ALPHA / 2) / math.log1p(-self.requirement.limit))

    def to_dict(self) -> dict[str, Any]:
        return {
            "metric": self.requirement.metric,
            "limit": self.requirement.limit,
            "expected": self.expected,
            "scopes": self.scopes,
            "subjects": self.subjects,
            "captures": self.captures,
            "power": self.power,
            "subjects_if_no_errors": self.subjects_if_no_errors,
        }


@dataclass(frozen=True)
class CollectionPlan:
    """The result of `plan`: a sample size for each requirement."""

    sizes: Sequence[SampleSize]
    correlation: float | None

    @property
    def power(self) -> float:
        """Return the probability that all requirements are met, if the scopes are independent."""
        return math.prod(size.power**size.scopes for size in self.sizes)

    def to_dict(self) -> dict[str, Any]:
        return {
            "power": self.power,
            "captures_each": self.sizes[0].captures_each,
            "correlation": self.correlation,
            "requirements": [size.to_dict() for size in self.sizes],
        }


def plan(
    require: str | Sequence[str],
    *,
    expect: str | Sequence[str] = (),
    power: float = 0.8,
    attack_types: int = 1,
    groups: int = 1,
    captures: int = 1,
    correlation: float | None = None,
) -> CollectionPlan:
    """Compute how many people and attacks a test needs, before any are captured.

    The test is sized so that `audit` will probably find every requirement "met", which needs each
    rate's whole 95% confidence interval to be within its limit.

    Parameters
    ----------
    require : str or sequence of str
        The limits that the test must show, such as "apcer=0.05" and "bpcer=10%".
    expect : str or sequence of str, default=()
        The detector's true rates, written the same way. Each must be below its limit, and is half
        of it by default. The nearer a rate is to its limit, the more people are needed.
    power : float, default=0.8
        The probability, from 0.5 to 0.99, that all the requirements are shown to be met.
    attack_types : int, default=1
        The number of attack types. The APCER limit must hold for each of them.
    groups : int, default=1
        The number of groups of people, such as skin tones. The BPCER limit must hold in each.
    captures : int, default=1
        How many captures each person gives as bona fide, and for each attack type. More than 1
        needs `correlation`.
    correlation : float, default=None
        The correlation, from 0 to 1, between the errors on two captures of one person. At 0 the
        captures are independent, and at 1 the extra ones add nothing. If unsure, give 1.

    Returns
    -------
    CollectionPlan
        Its `sizes` has an entry for each requirement, with the `subjects` needed for each attack
        type or group, and the `captures` needed in all. Its `power` is the probability reached,
        and `to_dict()` gives everything as plain data.

    Examples
    --------
    >>> import padlab
    >>> size = padlab.plan("apcer=0.05", attack_types=3).sizes[0]
    >>> size.subjects, size.captures
    (685, 2055)
    """
    requirements = parse_requirements(require)
    expected = {rate.metric: rate.limit for rate in parse_requirements(expect, "expect")}
    scopes = {"apcer": attack_types, "bpcer": groups}
    _check_rates(requirements, expected, scopes)
    _check_design(power, captures, correlation)
    each = power ** (1 / sum(scopes[r.metric] for r in requirements))
    sizes = []
    for requirement in requirements:
        limit = requirement.limit
        rate = expected.get(requirement.metric, limit / 2)
        if correlation is None or correlation == 1:
            found = _exact_size(limit, rate, each)
        else:
            found = _simulated_size(limit, rate, each, captures, correlation)
        if found is None:
            raise PadlabError(
                f"Showing {requirement} would take over {MOST_SUBJECTS:,} people if the true rate "
                f"is {100 * rate:g}%. Give a looser {option('require')}, or a lower "
                f"{option('expect')}.",
                "infeasible_plan",
            )
        subjects, reached = found
        count = scopes[requirement.metric]
        sizes.append(SampleSize(requirement, rate, count, subjects, captures, reached))
    return CollectionPlan(sizes, correlation)


def _check_rates(
    requirements: Sequence[Requirement], expected: dict[Any, float], scopes: dict[str, int]
) -> None:
    limits: dict[str, float] = {r.metric: r.limit for r in requirements}
    if other := [own for own in requirements if own.attack_type or own.metric not in scopes]:
        raise PadlabError(
            f"A plan is for limits on apcer and bpcer, and not for '{other[0]}'. Plan that limit "
            "alone as one of those two, which needs the same number of people.",
            "bad_option",
        )
    if not limits:
        raise PadlabError(
            "No requirement was given. Say what the test must show, as in "
            f"{option('require', {'bpcer': '0.05'})}.",
            "missing_option",
        )
    for metric, count in (("apcer", option("attack_types")), ("bpcer", option("groups"))):
        if scopes[metric] < 1:
            raise PadlabError(f"{count} must be at least 1; got {scopes[metric]}.", "bad_option")
        if metric not in limits and (metric in expected or scopes[metric] > 1):
            unused = option("expect") if metric in expected else count
            raise PadlabError(
                f"{unused} concerns {metric}, but {option('require')} sets no limit on {metric}. "
                f"Add that limit, or omit {unused}.",
                "unused_option",
            )
        if metric in expected and expected[metric] >= limits[metric]:
            raise PadlabError(
                f"No test can show that {metric} is at most {limits[metric]:g} if its true value "
                f"is {expected[metric]:g}. {option('expect')} must be below the limit.",
                "infeasible_plan",
            )


def _check_design(power: float, captures: int, correlation: float | None) -> None:
    if not 0.5 <= power <= 0.99:
        raise PadlabError(
            f"{option('power')} must be a probability from 0.5 to 0.99; got {power:g}.",
            "bad_option",
        )
    if not 1 <= captures <= _MOST_CAPTURES:
        raise PadlabError(
            f"{option('captures')} must be from 1 to {_MOST_CAPTURES:,}; got {captures}.",
            "bad_option",
        )
    if (captures > 1) != (correlation is not None):
        raise PadlabError(
            f"{option('captures')} above 1 and {option('correlation')} go together, because the "
            "value of a person's extra captures depends on how correlated their errors are. Give "
            "both or neither. If unsure, give a correlation of 1, which assumes that extra "
            "captures add nothing.",
            "missing_option",
        )
    if correlation is not None and not 0 <= correlation <= 1:
        raise PadlabError(
            f"{option('correlation')} must be from 0 to 1; got {correlation:g}.", "bad_option"
        )


def _exact_size(limit: float, rate: float, power: float) -> tuple[int, float] | None:
    """Return the people needed and the power reached, when each person gives one outcome.

    The interval is then Clopper-Pearson, so the power is an exact binomial probability.
    """
    if Z**2 * limit * (1 - limit) > MOST_SUBJECTS * (limit - rate) ** 2:
        return None  # Even a power of one half would need too many people.
    errors = np.arange(64)
    while True:
        # For each number of errors, find the fewest people with whom the limit is still met.
        people = errors + 1 + stats.nbinom.ppf(1 - ALPHA / 2, errors + 1, limit)
        chances = stats.binom.cdf(errors, people, rate)
        enough = np.flatnonzero((chances >= power) & (people <= MOST_SUBJECTS))
        if enough.size:
            return int(people[enough[0]]), float(chances[enough[0]])
        if people[-1] > MOST_SUBJECTS:
            return None
        errors = np.arange(errors[-1] + 1, 2 * (errors[-1] + 1))


def _simulated_size(
    limit: float, rate: float, power: float, captures: int, correlation: float
) -> tuple[int, float] | None:
    """Return the people needed and the power reached, estimated from simulated tests.

    Each person's number of errors is beta-binomial, and each simulated test gets the same interval
    as an audit would give it.
    """
    wrong = np.arange(captures + 1)
    if correlation:
        size = 1 / correlation - 1
        chances = stats.betabinom.pmf(wrong, captures, rate * size, (1 - rate) * size)
    else:
        chances = stats.binom.pmf(wrong, captures, rate)

    @cache
    def power_with(people: int) -> float:
        tests = np.random.default_rng(0).multinomial(
            people, chances / chances.sum(), _SIMULATED_TESTS
        )
        sums = np.stack([tests @ wrong, tests @ wrong**2], axis=1)
        met, total = 0, people * captures
        for (errors, squares), count in zip(
            *np.unique(sums, axis=0, return_counts=True), strict=True
        ):
            variance = max(0.0, squares - float(errors) ** 2 / people) / total**2
            if upper_bound(errors / total, variance, 0.0, people) <= limit:
                met += count * (clopper_pearson_high(errors, total) <= limit)
        return float(met / _SIMULATED_TESTS)

    people = fewest_subjects(lambda people: power_with(people) >= power)
    return None if people is None else (people, power_with(people))
