"""Capture checks: what makes a picture unfit to judge, measured on thumbnails.

Exposure and colour are read from the whole picture or from highlights, and the other measures
are ratios, so that none follows how dark the skin is.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal, TypeAlias

import cv2
import numpy as np

from padlab.errors import CaptureError
from padlab.imaging.boxes import Box
from padlab.imaging.crops import cut
from padlab.imaging.decode import Pixels
from padlab.imaging.faces import FaceFinder

Check: TypeAlias = Literal[
    "too_dark",
    "too_bright",
    "too_small",
    "blank",
    "no_colour",
    "false_colour",
    "upside_down",
    "no_face",
    "too_blurred",
]
"""Each is named after the code that it gives."""

PROBLEMS: Mapping[Check, str] = {
    "too_dark": "the picture is too dark",
    "too_bright": "the picture is overexposed",
    "too_small": "the face or finger is too small",
    "blank": "the picture shows nothing to judge",
    "no_colour": "the picture has no colour",
    "false_colour": "the colours are not those of skin",
    "upside_down": "the face is upside down or on its side",
    "no_face": "no face found in the given box",
    "too_blurred": "the picture is too blurred",
}
ALL_CHECKS: tuple[Check, ...] = tuple(PROBLEMS)
FOR_ANY_DETECTOR: tuple[Check, ...] = ("blank",)
"""Those that hold whatever a detector was trained on."""
NEED_FACE_FINDER: tuple[Check, ...] = ("upside_down", "no_face")

_SIDE = 64
_DARK_PORTRAIT, _DARK_PICTURE, _DARK_REGION = 110, 80, 24
"""Highlights, of 255. A face has eyes and shine, which a dark finger on a dark ground lacks.

The region's limit is for a silhouette against a light.
"""
_CLIPPED = 250
_CLIPPED_REGION, _CLIPPED_PICTURE, _CLIPPED_SHINE = 0.2, 0.5, 0.02
"""Shares. A picture may hold a window or a white wall."""
_NARROWEST_REGION, _NARROWEST_PICTURE, _SPECK = 56, 48, 12
"""In pixels. A speck holds nothing for any detector."""
_FLAT, _DRAWN_SHARE = 3, 0.9
_LEAST_CHROMA = 0.04
_TINT, _CYAN_SHARE, _CYAN_TO_WARM = 8, 0.15, 10
_LEAST_SHARPNESS = 0.27
_FACE_CONTEXT = 1.4
_NOT_INVERTED, _NOT_SIDEWAYS = 0.91, 0.86
_LIKELY_FACE, _NO_FACE, _CLEAR_LEAD = 0.6, 0.3, 0.02
"""Confidences of the face finder."""


def screen(
    checks: Collection[Check],
    image: Pixels,
    boxes: Sequence[Box],
    faces: FaceFinder | None,
    *,
    given: bool,
) -> None:
    """Decline a capture where any of its boxes fails a check. With none, it is checked whole."""
    regions: Sequence[Box | None] = boxes or [None]
    faces = None if checks == FOR_ANY_DETECTOR else faces  # spares its runs
    for box in regions if checks else ():
        for check in failed_checks(image, box, faces, given=given):
            if check in checks:
                raise CaptureError(PROBLEMS[check], check)


def screen_exposure(checks: Collection[Check], image: Pixels) -> None:
    """Where nothing was found, bad light is the likely cause, and the one to mend."""
    picture = _thumbnail(image)
    if _is_flat(picture):
        return
    if "too_dark" in checks and _highlights(picture) < _DARK_PICTURE:
        raise CaptureError(PROBLEMS["too_dark"], "too_dark")
    if "too_bright" in checks and _clipped(picture) > _CLIPPED_PICTURE:
        raise CaptureError(PROBLEMS["too_bright"], "too_bright")


def failed_checks(
    image: Pixels, box: Box | None, faces: FaceFinder | None, *, given: bool
) -> Iterator[Check]:
    """Causes come before their effects: a dark picture is also flat, and has little colour."""
    height, width = image.shape[:2]
    picture = _thumbnail(image)
    region = picture if box is None else _thumbnail(cut(image, box, 1, "box"))
    middle, highlights = region[12:-12, 12:-12], _highlights(picture)
    narrowest = min(width, height) if box is None else min(box.inside(width, height)[2:])
    darkest = _DARK_PORTRAIT if faces else _DARK_PICTURE
    if highlights < darkest or _highlights(region) < _DARK_REGION:
        yield "too_dark"
    if _is_overexposed(picture, middle, is_whole=box is None):
        yield "too_bright"
    if narrowest < (_NARROWEST_PICTURE if box is None else _NARROWEST_REGION):
        yield "too_small"
    is_blank = _is_bare(picture) if box is None else _is_flat(region[16:-16, 16:-16])
    if is_blank or narrowest < _SPECK:
        yield "blank"
    if _chroma(picture) <= _LEAST_CHROMA * highlights:
        yield "no_colour"
    if _is_cyan(middle):
        yield "false_colour"
    if faces:
        around = picture if box is None else _thumbnail(cut(image, box, _FACE_CONTEXT))
        upright, turned = _face_confidences(around, faces)
        if turned > max(upright + _CLEAR_LEAD, _LIKELY_FACE):
            yield "upside_down"
        if given and box is not None and max(upright, turned) < _NO_FACE:
            yield "no_face"
    if _sharpness(region) < _LEAST_SHARPNESS:
        yield "too_blurred"


def _thumbnail(image: Pixels) -> Pixels:
    """From a grid of samples, so that a large picture costs no more than a small one."""
    sampled = cv2.resize(image, (2 * _SIDE, 2 * _SIDE), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.resize(sampled, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.uint8)


def _brightest(pixels: Pixels) -> Pixels:
    return np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])


def _top_percent(values: Pixels) -> int:
    """The 99th percentile, which a lamp or a caption does not move."""
    rank = values.size * 99 // 100
    return int(np.partition(values, rank, axis=None)[rank])


def _highlights(pixels: Pixels) -> int:
    return _top_percent(_brightest(pixels))


def _chroma(pixels: Pixels) -> int:
    return _top_percent(_brightest(pixels) - ~_brightest(~pixels))


def _clipped(pixels: Pixels) -> float:
    """In green. Red clips on skin that is still well lit."""
    return float(np.mean(pixels[..., 1] >= _CLIPPED))


def _is_overexposed(picture: Pixels, middle: Pixels, *, is_whole: bool) -> bool:
    """Dark skin clips last, so in a burnt-out picture its shine is evidence enough."""
    if _clipped(middle) > (_CLIPPED_PICTURE if is_whole else _CLIPPED_REGION):
        return True
    shine = np.mean(_brightest(middle) >= _CLIPPED)
    return bool(not is_whole and _clipped(picture) > _CLIPPED_PICTURE and shine > _CLIPPED_SHINE)


def _is_flat(pixels: Pixels) -> bool:
    """Averaged first, so that a sensor's noise does not pass for detail."""
    cells = cv2.resize(pixels, (8, 8), interpolation=cv2.INTER_AREA).reshape(-1, 3)
    return bool(np.ptp(cells, axis=0).max() <= _FLAT)


def _is_bare(picture: Pixels) -> bool:
    """One flat colour, or a drawing in a few, where nearly every pixel equals its neighbour."""
    corner = picture[:-1, :-1]
    same = (corner == picture[1:, :-1]) & (corner == picture[:-1, 1:])
    return _is_flat(picture) or bool(same.all(axis=2).mean() > _DRAWN_SHARE)


def _is_cyan(pixels: Pixels) -> bool:
    """Red is the strongest channel in skin of any tone, so the weakest in its negative."""
    red, green, blue = pixels.astype(np.int16).transpose(2, 0, 1)
    cyan = np.mean(red < np.minimum(green, blue) - _TINT)
    warm = np.mean(red > green + _TINT)
    return bool(cyan > max(_CYAN_SHARE, _CYAN_TO_WARM * warm))


def _sharpness(pixels: Pixels) -> float:
    """Fine detail as a share of fine and coarse detail, which contrast does not change."""
    grey = cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2GRAY)
    fine, both = (
        cv2.norm((grey - cv2.GaussianBlur(grey, (0, 0), sigma))[4:-4, 4:-4]) for sigma in (1, 3)
    )
    return fine / both if both else 0.0


def _face_confidences(pixels: Pixels, faces: FaceFinder) -> tuple[float, float]:
    """As it is, and at the best other quarter turn.

    YuNet finds an inverted face too, but is less sure of it than of the same face upright.
    """
    pixels = np.asarray(cv2.convertScaleAbs(pixels, alpha=230 / max(_highlights(pixels), 1)))
    upright = faces.confidence(pixels)
    if upright >= _NOT_INVERTED:
        return upright, 0.0
    turns = (2,) if upright >= _NOT_SIDEWAYS else (1, 2, 3)
    return upright, max(faces.confidence(np.rot90(pixels, quarters)) for quarters in turns)
