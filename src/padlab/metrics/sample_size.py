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
    """What one requirement needs in each of its scopes: an attack type, or a group."""

    requirement: Requirement
    expected: float
    scopes: int
    subjects: int
    captures_each: int
    power: float
    """The chance that one scope is shown to be met."""

    @property
    def captures(self) -> int:
        """Over all the scopes."""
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
    sizes: Sequence[SampleSize]
    correlation: float | None

    @property
    def power(self) -> float:
        """The chance that every requirement is shown to be met, if the scopes err independently."""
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
    """The test set that shows all of `require` to be met with the chance `power`.

    `expect` holds the detector's true rates, by default half of each limit. `captures` is how many
    a person gives of each kind, and `correlation` how alike two of them are in being wrong.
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
                f"To show {requirement} at a true {100 * rate:g}% takes over {MOST_SUBJECTS:,} "
                f"people. Give a looser {option('require')}, or a lower {option('expect')}."
            )
        subjects, reached = found
        count = scopes[requirement.metric]
        sizes.append(SampleSize(requirement, rate, count, subjects, captures, reached))
    return CollectionPlan(sizes, correlation)


def _check_rates(
    requirements: Sequence[Requirement], expected: dict[Any, float], scopes: dict[str, int]
) -> None:
    limits: dict[str, float] = {r.metric: r.limit for r in requirements}
    if not limits:
        raise PadlabError(
            f"Say what the test must show, as in {option('require', {'bpcer': '0.05'})}."
        )
    for metric, count in (("apcer", option("attack_types")), ("bpcer", option("groups"))):
        if scopes[metric] < 1:
            raise PadlabError(f"{count} must be at least 1; got {scopes[metric]}.")
        if metric not in limits and (metric in expected or scopes[metric] > 1):
            unused = option("expect") if metric in expected else count
            raise PadlabError(
                f"{unused} concerns {metric}, which {option('require')} does not name."
            )
        if metric in expected and expected[metric] >= limits[metric]:
            raise PadlabError(
                f"No test can show {metric} to be within {limits[metric]:g} if it truly is "
                f"{expected[metric]:g}. {option('expect')} must be below the limit."
            )


def _check_design(power: float, captures: int, correlation: float | None) -> None:
    if not 0.5 <= power <= 0.99:
        raise PadlabError(f"{option('power')} is a chance from 0.5 to 0.99; got {power:g}.")
    if not 1 <= captures <= _MOST_CAPTURES:
        raise PadlabError(
            f"{option('captures')} must be from 1 to {_MOST_CAPTURES:,}; got {captures}."
        )
    if (captures > 1) != (correlation is not None):
        raise PadlabError(
            f"{option('captures')} above 1 and {option('correlation')} go together: what a "
            "person's further captures add depends on how alike they are. If unsure give 1, "
            "where they add nothing."
        )
    if correlation is not None and not 0 <= correlation <= 1:
        raise PadlabError(f"{option('correlation')} must be from 0 to 1; got {correlation:g}.")


def _exact_size(limit: float, rate: float, power: float) -> tuple[int, float] | None:
    """With one outcome a person the interval is Clopper and Pearson's, and the power binomial."""
    if Z**2 * limit * (1 - limit) > MOST_SUBJECTS * (limit - rate) ** 2:
        return None  # too many even for a power of one half
    errors = np.arange(64)
    while True:
        # For each number of errors, the fewest people among whom it still shows the limit.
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
    """A person's errors are beta-binomial, and each simulated test gets the audit's interval."""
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
