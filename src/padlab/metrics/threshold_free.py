"""Figures read off the error curve, with intervals over subjects."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from padlab.metrics.curves import Curve, share_below
from padlab.metrics.intervals import (
    BoundedRate,
    ErrorCounts,
    Estimate,
    combined_half_width,
    covariance,
)
from padlab.metrics.thresholds import loosest_threshold, strictest_threshold
from padlab.metrics.trials import Trials


@dataclass(frozen=True)
class AtTarget:
    """One error rate, at the threshold that holds the other to a target on the same captures."""

    rate: BoundedRate
    """The interval includes the uncertainty of the threshold."""
    supported: bool
    """Whether the sample is large enough to show the target if it had no errors."""

    def to_dict(self) -> dict[str, Any]:
        return self.rate.to_dict() | {"supported": self.supported}


def equal_error_rate(curve: Curve, bona_fide: Trials, attacks: Trials) -> Estimate:
    """Return the EER with its interval. Each bound is where the bounds of the two rates cross."""
    threshold, eer = curve.equal_error_threshold, curve.eer
    apcer, bpcer = curve.rates_at(threshold)
    fake, live = attacks.accepted_at(threshold).rate(), bona_fide.rejected_at(threshold).rate()

    def shifted(on_apcer: float, on_bpcer: float) -> list[tuple[float, float]]:
        rates = map(curve.rates_at, curve.crossing(on_apcer - on_bpcer))
        return [(a + on_apcer, b + on_bpcer) for a, b in rates]

    low = max(map(min, shifted(fake.low - apcer, live.low - bpcer)))
    high = min(map(max, shifted(fake.high - apcer, live.high - bpcer)))
    return Estimate(eer, max(0.0, min(low, eer)), min(1.0, max(high, eer)))


def area_under_curve(bona_fide: Trials, attacks: Trials) -> Estimate:
    """Return the AUC with its interval, by DeLong's method with the subject as the unit.

    Each capture's share of wrongly ordered pairs is summed over its subject.
    """
    live = bona_fide.summed(1 - share_below(bona_fide.scores, attacks.scores))
    fake = attacks.summed(share_below(attacks.scores, bona_fide.scores))
    # A negative covariance from a few subjects could shrink a side of the interval to nothing.
    together, auc = max(0.0, covariance(live, fake)), 1 - live.mean
    below = combined_half_width(live.estimate.above, fake.estimate.above, together)
    above = combined_half_width(live.estimate.below, fake.estimate.below, together)
    return Estimate(auc, max(0.0, auc - below), min(1.0, auc + above))


def bpcer_at_apcer(bona_fide: Trials, types: Sequence[Trials], target: float) -> AtTarget:
    """Return BPCER at the lowest threshold that keeps every attack type within the target."""
    thresholds, supported = [], True
    for attacks in types:
        held = attacks.accepted_at(loosest_threshold(attacks.scores, target))
        thresholds.append([loosest_threshold(attacks.scores, t) for t in _targets(held, target)])
        supported &= held.unseen_share <= target
    return _at_target(_widened_rate(bona_fide.rejected_at, *np.max(thresholds, axis=0)), supported)


def apcer_at_bpcer(bona_fide: Trials, types: Sequence[Trials], target: float) -> AtTarget:
    """Return the worst attack type's APCER at the highest threshold with BPCER within target."""
    held = bona_fide.rejected_at(strictest_threshold(bona_fide.scores, target))
    thresholds = [strictest_threshold(bona_fide.scores, t) for t in _targets(held, target)]
    rates = [_widened_rate(attacks.accepted_at, *thresholds) for attacks in types]
    return _at_target(worst_of(rates), held.unseen_share <= target)


def _at_target(rate: BoundedRate, supported: bool) -> AtTarget:
    # The threshold that truly meets an unsupported target may lie beyond every score seen.
    return AtTarget(rate if supported else replace(rate, high=1.0), supported)


def worst_of(rates: Sequence[BoundedRate]) -> BoundedRate:
    """Return the highest rate, with an interval that allows for another being the true worst."""
    worst = max(rates, key=lambda rate: (rate.rate, rate.high))
    return replace(worst, low=max(r.low for r in rates), high=max(r.high for r in rates))


def _targets(held: ErrorCounts, target: float) -> tuple[float, float, float]:
    """Return the target, and the highest and lowest observed rates consistent with it."""
    return target, target + held.estimate.below, target - held.estimate.above


def _widened_rate(
    errors_at: Callable[[float], ErrorCounts], chosen: float, best_case: float, worst_case: float
) -> BoundedRate:
    """Return the rate at `chosen`, with its interval widened for the threshold's uncertainty."""
    rate = errors_at(chosen).rate()
    value = rate.errors / rate.total
    below = math.hypot(value - rate.low, value - errors_at(best_case).mean)
    above = math.hypot(rate.high - value, errors_at(worst_case).mean - value)
    return replace(rate, low=max(0.0, value - below), high=min(1.0, value + above))
