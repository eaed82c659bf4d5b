"""95% confidence intervals that treat the subject, and not the capture, as the sampling unit.

A bound is a quantile of the Bayesian bootstrap over subjects, with one imaginary subject added.
That subject always fails for the upper bound, and never fails for the lower bound. It represents
the people whom a small sample misses, and keeps the interval wide enough when there are few errors
or none. With one capture for each subject, this is exactly the Clopper-Pearson interval.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from propcache.api import cached_property
from scipy.special import betaincinv

from padlab.metrics.rates import Codes, Mask, Rate, Scores

ALPHA = 0.05
Z = 1.959963984540054
FEW_SUBJECTS = 20


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def below(self) -> float:
        return self.value - self.low

    @property
    def above(self) -> float:
        return self.high - self.value

    def complement(self) -> "Estimate":
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)


@dataclass(frozen=True)
class BoundedRate(Rate):
    """A rate with its 95% interval. If no capture was counted, the interval runs from 0 to 1."""

    low: float
    high: float
    subjects: int
    unnamed_units: int
    """How many videos or rows name no subject. Each of them is counted as one subject."""
    effective_subjects: float

    @property
    def estimate(self) -> Estimate | None:
        return None if self.rate is None else Estimate(self.rate, self.low, self.high)

    @property
    def rests_on_few(self) -> bool:
        return self.total > 0 and round(self.effective_subjects, 6) < FEW_SUBJECTS

    def to_dict(self) -> dict[str, Any]:
        return {
            "errors": self.errors,
            "total": self.total,
            "rate": self.rate,
            "low": self.low if self.total else None,
            "high": self.high if self.total else None,
            "subjects": self.subjects,
            "stand_ins": self.unnamed_units,
        }


NO_RATE = BoundedRate(0, 0, 0.0, 1.0, 0, 0, 0.0)


@dataclass(frozen=True)
class ErrorCounts:
    """The number of errors and of captures for each sampling unit, which is normally a subject."""

    units: Codes
    """The ids are sorted. Subjects count up from 0, and units with no subject are negative."""
    errors: Scores
    totals: Scores

    @classmethod
    def of(cls, units: Codes, wrong: Mask) -> "ErrorCounts":
        """Count from each capture's unit, and whether the capture is an error."""
        distinct, places = numbered(units)
        errors, totals = np.bincount(places, wrong), np.bincount(places)
        return cls(distinct, errors.astype(np.float64), totals.astype(np.float64))

    @cached_property
    def total(self) -> float:
        return float(self.totals.sum())

    @cached_property
    def mean(self) -> float:
        return min(1.0, float(self.errors.sum()) / self.total)

    @cached_property
    def effective_units(self) -> float:
        """Return Kish's effective sample size, which falls if a few units hold most captures."""
        return self.total**2 / dot(self.totals, self.totals)

    @cached_property
    def influence(self) -> Scores:
        """Return each unit's influence on the mean. Their squares sum to the mean's variance."""
        return (self.errors - self.mean * self.totals) / self.total

    @property
    def unseen_share(self) -> float:
        """Return the largest share of people that a sample of this size could miss altogether."""
        return float(1 - (ALPHA / 2) ** (1 / self.effective_units))

    @cached_property
    def estimate(self) -> Estimate:
        mean, units = self.mean, self.effective_units
        variance = dot(self.influence, self.influence)
        size_covariance = dot(self.influence, self.totals) / self.total
        low = 1 - upper_bound(1 - mean, variance, -size_covariance, units)
        high = upper_bound(mean, variance, size_covariance, units)
        return Estimate(mean, min(low, mean), max(high, mean))

    def rate(self) -> BoundedRate:
        errors, total = round(self.errors.sum()), round(self.total)
        if not total:
            return NO_RATE
        # Subjects may have similar rates by chance, so the interval is never narrower than the
        # Clopper-Pearson interval over captures.
        low = min(self.estimate.low, 1 - clopper_pearson_high(total - errors, total))
        high = max(self.estimate.high, clopper_pearson_high(errors, total))
        first_subject = np.searchsorted(self.units, 0)
        subjects = int(np.count_nonzero(self.totals[first_subject:]))
        unnamed_units = int(np.count_nonzero(self.totals[:first_subject]))
        return BoundedRate(errors, total, low, high, subjects, unnamed_units, self.effective_units)


def dot(a: Scores, b: Scores) -> float:
    # This avoids BLAS, whose threads cost more than they save here and change the last digits.
    return float(np.einsum("i,i", a, b))


def upper_bound(mean: float, variance: float, size_covariance: float, units: float) -> float:
    """Return the upper bound of a rate's 95% interval.

    It is a quantile of the beta distribution that has the mean and variance of the bootstrap, after
    the subject who always fails has been added.
    """
    if mean > 1 - 1e-12:
        return 1.0
    added = 1 / units
    centre = (mean + added) / (1 + added)
    shift = centre - mean
    squares = (
        variance - 2 * shift * size_covariance + shift**2 * added + (added * (1 - centre)) ** 2
    )
    spread = squares / (1 + added) ** 2 * (units + 1) / (units + 2)
    size = max(centre * (1 - centre) / spread - 1, 1.0)
    return float(betaincinv(centre * size, (1 - centre) * size, 1 - ALPHA / 2))


def clopper_pearson_high(errors: int, total: int) -> float:
    return 1.0 if errors == total else float(betaincinv(errors + 1, total - errors, 1 - ALPHA / 2))


def merged(tallies: list[ErrorCounts]) -> ErrorCounts:
    units, places = np.unique(np.concatenate([t.units for t in tallies]), return_inverse=True)
    errors = np.bincount(places, np.concatenate([t.errors for t in tallies]), units.size)
    totals = np.bincount(places, np.concatenate([t.totals for t in tallies]), units.size)
    return ErrorCounts(units, errors.astype(np.float64), totals.astype(np.float64))


def covariance(a: ErrorCounts, b: ErrorCounts) -> float:
    """Return the covariance of two means, which arises from the units that they share."""
    places = np.searchsorted(b.units, a.units).clip(max=b.units.size - 1)
    shared = b.units[places] == a.units
    return dot(a.influence[shared], b.influence[places[shared]])


def combined_half_width(first: float, second: float, covariance: float) -> float:
    """Return the distance from a sum to its bound, given that distance for each of its terms."""
    return math.sqrt(max(0.0, first**2 + second**2 + 2 * Z**2 * covariance))


def average(a: Estimate, b: Estimate, counts_a: ErrorCounts, counts_b: ErrorCounts) -> Estimate:
    """Return the mean of two rates with its interval, given the counts that each comes from."""
    value = (a.value + b.value) / 2
    # A negative covariance from a few subjects could shrink a side of the interval to nothing.
    together = max(0.0, covariance(counts_a, counts_b))

    def half_width(first: float, second: float, limit: float) -> float:
        # The people whom the sample missed may be at the limit, 0 or 1, in both rates at once.
        unseen = counts_a.unseen_share * abs(limit - a.value)
        unseen += counts_b.unseen_share * abs(limit - b.value)
        return min(max(unseen, combined_half_width(first, second, together)), first + second) / 2

    below, above = half_width(a.below, b.below, 0.0), half_width(a.above, b.above, 1.0)
    return Estimate(value, max(0.0, value - below), min(1.0, value + above))


def numbered(units: Codes) -> tuple[Codes, Codes]:
    """Do what `np.unique` with `return_inverse` does, without a sort if the range is small."""
    if not units.size or np.ptp(units) > 8 * units.size:
        return np.unique(units, return_inverse=True)
    lowest = units.min()
    offsets = np.subtract(units, lowest, dtype=np.intp)
    present = np.bincount(offsets) > 0
    return np.flatnonzero(present) + lowest, (np.cumsum(present) - 1).take(offsets)
