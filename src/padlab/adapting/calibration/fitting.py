"""Fit a new threshold, and optionally a new linear head, to calibration captures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from padlab.adapting.labels import LabelReview, among, with_limited_total
from padlab.adapting.lowering import GuardedThreshold, guarded_threshold
from padlab.data.splitting.folds import best_folds
from padlab.data.weights import capture_weights, with_equal_classes
from padlab.graphs.heads import LinearHead
from padlab.metrics.rates import Mask, Scores
from padlab.metrics.thresholds import OperatingPoint
from padlab.runtime.classifier import Outputs
from padlab.tables.labels import is_bona_fide

_TYPICAL_MOVE = 2.0
"""The prior's standard deviation: how far refitting typically moves a capture's log odds."""
_MOST_DOUBTED_WEIGHT = 0.1
"""The captures whose live label may be wrong together weigh at most a tenth of one capture.

Logistic regression learns mostly from the captures that it gets wrong, so even that moves it.
"""


@dataclass(frozen=True)
class ScoredCaptures:
    """Captures that all got a score, with what the classifier computed for each."""

    table: pl.DataFrame
    regions: Sequence[Sequence[Outputs]]
    """For each row, the classifier's outputs for its regions, the largest first."""

    @property
    def embeddings(self) -> NDArray[np.float32]:
        return np.array([regions[0].embedding for regions in self.regions], np.float32)

    def scores(self, head: LinearHead | None = None) -> Scores:
        own = self.table["score"].to_numpy()
        return np.array([head.score(regions) for regions in self.regions]) if head else own

    def where(self, keep: Mask) -> "ScoredCaptures":
        kept = [self.regions[position] for position in np.flatnonzero(keep).tolist()]
        return ScoredCaptures(self.table.filter(keep), kept)


@dataclass(frozen=True)
class Fitted:
    guarded: GuardedThreshold
    head: LinearHead | None


def fit(
    captures: ScoredCaptures,
    point: OperatingPoint,
    start: LinearHead | None,
    review: LabelReview,
    chosen_on: str = "",
) -> Fitted:
    """Choose a threshold. If `start`, the detector's own head, is given, refit that too."""
    if start is None:
        guarded = guarded_threshold(captures.table, point, chosen_on, review, new_head=False)
        return Fitted(guarded, head=None)
    # A head scores its own training captures too well, so the threshold is set on out-of-fold
    # scores.
    scores = np.empty(captures.table.height)
    for held_out in best_folds(captures.table).held_out():
        head = _guarded_head(start, captures.where(~held_out), review)
        scores[held_out] = captures.where(held_out).scores(head)
    table = captures.table.with_columns(score=scores)
    guarded = guarded_threshold(table, point, chosen_on, review, new_head=True)
    return Fitted(guarded, _guarded_head(start, captures, review))


def _guarded_head(start: LinearHead, captures: ScoredCaptures, review: LabelReview) -> LinearHead:
    """Refit the head. Unless the low live scores are explained, attacks must not gain on average.

    Attacks that score far below the threshold do not resist a rise of all scores, which would let
    in the harder attacks that are not among these captures.
    """
    doubted = captures.table.select(among(review.doubted)).to_series().to_numpy()
    head = refitted_head(start, captures, doubted)
    attacks = captures.embeddings[~is_bona_fide(captures.table)]
    if review.is_measured or not len(attacks):
        return head
    rise = float(np.mean(head.logits(attacks) - start.logits(attacks)))
    return LinearHead(head.weight, head.bias - max(rise, 0))


def refitted_head(start: LinearHead, captures: ScoredCaptures, doubted: Mask) -> LinearHead:
    """Fit a logistic regression that is regularised towards `start` rather than towards zero.

    A few dozen captures of one room cannot replace what the head learnt elsewhere.
    """
    embeddings = captures.embeddings
    bona_fide = is_bona_fide(captures.table)
    centre = embeddings.mean(axis=0, dtype=np.float64)
    spread = math.sqrt(((embeddings - centre) ** 2).sum(axis=1).mean()) or 1.0
    inputs = np.column_stack([(embeddings - centre) / spread, np.ones(len(embeddings))])
    logits, signs = start.logits(embeddings), np.where(bona_fide, 1.0, -1.0)
    weights = with_equal_classes(capture_weights(captures.table), bona_fide)
    weights = with_limited_total(weights, doubted, _MOST_DOUBTED_WEIGHT)

    def loss(change: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        margins = signs * (logits + inputs @ change)
        value = weights @ np.logaddexp(0, -margins) + change @ change / (2 * _TYPICAL_MOVE**2)
        return float(value), change / _TYPICAL_MOVE**2 - (
            weights * signs * expit(-margins)
        ) @ inputs

    change = minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x
    weight = change[:-1] / spread
    return LinearHead(
        (start.weight + weight).astype(np.float32), float(start.bias + change[-1] - weight @ centre)
    )
