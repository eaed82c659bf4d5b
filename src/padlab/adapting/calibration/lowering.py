"""How far a threshold may fall when the new camera has shown no attacks."""

import numpy as np

from padlab.runtime.spec import Threshold

_MOST_APCER_RISE = 0.05
_ENOUGH_SCORES = 20
"""With fewer, a rise of that size could not show."""
_MOST_FALL, _MOST_FALL_WITH_SCORES = 4, 20
"""Factors on the odds. Stored scores are of other cameras, so even they do not lift the limit."""


def baseline_of(threshold: Threshold) -> float:
    """Falls are measured from here, so that several small ones cannot add up."""
    return threshold.value if threshold.baseline is None else threshold.baseline


def evidence_against(old: Threshold, new: float) -> str | None:
    """A sentence on why the new value would let many more attacks through, if it would."""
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
        return f"Below {lowest:.4g}, many more attacks must be expected to pass."
    return None
