"""A new threshold, and on request a new head, from calibration captures."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from padlab.detector.calibration.captures import Captures, make_folds
from padlab.detector.heads import LinearHead
from padlab.metrics.rates import Scores
from padlab.metrics.thresholds import OperatingPoint, choose_threshold
from padlab.tables.labels import ATTACK

_TYPICAL_MOVE = 2.0
"""How far the refit expects a capture's log odds to move, as a standard deviation."""


@dataclass(frozen=True)
class Fit:
    head: LinearHead | None
    """None where the detector keeps its own."""
    threshold: float


def fit(captures: Captures, point: OperatingPoint, start: LinearHead | None) -> Fit:
    """`start` is the detector's head, if that is to be refitted."""
    if start is None:
        return Fit(None, _threshold(captures, captures.scores(), point))
    # A head flatters the captures that it was fitted on, so the threshold is not set on those.
    scores = np.empty(captures.table.height)
    for held_out in make_folds(captures).held_out():
        head = adapted(start, captures.where(~held_out))
        scores[held_out] = captures.where(held_out).scores(head)
    return Fit(adapted(start, captures), _threshold(captures, scores, point))


def adapted(start: LinearHead, captures: Captures) -> LinearHead:
    """Logistic regression drawn towards `start` rather than zero.

    A few dozen captures of one room cannot replace what the head learnt elsewhere.
    """
    embeddings, bona_fide = captures.embeddings, captures.bona_fide
    centre = embeddings.mean(axis=0, dtype=np.float64)
    spread = math.sqrt(((embeddings - centre) ** 2).sum(axis=1).mean()) or 1.0
    inputs = np.column_stack([(embeddings - centre) / spread, np.ones(len(embeddings))])
    logits, signs = start.logits(embeddings), np.where(bona_fide, 1.0, -1.0)
    weights = len(signs) / 2 / np.where(bona_fide, bona_fide.sum(), (~bona_fide).sum())

    def loss(change: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        margins = signs * (logits + inputs @ change)
        value = weights @ np.logaddexp(0, -margins) + change @ change / (2 * _TYPICAL_MOVE**2)
        return value, change / _TYPICAL_MOVE**2 - (weights * signs * expit(-margins)) @ inputs

    change = minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x
    weight = change[:-1] / spread
    return LinearHead(
        (start.weight + weight).astype(np.float32), float(start.bias + change[-1] - weight @ centre)
    )


def bpcer_threshold(bona_fide: Scores, target: float) -> float:
    """The highest threshold whose expected BPCER on new captures is within the target.

    A new capture falls below the k-th lowest of n with probability k / (n + 1). The threshold that
    only meets the target on the sample is one place higher: 9.5% for a 5% target with 20 captures.
    """
    place = math.floor(target * (bona_fide.size + 1) + 1e-9)
    return float(np.sort(bona_fide)[min(max(place, 1), bona_fide.size) - 1])


def _threshold(captures: Captures, scores: Scores, point: OperatingPoint) -> float:
    bona_fide = captures.bona_fide
    if point.kind == "bpcer":
        return bpcer_threshold(scores[bona_fide], point.target)
    kinds = captures.table["attack_type"].fill_null(ATTACK).to_numpy()
    attacks = {kind: scores[~bona_fide & (kinds == kind)] for kind in set(kinds[~bona_fide])}
    return choose_threshold(scores[bona_fide], attacks, point)
