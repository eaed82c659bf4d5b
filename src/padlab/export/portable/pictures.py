"""Generated pictures, with which an app can check that it feeds the portable file correctly."""

import cv2
import numpy as np

from padlab.data.synthetic.media import FloatImage, as_pixels, blurred, with_noise
from padlab.runtime.imaging.decode import Pixels


def generated_pictures(modality: str) -> dict[str, Pixels]:
    """Return the test pictures by file name.

    They are neither square nor grey, so swapped axes or channels change the outputs.
    """
    drawing = _drawn_face() if modality == "face" else _drawn_fingertip()
    # Without this much grain, a drawing would be declined as blurred, and never get a score.
    # The grain is coarse, since a fine one would be declined as noise.
    image = drawing + blurred(with_noise(0 * drawing, 0.35, np.random.default_rng(0)), 1.4)
    return {
        "drawing.png": as_pixels(image),
        "dark.png": as_pixels(0.2 * image),
        "blurred.png": as_pixels(blurred(image, 6)),
        "blank.png": np.full((90, 120, 3), (150, 140, 120), np.uint8),
    }


def _with_ovals(*ovals: tuple[int, int, int, int, tuple[float, float, float]]) -> FloatImage:
    """Draw ovals on a plain background. Each has a centre, two half axes and a colour."""
    image = np.full((360, 480, 3), (0.55, 0.65, 0.8), np.float32)
    for x, y, across, down, colour in ovals:
        cv2.ellipse(image, (x, y), (across, down), 0, 0, 360, colour, cv2.FILLED)
    return image


def _drawn_face() -> FloatImage:
    skin, shade, hair = (0.8, 0.58, 0.46), (0.66, 0.44, 0.35), (0.16, 0.1, 0.07)
    eyes = [
        oval
        for x in (194, 246)
        for oval in (
            (x, 138, 17, 3, hair),
            (x, 156, 13, 6, (0.95, 0.93, 0.9)),
            (x, 156, 5, 5, hair),
        )
    ]
    return _with_ovals(
        (220, 360, 150, 95, (0.2, 0.4, 0.3)),
        (220, 255, 32, 40, shade),
        (220, 140, 72, 78, hair),
        (220, 175, 62, 82, skin),
        *eyes,
        (220, 192, 12, 6, shade),
        (220, 219, 22, 7, (0.62, 0.25, 0.25)),
    )


def _drawn_fingertip() -> FloatImage:
    ridges = [
        (220, 260, 80 - 3 * step, 200 - 7 * step, (0.8 - 0.1 * (step % 2), 0.55, 0.45))
        for step in range(26)
    ]
    return _with_ovals(*ridges)
