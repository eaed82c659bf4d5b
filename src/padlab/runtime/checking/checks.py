"""Each capture check, with its code, its advice and its measure."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from padlab.runtime.checking import measures
from padlab.runtime.checking.shot import Shot
from padlab.runtime.imaging.primitives import Number, both, brightest, choose, rarely_both
from padlab.support.errors import CaptureError, Code, PadlabError, listing


def _never(_: Shot) -> bool:
    return False


@dataclass(frozen=True)
class Check:
    """A capture check: a test that gives an unsuitable capture no decision, with advice.

    Pass your own to `register_check`.

    Attributes
    ----------
    code : str
        The name that programs see in `Result.code`, such as "too_dark".
    problem : str
        What is wrong, such as "the picture is too dark".
    advice : str
        A sentence that tells the person what to do.
    fails : callable
        Returns True if the capture cannot be judged. It is called for each region that counts,
        with an object that has the whole RGB `image`, the region's `pixels` and its `box`. The
        box is None if the whole image is judged.
    nearly_fails : callable, optional
        Takes the same argument, and returns True if the capture is borderline, so that its
        quality may explain a low score. A detector such as padlab-face then gives no decision,
        rather than "attack", for a score that is not far below its threshold.
    needs : {"nothing", "face finder", "padlab-face"}, default="nothing"
        What a newly trained detector must have in order to get this check.
    explains_any_score : callable, optional
        Like `nearly_fails`, but for a fault that can give a live face any score, however low.

    Examples
    --------
    >>> import padlab
    >>> def is_wide(shot):
    ...     height, width = shot.image.shape[:2]
    ...     return width > 3 * height
    >>> check = padlab.Check("too_wide", "the picture is a panorama", "Crop it.", is_wide)
    >>> check.code
    'too_wide'
    """

    code: Code
    problem: str
    advice: str
    fails: Callable[[Shot], bool] = _never
    nearly_fails: Callable[[Shot], bool] = _never
    needs: Literal["nothing", "face finder", "padlab-face"] = "nothing"
    explains_any_score: Callable[[Shot], bool] = _never

    def error(self) -> CaptureError:
        return CaptureError(self.problem, self.code, self.advice)


def _is_dark(shot: Shot) -> Number:
    limits = shot.limits
    darkest = limits.dark_portrait if shot.faces else limits.dark_picture
    return (shot.highlights < darkest) | (measures.highlights(shot.region) < limits.dark_region)


def _is_overexposed(shot: Shot) -> Number:
    """Test for clipping. Dark skin clips last, so in a burnt-out picture its shine is enough."""
    limits, level = shot.limits, shot.limits.clipped_level
    if shot.box is None:
        return measures.clipped(shot.middle, level) > limits.clipped_picture
    is_burnt_out = measures.clipped(shot.picture, level) > limits.clipped_picture
    return (measures.clipped(shot.middle, level) > limits.clipped_region) | (
        is_burnt_out & (measures.shine(shot.middle, level) > limits.clipped_shine)
    )


def _is_nearly_overexposed(shot: Shot) -> Number:
    limits, level = shot.limits, shot.limits.clipped_level
    shines = measures.shine(shot.middle, level) > limits.nearly_clipped_shine
    return shines | (measures.clipped(shot.picture, level) > limits.nearly_clipped_picture)


def _is_small(shot: Shot) -> Number:
    least = shot.limits.narrowest_region if shot.box else shot.limits.narrowest_picture
    return np.minimum(*shot.sides) < least


def _is_blank(shot: Shot) -> Number:
    """Test for one flat colour, a tiny region, or a whole picture that is a simple drawing."""
    limits = shot.limits
    is_speck = np.minimum(*shot.sides) < limits.speck
    if shot.box is not None:
        return is_speck | (measures.colour_range(shot.region[16:-16, 16:-16]) <= limits.flat_range)
    is_flat = measures.colour_range(shot.picture) <= limits.flat_range
    return is_speck | is_flat | (measures.repeated_share(shot.picture) > limits.drawn_share)


def _is_grey(shot: Shot) -> Number:
    return measures.chroma(shot.picture) <= shot.limits.least_chroma * shot.highlights


def _is_negative(shot: Shot) -> Number:
    limits = shot.limits
    cyan, warm = measures.cyan_and_warm(shot.middle, limits.tint)
    is_cyan = cyan > np.maximum(limits.cyan_share, limits.cyan_to_warm * warm)
    if not (shot.faces and limits.confirm_negative):
        return is_cyan
    return both(is_cyan, lambda: shot.confidence(~shot.face) > shot.upright)


def _is_turned(shot: Shot) -> Number:
    limits = shot.limits
    if not shot.faces:
        return False

    def leaning() -> Number:
        faces = (measures.tilted(shot.face, degrees) for degrees in (limits.tilt, -limits.tilt))
        return np.maximum(*map(shot.confidence, faces))

    leads = shot.turned > np.maximum(shot.upright + limits.clear_lead, limits.likely_face)
    is_turned = both(leads, lambda: shot.turned > leaning())
    if context := limits.turned_context:
        is_turned = rarely_both(is_turned, lambda: shot.is_turned_in(shot.around(context), 128, 0))
    if limits.turned_picture is None:
        return is_turned
    # In a picture on its side, the finder may miss the face and take a hand or an ear for one.
    is_stray = np.maximum(shot.upright, shot.turned) < limits.likely_face
    return is_turned | rarely_both(
        is_stray, lambda: both(leaning() < limits.likely_face, shot.is_turned_picture)
    )


def _is_nearly_noisy(shot: Shot) -> Number:
    """Compare the noise with the face's brightness, since less noise drowns a darker face."""
    return shot.is_noisier(shot.limits.nearly_noisy * np.mean(brightest(shot.region)))


def _is_squashed(shot: Shot, proportions: tuple[float, float]) -> Number:
    """Test the shape of the finder's own box, unless the picture's edge has cut it short."""
    image, box = shot.unbarred
    if box is None or shot.faces is None or shot.box_is_given:
        return False
    (height, width), (least, most) = image.shape[:2], proportions
    is_narrow = (box.width < least * box.height) & (box.x >= 1) & (box.x + box.width <= width - 1)
    is_wide = (box.width > most * box.height) & (box.y >= 1) & (box.y + box.height <= height - 1)
    return is_narrow | is_wide


def _lacks_detail(shot: Shot, *, smoothed: bool, nearly: bool = False) -> Number:
    """Test for too little detail. Smoothing has kept the edges sharp, and blur has not."""
    if nearly:
        lacks = measures.skin_texture(shot.pixels) < shot.limits.nearly_smooth
    else:
        lacks = shot.sharpness < shot.limits.least_sharpness
    return both(lacks, lambda: choose(shot.has_sharp_edges, lambda: smoothed, lambda: not smoothed))


def _shows_no_face(shot: Shot) -> Number:
    checked = shot.faces is not None and shot.box is not None and shot.box_is_given
    return checked and max(shot.upright, shot.turned) < shot.limits.no_face


def _nearly_fills(shot: Shot) -> Number:
    (width, height), (rows, columns) = shot.sides, shot.unbarred[0].shape[:2]
    return shot.box is not None and width * height > shot.limits.nearly_filling * (rows * columns)


# The checks run in this order, with causes before their effects. For example, a dark picture is
# also flat and has little colour.
BUILT_IN = (
    Check(
        "too_dark",
        "the picture is too dark",
        "Move to a brighter place, or turn on a light.",
        _is_dark,
        lambda shot: shot.highlights < shot.limits.nearly_dark,
    ),
    Check(
        "too_bright",
        "the picture is overexposed",
        "Move out of the direct light.",
        _is_overexposed,
        _is_nearly_overexposed,
    ),
    Check("too_small", "the face or finger is too small", "Move closer to the camera.", _is_small),
    Check(
        "blank",
        "the picture shows nothing to judge",
        "Uncover the camera, and try again.",
        _is_blank,
    ),
    Check(
        "no_colour", "the picture has no colour", "Use a colour camera, with no filter.", _is_grey
    ),
    Check(
        "false_colour",
        "the colours are not those of skin",
        "Turn off any filter, and move away from coloured light.",
        _is_negative,
    ),
    Check(
        "too_noisy",
        "the picture is too grainy",
        "Move to a brighter place, or turn on a light.",
        lambda shot: shot.is_noisier(shot.limits.most_noise),
        needs="face finder",
        explains_any_score=_is_nearly_noisy,
    ),
    Check(
        "upside_down",
        "the face is upside down or on its side",
        "Hold the camera upright, and level with your face.",
        _is_turned,
        needs="face finder",
    ),
    Check(
        "no_face",
        "no face found in the given box",
        "Look at the camera, with the whole face in view.",
        _shows_no_face,
        needs="face finder",
    ),
    Check(
        "too_close",
        "the face fills too much of the picture",
        "Move back, until your shoulders are in view.",
        nearly_fails=_nearly_fills,
        needs="padlab-face",
    ),
    Check(
        "too_blurred",
        "the picture is too blurred",
        "Hold still, let the camera focus, and turn off any beauty filter.",
        partial(_lacks_detail, smoothed=False),
        partial(_lacks_detail, smoothed=False, nearly=True),
    ),
    Check(
        "too_smooth",
        "the skin shows too little detail",
        "Turn off any beauty filter, and face the light.",
        partial(_lacks_detail, smoothed=True),
        partial(_lacks_detail, smoothed=True, nearly=True),
        needs="face finder",
    ),
    Check(
        "squashed",
        "the face looks too narrow or too wide",
        "Face the camera squarely. If the picture itself is stretched, use another camera or app.",
        nearly_fails=lambda shot: _is_squashed(shot, shot.limits.usual_proportions),
        needs="padlab-face",
        explains_any_score=lambda shot: _is_squashed(shot, shot.limits.likely_proportions),
    ),
    # `screening` applies the last two, to the classifier's output and to a clip's frames.
    Check(
        "face_covered",
        "the mouth and nose are covered",
        "Uncover your mouth and nose. A headscarf, hat or glasses can stay on.",
        needs="padlab-face",
    ),
    Check("still_picture", "the picture does not change", "Record a new clip with a live camera."),
)
CHECKS = {check.code: check for check in BUILT_IN}
NO_SCORE = Check("no_score", "the classifier gave no number", "Try another capture.")
TOO_CROWDED = Check(
    "too_crowded", "too many faces or fingers are in view", "Try again with only yours in view."
)
FOR_ANY_DETECTOR: tuple[Code, ...] = ("blank",)
"""The checks that apply whatever a detector was trained on."""


def register_check(check: Check) -> None:
    """Add a capture check of your own.

    Every detector that is trained afterwards gets the check, and a program must then register it,
    or skip it, to load that detector. To apply it to an existing detector, pass its code to
    `Detector.load` as `add_checks`.

    Parameters
    ----------
    check : Check
        The check. Its code must differ from those of the built-in checks.

    Examples
    --------
    >>> import padlab
    >>> def is_narrow(shot):
    ...     return shot.image.shape[1] < 640
    >>> check = padlab.Check("narrow", "the picture is narrow", "Use a better camera.", is_narrow)
    >>> padlab.register_check(check)
    >>> result = padlab.Detector.load("runs/a", add_checks="narrow").check("photo.png")
    >>> result.code, result.reason
    ('narrow', 'the picture is narrow. Use a better camera.')
    """
    if CHECKS.setdefault(check.code, check) in BUILT_IN:
        raise PadlabError(
            f"padlab has a capture check '{check.code}' built in, which cannot be replaced. "
            "Choose another code.",
            "repeated_name",
        )

    def fails(shot: Shot) -> bool:
        try:
            answer = check.fails(shot)
        except Exception as error:
            raise PadlabError(
                f"The capture check '{check.code}' failed: {error!r}", "bad_function"
            ) from error
        if not isinstance(answer, bool | np.bool_):
            kind = type(answer).__name__
            raise PadlabError(
                f"The capture check '{check.code}' returned {kind}, not True or False. Fix its "
                "function.",
                "bad_function",
            )
        return bool(answer)

    CHECKS[check.code] = replace(check, fails=fails)


def checks_named(codes: Collection[Code]) -> tuple[Check, ...]:
    """Return the checks with these codes, in the order in which they are applied."""
    if unknown := [code for code in codes if code not in CHECKS]:
        raise PadlabError(
            f"There is no capture check '{unknown[0]}'. Choose {listing(CHECKS, len(CHECKS))}, or "
            "register it first.",
            "unknown_name",
        )
    return tuple(check for code, check in CHECKS.items() if code in codes)


def possible_checks(*, finds_faces: bool, is_padlab_face: bool = False) -> tuple[Code, ...]:
    """Return the codes of the checks that a detector of this kind is able to run."""
    has = {"nothing": True, "face finder": finds_faces, "padlab-face": is_padlab_face}
    return tuple(code for code, check in CHECKS.items() if has[check.needs])
