"""Choosing an adapted detector's threshold, with a limit on how far live captures may lower it.

`run` and `calibrate` both choose it here.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit, logit

from padlab.adapting.labels import FEWEST_OF_A_CLASS, LabelReview, about_files, among, baseline_of
from padlab.metrics.thresholds import OperatingPoint, loosest_threshold
from padlab.report.wording import name_in_words
from padlab.runtime.spec import FIXED, Threshold
from padlab.scoring.thresholds import threshold_from_scores
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.labels import BONA_FIDE

_MOST_APCER_RISE = 0.05
_ENOUGH_SCORES = 20
"""With fewer stored attack scores than this, a rise in APCER of that size could not show."""
_MOST_FALL, _MOST_FALL_WITH_SCORES = 4, 20
"""The threshold's odds may be divided by at most this, without and with enough stored scores.

Stored attack scores come from other cameras, so they loosen the limit but never remove it. They
loosen it only if the low scores cannot be due to a few wrong labels.
"""
_ADD_ATTACKS = (
    f"add at least {FEWEST_OF_A_CLASS} attacks from this camera, so that APCER is measured as well "
    "as BPCER"
)


@dataclass(frozen=True)
class GuardedThreshold:
    threshold: Threshold
    held_back: Sequence[str] = ()
    """A warning, if the threshold was kept above what the operating point needs."""
    refusal: str | None = None
    """The reason not to write the detector at all, if no allowed threshold suits the camera."""

    def required(self) -> Threshold:
        if self.refusal:
            raise PadlabError(self.refusal, "unsafe_threshold")
        return self.threshold


def guarded_threshold(
    scores: pl.DataFrame,
    point: OperatingPoint,
    chosen_on: str,
    review: LabelReview,
    *,
    new_head: bool,
    per_group: bool = False,
) -> GuardedThreshold:
    """Choose the threshold for an operating point, unless that would lower it too far.

    Live captures that score below the limit do not pull the threshold down to it. It then falls
    only as far as the other live captures need, which is often not at all.
    """
    start, scores = review.start, scores.drop_nulls("score").filter(~among(review.left_out))
    wanted = threshold_from_scores(scores, point, chosen_on, per_group=per_group)
    if not new_head and review.attacks < FEWEST_OF_A_CLASS:
        wanted = wanted.model_copy(update={"attack_scores": start.attack_scores})
    # An APCER target is set on the attacks alone, so no live label can move it.
    if review.is_measured or point.kind == "apcer":
        return GuardedThreshold(wanted)

    limit, live = _lowest_allowed(review, new_head), scores.filter(label=BONA_FIDE).sort("score")
    held = min([start.value, *live.filter(pl.col("score") >= limit)["score"].head(1)])
    value, *by_group = (t if t >= limit else held for t in _values(wanted))
    changes = {"value": value, "by_group": dict(zip(wanted.by_group, by_group, strict=True))}
    threshold = wanted.model_copy(update=changes | {"baseline": baseline_of(start)})
    lowest = min(_values(wanted))
    lost = live.filter(pl.col("score").is_between(lowest, limit, closed="left"))
    if lost.is_empty():
        return GuardedThreshold(threshold)

    origin = f"{wanted.chosen_on}, but kept above the {lowest:.4g} that {point} needs"
    threshold = threshold.model_copy(update={"operating_point": FIXED, "chosen_on": origin})
    if review.camera_is_cause:
        refusal = (
            f"These captures would lower the threshold from {baseline_of(start):.4g} to "
            f"{lowest:.4g}. Below {limit:.4g}, many more attacks are likely to pass, so nothing "
            f"was written. {review.low:,} of the {review.live:,} live captures score below "
            f"{baseline_of(start):.4g}, so the cause is this camera or its setting, not a few bad "
            f"captures. Check that they really are live, and keep them. Then {_ADD_ATTACKS}."
        )
        return GuardedThreshold(threshold, refusal=refusal)
    steps = [
        *([f"pass {option('labels_checked', True)}"] if not review.checked else []),
        *([_ADD_ATTACKS] if review.attacks < FEWEST_OF_A_CLASS else []),
    ]
    warnings = about_files(
        live.filter(pl.col("score") < limit),
        f"would lower the threshold to {lowest:.4g}, where many more attacks are likely to pass. "
        f"It is kept at {held:.4g} instead, which rejects them and misses the target {point}",
        "threshold_held",
        "Look at them, and remove any that are spoilt or mislabelled. If they are live and typical "
        f"of this camera, {' and '.join(steps)}.",
    )
    return GuardedThreshold(threshold, warnings)


def _values(threshold: Threshold) -> list[float]:
    return [threshold.value, *threshold.by_group.values()]


def _lowest_allowed(review: LabelReview, new_head: bool) -> float:
    start, explained = review.start, review.checked or review.camera_is_cause
    if new_head and not review.checked:
        # The head has already moved towards the low captures, and a fall would add to that.
        return start.value
    baseline = baseline_of(start)
    known = [np.sort(scores) for scores in start.attack_scores.values() if scores]
    has_enough = sum(map(len, known)) >= _ENOUGH_SCORES
    most = _MOST_FALL_WITH_SCORES if has_enough and explained else _MOST_FALL
    allowed = [(scores, np.mean(scores >= baseline) + _MOST_APCER_RISE) for scores in known]
    limits = [loosest_threshold(scores, apcer) for scores, apcer in allowed if apcer < 1]
    return min(start.value, max([baseline / (baseline + most * (1 - baseline)), *limits]))


def known_attacks_text(start: Threshold, value: float, shift: float = 0.0) -> str | None:
    """Say how many of the starting detector's stored attack scores pass, before and after.

    `value` is the new threshold, and `shift` is added to the attacks' log odds. The result is None
    if no scores are stored.
    """
    changes = [
        f"{np.mean(np.array(scores) >= start.value):.0%} to "
        f"{np.mean(expit(logit(scores) + shift) >= value):.0%} ({name_in_words(kind)})"
        for kind, scores in start.attack_scores.items()
        if scores
    ]
    if not changes:
        return None
    return (
        "Of the known attacks, whose scores the starting detector stores, the share that is "
        f"accepted goes from {', and from '.join(changes)}. Those attacks may come from other "
        "cameras, so rely on the change more than on the shares."
    )
