"""Thresholds for a deployed detector, chosen from scores that may have unequal weights."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from padlab.metrics.curves import Curve
from padlab.metrics.rates import Scores
from padlab.metrics.thresholds import OperatingPoint

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Weighted:
    """Scores in rising order, each with its weight."""

    scores: Scores
    weights: Scores

    @classmethod
    def of(cls, scores: Scores, weights: Scores) -> "Weighted":
        order = np.argsort(scores, kind="stable")
        return cls(scores[order], weights[order])

    def share_below(self, thresholds: Scores) -> Scores:
        sums = np.concatenate([[0.0], np.cumsum(self.weights)])
        return np.asarray(sums[np.searchsorted(self.scores, thresholds)] / sums[-1])


def weighted_threshold(
    bona_fide: Weighted, attacks: Mapping[str, Weighted], point: OperatingPoint
) -> float:
    """Return the threshold for an operating point, from weighted scores.

    With equal weights, the EER and APCER thresholds are those of `choose_threshold`. A BPCER target
    differs: it is met on average over new captures. A new score falls below the k-th lowest of n
    with probability k / (n + 1), so a threshold that gave 5% on 20 captures would give 9.5% on new
    ones.
    """
    if point.kind == "bpcer":
        weights = bona_fide.weights
        one_more = weights @ weights / weights.sum()
        expected = np.cumsum(weights) / (weights.sum() + one_more)
        return float(bona_fide.scores[max(np.sum(expected <= point.target + _ROUNDING), 1) - 1])
    if point.kind == "apcer":
        return max(_apcer_threshold(own, point.target) for own in attacks.values())
    pooled = Weighted.of(
        np.concatenate([own.scores for own in attacks.values()]),
        np.concatenate([own.weights for own in attacks.values()]),
    )
    thresholds = Curve(bona_fide.scores, pooled.scores).thresholds
    gaps = np.abs(1 - pooled.share_below(thresholds) - bona_fide.share_below(thresholds))
    return float(thresholds[gaps <= gaps.min() + _ROUNDING][-1])


def _apcer_threshold(attacks: Weighted, target: float) -> float:
    candidates = np.append(attacks.scores, np.nextafter(attacks.scores[-1], np.inf))
    return float(candidates[1 - attacks.share_below(candidates) <= target + _ROUNDING][0])
