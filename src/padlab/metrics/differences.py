"""The difference between two error rates, tested over subjects.

The two sides may share any of their subjects: none for skin tones, all for two detectors.

The p-value is the smaller of two. A t test uses how much the subjects really vary, but can never
be very sure of a small group, however wide the gap. Fisher's exact test can, but assumes that the
subjects vary as much as they could. Each is cautious where the other is not, so together they keep
their level, as benchmarks/audit_coverage.py shows.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, gammaln, ndtri, stdtr, stdtrit

from padlab.metrics.intervals import (
    ALPHA,
    ErrorCounts,
    Estimate,
    Z,
    combined_half_width,
    dot,
    merged,
)
from padlab.metrics.rates import Codes, Scores


@dataclass(frozen=True)
class Difference:
    """The error rate of side a minus that of side b, with its 95% interval and p-value."""

    rate_a: float
    rate_b: float
    low: float
    high: float
    p: float
    largest: float
    """The true difference may be this large in either direction, allowing for unsampled people."""
    standard_error: float
    subjects: int
    fewest_subjects: float
    """The effective number of subjects on the side that has fewer."""
    unnamed_units: int = 0
    """How many of `subjects` are not named people, but rows, videos or folders counted as such."""

    @property
    def value(self) -> float:
        return self.rate_a - self.rate_b


def difference(a: ErrorCounts, b: ErrorCounts) -> Difference:
    units = np.union1d(a.units, b.units)
    (weights_a, influence_a), (weights_b, influence_b) = _on_units(a, units), _on_units(b, units)
    value = a.mean - b.mean
    influence = _leverage_corrected(influence_a, weights_a) - _leverage_corrected(
        influence_b, weights_b
    )
    observed = dot(influence, influence)
    error = math.sqrt(
        max(observed, _variance_if_equal(a, b, weights_a, weights_b, influence_a - influence_b))
    )
    degrees_of_freedom = _degrees_of_freedom(a, b, (weights_a + weights_b) / 2, influence, error)
    low, high = _mover_bounds(a, b, dot(influence_a, influence_b))
    p, size, nearest = 1.0, abs(value), low if value > 0 else -high
    if degrees_of_freedom >= 1:
        critical = float(stdtrit(degrees_of_freedom, 1 - ALPHA / 2))
        half_width = critical * math.sqrt(observed)
        low, high = max(-1.0, min(low, value - half_width)), min(1.0, max(high, value + half_width))
        if size > 1e-12:
            by_t = float(2 * stdtr(degrees_of_freedom, -size / error))
            p = min(by_t, _fisher(a, b, share_subjects=units.size < a.units.size + b.units.size))
            if by_t < ALPHA:
                nearest = max(min(nearest, size - half_width), size - critical * error)
    largest = max(-low, high)
    # The bound nearer to zero follows the test, so the interval and the p-value always agree.
    if p < ALPHA:
        nearest = nearest if nearest > 0 else size * (1 + Z / float(ndtri(p / 2)))
        low, high = (nearest, high) if value > 0 else (low, -nearest)
    else:
        low, high = min(low, 0.0), max(high, 0.0)
    subjects = int(np.count_nonzero(weights_a + weights_b))
    fewest = min(a.effective_units, b.effective_units)
    unnamed_units = int(np.count_nonzero((weights_a + weights_b)[units < 0]))
    return Difference(a.mean, b.mean, low, high, p, largest, error, subjects, fewest, unnamed_units)


def _fisher(a: ErrorCounts, b: ErrorCounts, *, share_subjects: bool) -> float:
    """Return twice the one-sided p-value of Fisher's exact test, with subjects as the trials.

    It assumes the worst, which is that each subject's captures are all right or all wrong. The
    subject with the most captures is one trial, and fractions are rounded against the gap.
    """
    worse, better = (a, b) if a.mean > b.mean else (b, a)
    # A subject who is on both sides could widen the gap on both at once, and so counts half.
    worth = 0.5 if share_subjects else 1.0
    n, m = (int(worth * side.total / side.totals.max() + 1e-9) for side in (worse, better))
    seen = math.floor(worse.mean * n + 1e-9)
    errors = seen + math.ceil(better.mean * m - 1e-9)
    tail = np.arange(seen, min(n, errors) + 1)
    chances = _log_choose(n, tail) + _log_choose(m, errors - tail) - _log_choose(n + m, errors)
    return min(1.0, 2 * float(np.exp(chances).sum()))


def _log_choose(n: int, k: int | Codes) -> Scores:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))


def _on_units(tally: ErrorCounts, units: Codes) -> tuple[Scores, Scores]:
    """Return each unit's share of the captures, and its influence on the mean."""
    places = np.searchsorted(units, tally.units)
    weights, influence = np.zeros((2, units.size))
    weights[places], influence[places] = tally.totals / tally.total, tally.influence
    return weights, influence


def _leverage_corrected(influence: Scores, weights: Scores) -> Scores:
    """Scale up each influence, since a subject pulls the mean its way and so looks closer to it."""
    return influence / np.sqrt(np.maximum(1 - weights, 1e-9))


def _variance_if_equal(
    a: ErrorCounts, b: ErrorCounts, weights_a: Scores, weights_b: Scores, influence: Scores
) -> float:
    """Return the variance of the difference under the null hypothesis of equal rates.

    A small group with no errors has an observed variance of zero, but would have some variance if
    its true rate were the other group's.
    """
    common = np.average([a.mean, b.mean], weights=[a.effective_units, b.effective_units])
    about_common = influence + (a.mean - common) * weights_a - (b.mean - common) * weights_b
    squares = 0.0
    for side in (a, b):
        residuals = (side.errors - common * side.totals) / side.total
        squares += dot(residuals, residuals) * side.effective_units**2
    per_subject = squares / (a.effective_units + b.effective_units)
    unshared = weights_a - weights_b
    return max(dot(about_common, about_common), per_subject * dot(unshared, unshared))


def _degrees_of_freedom(
    a: ErrorCounts, b: ErrorCounts, weights: Scores, influence: Scores, error: float
) -> float:
    """Return Satterthwaite's degrees of freedom, computed from the subjects' weights.

    The number is lowered where a few subjects account for most of the variance that the test uses,
    which is `error` squared. That can be far larger than the variance that was observed.
    """
    sizes = (a.effective_units, b.effective_units)
    if min(sizes) < 1 + 1e-6:
        return 0.0
    apart = sum(1 / n for n in sizes) ** 2 / sum(1 / (n**2 * (n - 1)) for n in sizes)
    degrees_of_freedom = min(apart, 1 / dot(weights, weights) - 1)
    squares = influence**2
    unevenness = float(squares.var()) * squares.size
    if unevenness > 1e-40:
        degrees_of_freedom = min(degrees_of_freedom, 2 * error**4 / unevenness)
    return round(degrees_of_freedom, 9)


def _mover_bounds(a: ErrorCounts, b: ErrorCounts, covariance: float) -> tuple[float, float]:
    """Return bounds on the difference from the two rates' intervals (Zou and Donner's MOVER)."""

    def half_width(
        first: Estimate, unseen_first: float, second: Estimate, unseen_second: float
    ) -> float:
        # Even if the two sides agree on every sampled subject, they may differ on a new one.
        unseen = unseen_first * (1 - first.value) + unseen_second * second.value
        return max(unseen, combined_half_width(first.above, second.below, -covariance))

    above = half_width(a.estimate, a.unseen_share, b.estimate, b.unseen_share)
    below = half_width(b.estimate, b.unseen_share, a.estimate, a.unseen_share)
    return max(-1.0, a.mean - b.mean - below), min(1.0, a.mean - b.mean + above)


def on_common_mix(
    groups: Sequence[Mapping[str, ErrorCounts]],
) -> tuple[list[str], list[ErrorCounts]]:
    """Return the attack types that all groups have, and each group reweighted to one mix of them.

    A type's weight is the harmonic mean of its counts in the groups. For two groups, these are the
    Mantel-Haenszel weights.
    """
    kinds = [kind for kind in groups[0] if all(kind in group for group in groups)]
    if not kinds:
        return [], []
    mix = {kind: 1 / sum(1 / group[kind].total for group in groups) for kind in kinds}

    def scaled(tally: ErrorCounts, total: float) -> ErrorCounts:
        factor = total / tally.total
        return ErrorCounts(tally.units, tally.errors * factor, tally.totals * factor)

    return kinds, [merged([scaled(group[kind], mix[kind]) for kind in kinds]) for group in groups]


def mcnemar(only_a_wrong: Scores, only_b_wrong: Scores) -> float:
    """Return the two-sided p-value of McNemar's test, from each subject's counts of disagreements.

    With one capture for each subject, this is the exact test. Where a subject's errors are
    correlated, the counts are first divided by the design effect.
    """
    a, b, net = float(only_a_wrong.sum()), float(only_b_wrong.sum()), only_a_wrong - only_b_wrong
    if a == b:
        return 1.0
    design_effect = max(1.0, dot(net, net) / (a + b))
    fewer, more = min(a, b) / design_effect, max(a, b) / design_effect
    return min(1.0, float(2 * betainc(more, fewer + 1, 0.5)))
