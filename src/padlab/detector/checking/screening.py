"""Applying a detector's capture checks. Each function gives the check that fails, if one does."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from padlab.detector.checking import measures
from padlab.detector.checking.checks import CHECKS, Check
from padlab.detector.checking.limits import CheckLimits
from padlab.detector.checking.shot import Shot
from padlab.detector.classifier import Outputs
from padlab.errors import Code
from padlab.imaging.decode import Pixels


def _among(codes: Collection[Code]) -> Iterator[Check]:
    return (check for code, check in CHECKS.items() if code in codes)


def before_scoring(codes: Collection[Code], shots: Sequence[Shot]) -> Check | None:
    return next((check for shot in shots for check in _among(codes) if check.fails(shot)), None)


def with_nothing_found(codes: Collection[Code], whole: Shot) -> Check | None:
    """Where the finder found nothing, a covered lens or bad light is the cause to mend."""
    limits, picture = whole.limits, whole.picture
    is_flat = measures.colour_range(picture) <= limits.flat_range
    causes: dict[Code, bool] = {
        "too_dark": not is_flat and whole.highlights < limits.dark_picture,
        "too_bright": not is_flat
        and measures.clipped(picture, limits.clipped_level) > limits.clipped_picture,
        "blank": is_flat or measures.coarse_detail(whole.image) < limits.covered_lens_detail,
    }
    return next((check for check in _among(codes) if causes.get(check.code)), None)


def after_scoring(
    codes: Collection[Code], outputs: Sequence[Outputs], limits: CheckLimits
) -> Check | None:
    covered = any(output.covered > limits.covered for output in outputs)
    return CHECKS["face_covered"] if covered and "face_covered" in codes else None


def instead_of_attack(
    codes: Collection[Code], rejected: Sequence[tuple[Shot, float]]
) -> Check | None:
    """A check that may explain the low scores of these regions. Each must have one of its own.

    The classifier turns on a poor capture before a check fails. Such a capture then gets advice
    in place of an accusation. It is never accepted.
    """
    found = None
    for shot, score in rejected:
        if shot.limits.clear_attack is None or score < shot.limits.clear_attack:
            return None
        own = next((check for check in _among(codes) if check.nearly_fails(shot)), None)
        if own is None:
            return None
        found = found or own
    return found


def of_clip(
    codes: Collection[Code], outlines: Sequence[Pixels], limits: CheckLimits
) -> Check | None:
    """`outlines` are those of the clip's sampled frames."""
    if "still_picture" not in codes or len(outlines) < 2:
        return None
    return CHECKS["still_picture"] if np.ptp(outlines, axis=0).max() <= limits.still_range else None
