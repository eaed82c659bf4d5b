"""Occlusion sensitivity (Zeiler and Fergus, 2014), which needs only a graph's output."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from padlab.runtime.imaging.decode import Pixels

GRID = 5
"""Cells along each side of a crop. Each costs one pass through the classifier."""

_TOWARDS_LIVE, _TOWARDS_ATTACK = (0, 114, 255), (255, 110, 0)
_FAINTEST_SCALE = 1.0
"""In log odds. Without it, a map would stretch mere noise to full colour."""
_OPACITY = 0.75


def occlusion_map(
    logit_of: Callable[[Sequence[Pixels]], float], crops: Sequence[Pixels], view: int
) -> NDArray[np.float64]:
    """The log odds of bona fide with each cell of one view hidden in turn."""
    crop = crops[view]
    cells = np.arange(len(crop)) * GRID // len(crop)
    logits = np.empty((GRID, GRID))
    for row, column in np.ndindex(GRID, GRID):
        mask = np.outer(cells == row, cells == column).astype(np.uint8)
        # Filled from its surroundings, since a plain patch would itself look like a print.
        hidden = np.asarray(cv2.inpaint(crop, mask, 3, cv2.INPAINT_TELEA), np.uint8)
        logits[row, column] = logit_of([*crops[:view], hidden, *crops[view + 1 :]])
    return logits


def beyond_the_usual(effects: NDArray[np.float64]) -> NDArray[np.float64]:
    """Any edit can look like an attack, so take off the median effect, but turn no sign."""
    usual = np.median(effects, axis=(-2, -1), keepdims=True)
    return np.asarray(effects - effects.clip(usual.clip(max=0), usual.clip(min=0)))


def painted(crop: Pixels, effects: NDArray[np.float64], strongest: float) -> Pixels:
    """The crop in grey, tinted by how much each cell added to the log odds."""
    shares = np.nan_to_num(effects / max(strongest, _FAINTEST_SCALE))
    smooth = cv2.resize(shares, crop.shape[1::-1], interpolation=cv2.INTER_LINEAR)[..., None]
    grey = 64 + crop.mean(axis=2, keepdims=True) * 0.6
    tint = np.where(smooth > 0, _TOWARDS_LIVE, _TOWARDS_ATTACK)
    return np.asarray(grey + _OPACITY * np.abs(smooth) * (tint - grey), np.uint8)
