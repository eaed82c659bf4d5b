"""Verdicts on the difference between two rates: differs, equivalent or inconclusive.

The verdict is withheld if some of the captures name no subject.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.special import ndtri

from padlab.metrics.differences import Difference
from padlab.metrics.intervals import ALPHA, Z

Verdict: TypeAlias = Literal["differs", "equivalent", "inconclusive", "withheld"]
DEFAULT_MARGIN = 0.01

POWER_Z = 0.8416  # This normal quantile gives a power of 80%.
_SUBJECTS_FOR_A_TEST = 8


@dataclass(frozen=True)
class Hypothesis:
    """A difference in one metric between two groups or two detectors, still to be judged."""

    metric: str
    a: str
    b: str
    difference: Difference
    attack_types: tuple[str, ...] = ()
    uneven: bool = False
    """Whether the average is within the margin, but one attack type is not."""
    against_rest: bool = False
    """Whether side b is all the other groups pooled."""


@dataclass(frozen=True)
class TestedDifference:
    metric: str
    a: str
    b: str
    difference: Difference
    attack_types: tuple[str, ...]
    p_adjusted: float
    """The p-value is Holm-adjusted. It is NaN if the verdict is withheld."""
    margin: float
    verdict: Verdict
    more_subjects: int | None
    """About this many more subjects, over both sides, would settle an inconclusive verdict."""
    against_rest: bool = False

    @property
    def p(self) -> float:
        return math.nan if self.verdict == "withheld" else self.difference.p

    @property
    def is_too_small_to_plan(self) -> bool:
        """Whether a side has too few subjects to show how much people vary.

        `more_subjects` is then only a first step, and may be far too few to settle the verdict.
        """
        return round(self.difference.fewest_subjects, 6) < _SUBJECTS_FOR_A_TEST

    def to_dict(self) -> dict[str, Any]:
        tested = self.verdict != "withheld"
        return {
            "metric": self.metric,
            "a": self.a,
            "b": self.b,
            "rate_a": self.difference.rate_a,
            "rate_b": self.difference.rate_b,
            "difference": self.difference.value,
            "low": self.difference.low,
            "high": self.difference.high,
            "p": self.p if tested else None,
            "p_adjusted": self.p_adjusted if tested else None,
            "verdict": self.verdict,
            "margin": self.margin,
            "subjects": self.difference.subjects,
            "more_subjects": self.more_subjects,
        } | ({"attack_types": list(self.attack_types)} if self.attack_types else {})


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values for multiple testing by Holm's step-down method."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    steps = np.take(p_values, order) * np.arange(len(p_values), 0, -1)
    adjusted[order] = np.maximum.accumulate(steps).clip(max=1)
    return [float(p) for p in adjusted]


def judge(family: Sequence[Hypothesis], margin: float) -> list[TestedDifference]:
    """Give each hypothesis a verdict, with at most a 5% chance that any "differs" is false."""
    comparisons = []
    tested = [item.difference.p for item in family if not item.difference.unnamed_units]
    adjusted = iter(holm(tested))
    for item in family:
        p = math.nan if item.difference.unnamed_units else next(adjusted)
        verdict: Verdict = "inconclusive"
        if item.difference.unnamed_units:
            verdict = "withheld"
        elif p < ALPHA:
            verdict = "differs"
        elif item.difference.largest < margin and not item.uneven:
            verdict = "equivalent"
        unsettled = verdict == "inconclusive" and not item.uneven
        more = _more_subjects(item.difference, margin, len(tested)) if unsettled else None
        sides = (item.metric, item.a, item.b, item.difference, item.attack_types)
        comparisons.append(TestedDifference(*sides, p, margin, verdict, more, item.against_rest))
    return comparisons


def _more_subjects(seen: Difference, margin: float, tests: int) -> int:
    """Estimate the extra subjects needed for "differs" or "equivalent", whichever takes fewer.

    The estimate assumes that the new subjects resemble those seen so far.
    """
    size, growths = abs(seen.value), []
    if size > 1e-12:
        critical = -float(ndtri(ALPHA / 2 / tests))
        growths.append(((critical + POWER_Z) * seen.standard_error / size) ** 2)
    if size < margin:
        room = margin - size
        noise = ((Z + POWER_Z) * seen.standard_error / room) ** 2
        growths.append(noise - math.log(ALPHA / 2) / seen.fewest_subjects / room)
    growth = max(min(growths), _SUBJECTS_FOR_A_TEST / seen.fewest_subjects, 1.2)
    return rounded_up(math.ceil((growth - 1) * seen.subjects))


def rounded_up(count: int) -> int:
    """Round a count up to two significant figures, since it is only a rough guide."""
    step = 10 ** max(0, len(str(count)) - 2)
    return int(math.ceil(count / step) * step)
