"""Applying a detector's capture checks at each stage of judging."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

import numpy as np

from padlab.runtime.checking import measures
from padlab.runtime.checking.checks import CHECKS, Check, checks_named
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.checking.shot import Shot
from padlab.runtime.classifier import Outputs
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.primitives import Number, both
from padlab.support.errors import Code


def before_scoring(codes: Collection[Code], shots: Sequence[Shot]) -> Check | None:
    """Return the first check that any of the regions fails, or None."""
    return next(
        (check for shot in shots for check in checks_named(codes) if check.fails(shot)), None
    )


def causes_of_nothing_found(codes: Collection[Code], whole: Shot) -> list[tuple[Check, Number]]:
    """Return each check that could explain why the finder found nothing, and whether it does.

    A covered lens, bad light or a camera on its side is the cause that the person can fix.
    """
    limits, picture = whole.limits, whole.picture
    spread = measures.colour_range(picture)
    is_flat, has_shapes = spread <= limits.flat_range, spread > limits.flat_range
    clipped = measures.clipped(picture, limits.clipped_level)
    detail = measures.coarse_detail(whole.unbarred[0])
    causes = {
        "too_dark": has_shapes & (whole.highlights < limits.dark_picture),
        "too_bright": has_shapes & (clipped > limits.clipped_picture),
        "blank": is_flat | (detail < limits.covered_lens_detail),
        "upside_down": "upside_down" in codes and whole.is_turned_picture(),
    }
    return [(check, causes[check.code]) for check in checks_named(codes) if check.code in causes]


def with_nothing_found(codes: Collection[Code], whole: Shot) -> Check | None:
    """Return the check that explains why the finder found nothing, or None."""
    return next((check for check, holds in causes_of_nothing_found(codes, whole) if holds), None)


def after_scoring(
    codes: Collection[Code], outputs: Sequence[Outputs], limits: CheckLimits
) -> Check | None:
    """Return the check that the classifier's outputs fail, or None."""
    covered = any(output.covered > limits.covered for output in outputs)
    return CHECKS["face_covered"] if covered and "face_covered" in codes else None


def causes_of_low_score(
    codes: Collection[Code], shot: Shot, score: Number, floor: float
) -> Iterator[tuple[Check, Number]]:
    """Yield each check that could explain a region's low score, and whether it does.

    The plainest faults come first. The others do not take a live face's score below `floor`.
    """
    for check in checks_named(codes):
        yield check, check.explains_any_score(shot)
    for check in checks_named(codes):
        yield check, both(score >= floor, partial(check.nearly_fails, shot))


def instead_of_attack(
    codes: Collection[Code], rejected: Sequence[tuple[Shot, float]], floor: float | None
) -> Check | None:
    """Return a check that may explain the low scores of these regions, or None.

    A poor bona fide capture can score low before it is poor enough to fail a check. If every
    rejected region nearly fails a check that can explain its score, the capture gets advice
    instead of being called an attack. It is never accepted.
    """
    if floor is None:
        return None
    found = None
    for shot, score in rejected:
        causes = causes_of_low_score(codes, shot, score, floor)
        own = next((check for check, holds in causes if holds), None)
        if own is None:
            return None
        found = found or own
    return found


def across_frames(
    codes: Collection[Code], thumbnails: Sequence[Pixels], limits: CheckLimits
) -> Check | None:
    """Return the check `still_picture` if the thumbnails of a clip's frames match, or None."""
    if "still_picture" not in codes or len(thumbnails) < 2:
        return None
    return (
        CHECKS["still_picture"] if np.ptp(thumbnails, axis=0).max() <= limits.still_range else None
    )
