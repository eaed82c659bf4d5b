"""Single numbers that summarise how much the error rates of groups differ.

Each of them gives APCER and BPCER the same weight.
"""

import math
from collections.abc import Sequence

import numpy as np


def gap(rates: Sequence[float]) -> float | None:
    return max(rates) - min(rates) if len(rates) > 1 else None


def gap_reduction(baseline: float | None, other: float | None) -> float | None:
    """Return the share of the baseline's gap that was removed. It is negative if the gap grew."""
    return None if not baseline or other is None else 1 - other / baseline


def fairness_discrepancy_rate(apcers: Sequence[float], bpcers: Sequence[float]) -> float:
    """Return the fairness discrepancy rate (FDR), which is 1 if all groups have equal rates."""
    return 1 - (max(apcers) - min(apcers) + max(bpcers) - min(bpcers)) / 2


def inequity_rate(apcers: Sequence[float], bpcers: Sequence[float]) -> float | None:
    """Return the inequity rate: 1 if all groups have equal rates, and None if any rate is 0."""
    if not min(apcers) or not min(bpcers):
        return None
    return math.sqrt(max(apcers) / min(apcers) * max(bpcers) / min(bpcers))


def garbe(apcers: Sequence[float], bpcers: Sequence[float]) -> float:
    """Return the Gini aggregation rate for biometric equitability (GARBE).

    It is 0 if all groups have equal rates, and 1 if one group has all the errors.
    """
    return (_gini(apcers) + _gini(bpcers)) / 2


def _gini(rates: Sequence[float]) -> float:
    distances = float(np.abs(np.subtract.outer(rates, rates)).sum())
    return distances / (2 * (len(rates) - 1) * sum(rates)) if sum(rates) else 0.0
