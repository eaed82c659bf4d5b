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
    """One error rate where the other is held to a target on the same captures."""

    rate: BoundedRate
    """Its interval allows for the threshold being uncertain too."""
    supported: bool
    """False where even no errors at all would not show that the target is met."""

    def to_dict(self) -> dict[str, Any]:
        return self.rate.to_dict() | {"supported": self.supported}


def equal_error_rate(curve: Curve, bona_fide: Trials, attacks: Trials) -> Estimate:
    """Each bound is where the two rates' own bounds cross."""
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
    """From each capture's share of wrongly ordered pairs (DeLong), summed by subject."""
    live = bona_fide.summed(1 - share_below(bona_fide.scores, attacks.scores))
    fake = attacks.summed(share_below(attacks.scores, bona_fide.scores))
    # A negative covariance from a few subjects could shrink a side of the interval to nothing.
    together, auc = max(0.0, covariance(live, fake)), 1 - live.mean
    below = combined_half_width(live.estimate.above, fake.estimate.above, together)
    above = combined_half_width(live.estimate.below, fake.estimate.below, together)
    return Estimate(auc, max(0.0, auc - below), min(1.0, auc + above))


def bpcer_at_apcer(bona_fide: Trials, types: Sequence[Trials], target: float) -> AtTarget:
    """At the loosest threshold that holds every one of the attack types within the target."""
    thresholds, supported = [], True
    for attacks in types:
        held = attacks.accepted_at(loosest_threshold(attacks.scores, target))
        thresholds.append([loosest_threshold(attacks.scores, t) for t in _targets(held, target)])
        supported &= held.unseen_share <= target
    return _at_target(_across(bona_fide.rejected_at, *np.max(thresholds, axis=0)), supported)


def apcer_at_bpcer(bona_fide: Trials, types: Sequence[Trials], target: float) -> AtTarget:
    """The worst of the attack types, at the strictest threshold with BPCER within the target."""
    held = bona_fide.rejected_at(strictest_threshold(bona_fide.scores, target))
    thresholds = [strictest_threshold(bona_fide.scores, t) for t in _targets(held, target)]
    rates = [_across(attacks.accepted_at, *thresholds) for attacks in types]
    return _at_target(worst_of(rates), held.unseen_share <= target)


def _at_target(rate: BoundedRate, supported: bool) -> AtTarget:
    # The threshold that truly meets an unsupported target may lie beyond every score seen.
    return AtTarget(rate if supported else replace(rate, high=1.0), supported)


def worst_of(rates: Sequence[BoundedRate]) -> BoundedRate:
    """The highest rate. Its interval allows that another type may really be the worst."""
    worst = max(rates, key=lambda rate: (rate.rate, rate.high))
    return replace(worst, low=max(r.low for r in rates), high=max(r.high for r in rates))


def _targets(held: ErrorCounts, target: float) -> tuple[float, float, float]:
    """The target, and the sample rates that could go with a true rate at the target."""
    return target, target + held.estimate.below, target - held.estimate.above


def _across(
    errors_at: Callable[[float], ErrorCounts], chosen: float, kindest: float, harshest: float
) -> BoundedRate:
    rate = errors_at(chosen).rate()
    value = rate.errors / rate.total
    below = math.hypot(value - rate.low, value - errors_at(kindest).mean)
    above = math.hypot(rate.high - value, errors_at(harshest).mean - value)
    return replace(rate, low=max(0.0, value - below), high=min(1.0, value + above))
