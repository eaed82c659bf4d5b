"""APCER and BPCER as functions of the threshold."""

import bisect
import math
from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property

from padlab.metrics.rates import Scores, answered


@dataclass(frozen=True)
class Curve:
    """APCER and BPCER at every threshold that gives different decisions.

    The thresholds rise: one accepts every score, one lies between each two neighbouring scores, and
    one rejects every score. The arrays are built on first use. The EER does not need them, since it
    is found by binary search.
    """

    bona_fide: Scores
    """Sorted scores with no NaN, like `attacks`."""
    attacks: Scores

    @cached_property
    def thresholds(self) -> Scores:
        values = np.unique(np.concatenate([self.bona_fide, self.attacks]))
        between = _between(values[:-1], values[1:])
        return np.concatenate([values[:1], between, np.nextafter(values[-1:], np.inf)])

    @cached_property
    def apcer(self) -> Scores:
        return 1 - np.searchsorted(self.attacks, self.thresholds) / self.attacks.size

    @cached_property
    def bpcer(self) -> Scores:
        return np.searchsorted(self.bona_fide, self.thresholds) / self.bona_fide.size

    def rates_at(self, threshold: float) -> tuple[float, float]:
        """Return APCER and BPCER at the threshold."""
        return (
            1 - int(self.attacks.searchsorted(threshold)) / self.attacks.size,
            int(self.bona_fide.searchsorted(threshold)) / self.bona_fide.size,
        )

    def crossing(self, lead: float = 0.0) -> tuple[float, float]:
        """Return the two neighbouring thresholds between which BPCER reaches APCER plus `lead`."""

        def has_caught_up(score: float) -> bool:
            apcer, bpcer = self.rates_at(math.nextafter(score, math.inf))
            return bpcer >= apcer + lead

        classes = (self.bona_fide, self.attacks)
        firsts = [(s, bisect.bisect_left(s, True, key=has_caught_up)) for s in classes]
        highest = max(scores[-1] for scores in classes)
        score = min((s[first] for s, first in firsts if first < s.size), default=highest)
        lower = [s[n - 1] for s in classes if (n := s.searchsorted(score)) > 0]
        higher = [s[n] for s in classes if (n := s.searchsorted(score, "right")) < s.size]
        return (
            float(_between(max(lower), score) if lower else score),
            float(_between(score, min(higher)) if higher else math.nextafter(score, math.inf)),
        )

    @cached_property
    def equal_error_threshold(self) -> float:
        """Return the threshold where APCER and BPCER are closest. A tie goes to the higher one."""
        lower, higher = self.crossing()
        gaps = [abs(apcer - bpcer) for apcer, bpcer in map(self.rates_at, (lower, higher))]
        return lower if gaps[0] < gaps[1] - 1e-12 else higher

    @property
    def eer(self) -> float:
        return sum(self.rates_at(self.equal_error_threshold)) / 2

    @property
    def auc(self) -> float:
        return float(share_below(self.bona_fide, self.attacks).mean())


def error_curve(bona_fide: Scores, attacks: Scores) -> Curve:
    return Curve(np.sort(answered(bona_fide)), np.sort(answered(attacks)))


def share_below(scores: Scores, sorted_others: Scores) -> Scores:
    """Return, for each score, the share of `sorted_others` below it. A tie counts as half."""
    below = np.searchsorted(sorted_others, scores)
    tied = np.flatnonzero(sorted_others.take(below, mode="clip") == scores)
    shares = below / sorted_others.size
    at_most = np.searchsorted(sorted_others, scores[tied], side="right")
    shares[tied] = (below[tied] + at_most) / (2 * sorted_others.size)
    return shares


def _between(lower: Scores, higher: Scores) -> Scores:
    # The midpoint of two adjacent floats can round down onto the lower one.
    return np.asarray(np.maximum(lower / 2 + higher / 2, np.nextafter(lower, np.inf)))
