"""One-figure summaries of how far groups' error rates lie apart. Both errors weigh the same."""

import math
from collections.abc import Sequence

import numpy as np


def gap(rates: Sequence[float]) -> float | None:
    return max(rates) - min(rates) if len(rates) > 1 else None


def gap_reduction(baseline: float | None, other: float | None) -> float | None:
    """The share of the baseline's gap that is gone. Negative where the gap grew."""
    return None if not baseline or other is None else 1 - other / baseline


def fairness_discrepancy_rate(apcers: Sequence[float], bpcers: Sequence[float]) -> float:
    """1 where all groups have the same rates."""
    return 1 - (max(apcers) - min(apcers) + max(bpcers) - min(bpcers)) / 2


def inequity_rate(apcers: Sequence[float], bpcers: Sequence[float]) -> float | None:
    """1 where all groups have the same rates. Undefined where a group has no errors."""
    if not min(apcers) or not min(bpcers):
        return None
    return math.sqrt(max(apcers) / min(apcers) * max(bpcers) / min(bpcers))


def garbe(apcers: Sequence[float], bpcers: Sequence[float]) -> float:
    """0 where all groups have the same rates, and 1 where one group has all the errors."""
    return (_gini(apcers) + _gini(bpcers)) / 2


def _gini(rates: Sequence[float]) -> float:
    distances = float(np.abs(np.subtract.outer(rates, rates)).sum())
    return distances / (2 * (len(rates) - 1) * sum(rates)) if sum(rates) else 0.0
