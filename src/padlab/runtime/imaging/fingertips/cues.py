"""Edges and skin colour, measured so that they do not depend on how dark the skin or photo is."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from padlab.runtime.imaging.decode import Pixels

Floats: TypeAlias = NDArray[np.floating[Any]]

_BLACK = 0.05
"""The share of white to add before the logarithm, so that noise in shadows makes no edges."""
_FAINT_EDGE = 0.012
_RED_WEIGHT, _YELLOW_WEIGHT = 2.5, 1.2
"""Colour is weighted above lightness, because shading changes lightness but not colour."""
_TO_OPPONENTS = np.array(
    [[1 / 3, 1 / 3, 1 / 3], [_RED_WEIGHT, -_RED_WEIGHT, 0], [0, _YELLOW_WEIGHT, -_YELLOW_WEIGHT]]
)
WITHOUT_SHADING = (0.35, 1.0, 1.0)
"""Weights that discount lightness within a finger, which light from one side makes uneven."""


def floats(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=np.float32)


def rising(values: ArrayLike, low: float, high: float) -> Floats:
    """Return a ramp from 0 at `low` to 1 at `high`. Swap the two for a falling ramp."""
    return np.clip((floats(values) - low) / (high - low), 0, 1)


def log_colours(image: Pixels) -> Floats:
    """Return the logarithms of lightness, of red over green and of green over blue."""
    white = max(float(np.percentile(image[::4, ::4], 99)), 40.0)
    return floats(cv2.transform(np.log(floats(image) / white + _BLACK), _TO_OPPONENTS))


def skin_likeness(colours: Floats) -> Floats:
    """Return 1 for the hues of skin of any tone, 0.6 for grey, and 0 for green, blue or scarlet."""
    red, yellow = colours[..., 1] / _RED_WEIGHT, colours[..., 2] / _YELLOW_WEIGHT
    reddish = rising(red, -0.12, 0.08) * rising(red, 1.2, 0.8)
    return reddish * rising(yellow + 0.3 * red, -0.25, -0.03) * rising(yellow - red, 0.7, 0.25)


class Edges:
    """A picture's edges, measured with the colour structure tensor."""

    def __init__(self, colours: Floats) -> None:
        smooth = cv2.GaussianBlur(colours, (3, 3), 0.6)
        dx, dy = (cv2.Sobel(smooth, -1, x, 1 - x, scale=1 / 8) for x in (1, 0))
        xx, xy, yy = (
            floats(cv2.transform(product, np.ones((1, 3))))
            for product in (dx * dx, dx * dy, dy * dy)
        )
        energy = xx + yy + 1e-9
        self.strength: Floats = np.sqrt(energy)
        self.roughness: Floats = np.sqrt(
            floats(cv2.transform(dx * dx + dy * dy, np.square([WITHOUT_SHADING])))
        )
        # The measure saturates, so that a faint but complete outline beats a few hard edges in the
        # background. It is relative to the surroundings, so that smooth shading is not an edge.
        slope = floats(cv2.blur(self.strength, (7, 7)))
        presence = energy / (energy + _FAINT_EDGE**2 + np.square(slope / 2))
        self.planes = presence, (xx - yy) / energy, 2 * xy / energy
        """An edge's presence, and the cosine and sine of twice its normal's angle."""


def facing(*planes: Floats, normal: ArrayLike) -> Floats:
    """Return how surely each pixel of `Edges.planes` is on an edge whose normal has this angle."""
    presence, cosine, sine = planes
    doubled = 2 * floats(normal)
    agreement = (1 + cosine * np.cos(doubled) + sine * np.sin(doubled)) / 2
    return floats(presence * np.square(np.square(agreement)))
