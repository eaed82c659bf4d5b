"""Rates, thresholds, intervals and comparisons, as pure functions of arrays.

The functions here take plain arrays, lists or series. A higher score means bona fide, and a score
equal to the threshold is accepted. NaN or None is a non-response, which ISO/IEC 30107-3 leaves out
of both APCER and BPCER. Use `padlab.audit` to count non-responses and to get confidence intervals.
"""

import numpy as np
from numpy.typing import ArrayLike

from padlab.metrics.curves import Curve, error_curve
from padlab.metrics.rates import Scores, answered
from padlab.metrics.thresholds import OperatingPoint, choose_threshold
from padlab.support.errors import PadlabError

__all__ = ["apcer", "auc", "bpcer", "eer", "hter", "threshold_at"]


def apcer(attack_scores: ArrayLike, threshold: float) -> float:
    """Compute the attack presentation classification error rate (APCER).

    ISO/IEC 30107-3 defines APCER for each attack type (PAI species) separately. Pass the scores of
    one type, or those of all types for a pooled rate.

    Parameters
    ----------
    attack_scores : array-like of shape (n_attacks,)
        The scores of the attack presentations. Higher means bona fide, and NaN is left out.
    threshold : float
        A presentation is accepted if its score is at least this.

    Returns
    -------
    float
        The share of the attacks that are accepted, from 0 to 1.

    Examples
    --------
    >>> import padlab
    >>> padlab.metrics.apcer([0.1, 0.2, 0.3, 0.6], threshold=0.5)
    0.25
    """
    return float((_scores(attack_scores, "attack_scores") >= _finite(threshold)).mean())


def bpcer(bona_fide_scores: ArrayLike, threshold: float) -> float:
    """Compute the bona fide presentation classification error rate (BPCER).

    Parameters
    ----------
    bona_fide_scores : array-like of shape (n_bona_fide,)
        The scores of the bona fide presentations. Higher means bona fide, and NaN is left out.
    threshold : float
        A presentation is accepted if its score is at least this.

    Returns
    -------
    float
        The share of the bona fide presentations that are rejected, from 0 to 1.

    Examples
    --------
    >>> import padlab
    >>> padlab.metrics.bpcer([0.9, 0.8, 0.7, 0.4], threshold=0.5)
    0.25
    """
    return float((_scores(bona_fide_scores, "bona_fide_scores") < _finite(threshold)).mean())


def hter(bona_fide_scores: ArrayLike, attack_scores: ArrayLike, threshold: float) -> float:
    """Compute the half total error rate (HTER) at a threshold.

    Parameters
    ----------
    bona_fide_scores : array-like of shape (n_bona_fide,)
        The scores of the bona fide presentations. Higher means bona fide, and NaN is left out.
    attack_scores : array-like of shape (n_attacks,)
        The scores of the attack presentations. Higher means bona fide, and NaN is left out.
    threshold : float
        A presentation is accepted if its score is at least this.

    Returns
    -------
    float
        The mean of APCER and BPCER, with all the attacks pooled.

    Examples
    --------
    >>> import padlab
    >>> bona_fide, attacks = [0.9, 0.8, 0.7, 0.4], [0.1, 0.2, 0.3, 0.6]
    >>> padlab.metrics.hter(bona_fide, attacks, threshold=0.65)
    0.125
    """
    return (apcer(attack_scores, threshold) + bpcer(bona_fide_scores, threshold)) / 2


def eer(bona_fide_scores: ArrayLike, attack_scores: ArrayLike) -> float:
    """Compute the equal error rate (EER).

    Parameters
    ----------
    bona_fide_scores : array-like of shape (n_bona_fide,)
        The scores of the bona fide presentations. Higher means bona fide, and NaN is left out.
    attack_scores : array-like of shape (n_attacks,)
        The scores of the attack presentations. Higher means bona fide, and NaN is left out.

    Returns
    -------
    float
        The mean of APCER and BPCER, at the threshold where the two are closest.

    Examples
    --------
    >>> import padlab
    >>> bona_fide, attacks = [0.9, 0.8, 0.7, 0.4], [0.1, 0.2, 0.3, 0.6]
    >>> padlab.metrics.eer(bona_fide, attacks)
    0.25
    """
    return _curve(bona_fide_scores, attack_scores).eer


def auc(bona_fide_scores: ArrayLike, attack_scores: ArrayLike) -> float:
    """Compute the area under the ROC curve (AUC).

    Parameters
    ----------
    bona_fide_scores : array-like of shape (n_bona_fide,)
        The scores of the bona fide presentations. Higher means bona fide, and NaN is left out.
    attack_scores : array-like of shape (n_attacks,)
        The scores of the attack presentations. Higher means bona fide, and NaN is left out.

    Returns
    -------
    float
        The probability that a random bona fide presentation scores higher than a random attack. A
        tie counts as half. 1 is perfect, and 0.5 is chance.

    Examples
    --------
    >>> import padlab
    >>> bona_fide, attacks = [0.9, 0.8, 0.7, 0.4], [0.1, 0.2, 0.3, 0.6]
    >>> padlab.metrics.auc(bona_fide, attacks)
    0.9375
    """
    return _curve(bona_fide_scores, attack_scores).auc


def threshold_at(
    bona_fide_scores: ArrayLike, attack_scores: ArrayLike, operating_point: str = "eer"
) -> float:
    """Choose the threshold for an operating point, as `padlab.audit` does from dev scores.

    Choose it on dev scores, and measure the error rates on other scores. The attacks are pooled
    here, whereas an audit holds each attack type to an APCER target.

    Parameters
    ----------
    bona_fide_scores : array-like of shape (n_bona_fide,)
        The scores of the bona fide presentations. Higher means bona fide, and NaN is left out.
    attack_scores : array-like of shape (n_attacks,)
        The scores of the attack presentations. Higher means bona fide, and NaN is left out.
    operating_point : str, default="eer"
        "eer" for equal error rates, or a target for one rate, such as "apcer=0.05" or "bpcer=1%".

    Returns
    -------
    float
        The threshold. A score that is at least this is accepted.

    Examples
    --------
    >>> import padlab
    >>> bona_fide, attacks = [0.9, 0.8, 0.7, 0.4], [0.1, 0.2, 0.3, 0.6]
    >>> padlab.metrics.threshold_at(bona_fide, attacks)
    0.5
    >>> padlab.metrics.threshold_at(bona_fide, attacks, "bpcer=0.25")
    0.7
    """
    curve, point = _curve(bona_fide_scores, attack_scores), OperatingPoint.parse(operating_point)
    return choose_threshold(curve.bona_fide, {"attack": curve.attacks}, point)


def _curve(bona_fide: ArrayLike, attacks: ArrayLike) -> Curve:
    return error_curve(_scores(bona_fide, "bona_fide_scores"), _scores(attacks, "attack_scores"))


def _scores(given: ArrayLike, name: str) -> Scores:
    scores = np.atleast_1d(np.asarray(given, np.float64).squeeze())
    if scores.ndim > 1 or np.isinf(scores).any() or not answered(scores).size:
        raise PadlabError(
            f"{name} must be a one-dimensional array with one score for each capture. It needs at "
            "least one score that is not NaN, and none may be infinite."
        )
    return answered(scores)


def _finite(threshold: float) -> float:
    if np.ndim(threshold) or not np.isfinite(threshold):
        raise PadlabError(f"threshold must be one finite number; got {threshold!r}.", "bad_option")
    return threshold
