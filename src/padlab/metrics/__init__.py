"""Rates, thresholds, intervals and comparisons, as pure functions of arrays.

The functions here take plain arrays, lists or series. A higher score means bona fide, and a score
at the threshold is accepted. NaN or None is a non-response, which by ISO/IEC 30107-3 is in neither
APCER nor BPCER: `padlab.audit` counts those, and gives intervals.
"""

import numpy as np
from numpy.typing import ArrayLike

from padlab.metrics.curves import Curve, error_curve
from padlab.metrics.rates import Scores, answered
from padlab.metrics.thresholds import OperatingPoint, choose_threshold
from padlab.support.errors import PadlabError

__all__ = ["apcer", "auc", "bpcer", "eer", "hter", "threshold_at"]


def apcer(attack_scores: ArrayLike, threshold: float) -> float:
    """The share of attacks that are accepted."""
    return float((_scores(attack_scores, "attack_scores") >= _finite(threshold)).mean())


def bpcer(bona_fide_scores: ArrayLike, threshold: float) -> float:
    """The share of bona fide captures that are rejected."""
    return float((_scores(bona_fide_scores, "bona_fide_scores") < _finite(threshold)).mean())


def hter(bona_fide_scores: ArrayLike, attack_scores: ArrayLike, threshold: float) -> float:
    """The half total error rate: the mean of APCER and BPCER."""
    return (apcer(attack_scores, threshold) + bpcer(bona_fide_scores, threshold)) / 2


def eer(bona_fide_scores: ArrayLike, attack_scores: ArrayLike) -> float:
    """The equal error rate: the HTER where APCER and BPCER are closest."""
    return _curve(bona_fide_scores, attack_scores).eer


def auc(bona_fide_scores: ArrayLike, attack_scores: ArrayLike) -> float:
    """The area under the ROC curve."""
    return _curve(bona_fide_scores, attack_scores).auc


def threshold_at(
    bona_fide_scores: ArrayLike, attack_scores: ArrayLike, operating_point: str = "eer"
) -> float:
    """The threshold that an audit takes from these dev scores, such as for `apcer=0.05`."""
    curve, point = _curve(bona_fide_scores, attack_scores), OperatingPoint.parse(operating_point)
    return choose_threshold(curve.bona_fide, {"attack": curve.attacks}, point)


def _curve(bona_fide: ArrayLike, attacks: ArrayLike) -> Curve:
    return error_curve(_scores(bona_fide, "bona_fide_scores"), _scores(attacks, "attack_scores"))


def _scores(given: ArrayLike, name: str) -> Scores:
    scores = np.atleast_1d(np.asarray(given, np.float64).squeeze())
    if scores.ndim > 1 or np.isinf(scores).any() or not answered(scores).size:
        raise PadlabError(f"{name} must be one finite score for each capture, and at least one.")
    return answered(scores)


def _finite(threshold: float) -> float:
    if np.ndim(threshold) or not np.isfinite(threshold):
        raise PadlabError("threshold must be one finite number.")
    return threshold
