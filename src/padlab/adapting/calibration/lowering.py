"""Limit how far a threshold may be lowered when a new camera has too few attack captures."""

import numpy as np

from padlab.runtime.spec import Threshold

_MOST_APCER_RISE = 0.05
_ENOUGH_SCORES = 20
"""With fewer stored attack scores than this, a rise in APCER of that size could not show."""
_MOST_FALL, _MOST_FALL_WITH_SCORES = 4, 20
"""The threshold's odds may be divided by at most this, without and with enough stored scores.

Stored attack scores come from other cameras, so they loosen the limit but never remove it.
"""


def baseline_of(threshold: Threshold) -> float:
    """Return the value that a fall is measured from, so that small falls cannot add up."""
    return threshold.value if threshold.baseline is None else threshold.baseline


def evidence_against(old: Threshold, new: float) -> str | None:
    """Say why `new` would let many more attacks pass, or return None if it may be used."""
    baseline = baseline_of(old)
    if new >= baseline:
        return None
    accepted = {
        kind: [np.mean(np.array(scores) >= threshold) for threshold in (baseline, new)]
        for kind, scores in old.attack_scores.items()
        if scores
    }
    for kind, (before, after) in sorted(accepted.items(), key=lambda item: -np.ptp(item[1])):
        if after - before > _MOST_APCER_RISE + 1e-9:
            return (
                f"Of the '{kind}' captures that the detector's threshold was chosen on, "
                f"{after:.0%} would pass, up from {before:.0%}."
            )
    scored = sum(map(len, old.attack_scores.values()))
    most = _MOST_FALL_WITH_SCORES if scored >= _ENOUGH_SCORES else _MOST_FALL
    lowest = baseline / (baseline + most * (1 - baseline))
    if new < lowest:
        return (
            f"Below {lowest:.4g}, many more attacks are likely to pass, and there are too few "
            "attacks here to measure that."
        )
    return None
