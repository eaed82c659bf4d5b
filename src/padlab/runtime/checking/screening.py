"""Applying a detector's capture checks. Each function gives the check that fails, if one does."""

from collections.abc import Collection, Sequence

import numpy as np

from padlab.runtime.checking import measures
from padlab.runtime.checking.checks import CHECKS, Check, checks_named
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.checking.shot import Shot
from padlab.runtime.classifier import Outputs
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.primitives import Number
from padlab.support.errors import Code


def before_scoring(codes: Collection[Code], shots: Sequence[Shot]) -> Check | None:
    return next(
        (check for shot in shots for check in checks_named(codes) if check.fails(shot)), None
    )


def causes_of_nothing_found(codes: Collection[Code], whole: Shot) -> list[tuple[Check, Number]]:
    """Where the finder found nothing, a covered lens or bad light is the cause to mend."""
    limits, picture = whole.limits, whole.picture
    spread = measures.colour_range(picture)
    is_flat, has_shapes = spread <= limits.flat_range, spread > limits.flat_range
    clipped = measures.clipped(picture, limits.clipped_level)
    causes = {
        "too_dark": has_shapes & (whole.highlights < limits.dark_picture),
        "too_bright": has_shapes & (clipped > limits.clipped_picture),
        "blank": is_flat | (measures.coarse_detail(whole.image) < limits.covered_lens_detail),
    }
    return [(check, causes[check.code]) for check in checks_named(codes) if check.code in causes]


def with_nothing_found(codes: Collection[Code], whole: Shot) -> Check | None:
    return next((check for check, holds in causes_of_nothing_found(codes, whole) if holds), None)


def after_scoring(
    codes: Collection[Code], outputs: Sequence[Outputs], limits: CheckLimits
) -> Check | None:
    covered = any(output.covered > limits.covered for output in outputs)
    return CHECKS["face_covered"] if covered and "face_covered" in codes else None


def instead_of_attack(
    codes: Collection[Code], rejected: Sequence[tuple[Shot, float]], floor: float | None
) -> Check | None:
    """A check that may explain the low scores of these regions. Each must have one of its own.

    A poor live capture can score low before it is poor enough to fail a check. It then gets
    advice instead of being called an attack. It is never accepted.
    """
    found = None
    for shot, score in rejected:
        if floor is None or score < floor:
            return None
        own = next((check for check in checks_named(codes) if check.nearly_fails(shot)), None)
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
