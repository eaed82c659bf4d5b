"""Crops as the code of published models cuts them. One pixel can move a score by 0.2."""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import Pixels

Edge: TypeAlias = Literal["slide", "clip", "black", "reflect"]


def cut_as_published(image: Pixels, box: Box, scale: float, square: bool, edge: Edge) -> Pixels:
    """All of them round towards zero. Those that never pad also keep the last row and column."""
    limits = np.array(image.shape[1::-1])
    sides = np.maximum([box.width, box.height], 1.0)
    centre = np.array([box.x, box.y]) + sides / 2
    sides = np.full(2, sides.max()) if square else sides
    if edge in ("black", "reflect"):
        start = (centre - sides * scale / 2).astype(int)
        return _padded(image, start, start + (sides * scale).astype(int).clip(1), edge)
    last = limits - 1
    half = sides * min(scale, *(last / sides)) / 2
    start, end = centre - half, centre + half
    if edge == "slide":
        start, end = start - start.clip(max=0), end - start.clip(max=0)
        start, end = start - (end - last).clip(0), end - (end - last).clip(0)
    (left, top), (right, bottom) = (corner.astype(int).clip(0, last) for corner in (start, end))
    return image[top : bottom + 1, left : right + 1]


def _padded(image: Pixels, start: NDArray[np.int64], end: NDArray[np.int64], edge: Edge) -> Pixels:
    limits = np.array(image.shape[1::-1])
    first = start.clip(0, limits - 1)
    beyond = end.clip(first + 1, limits)
    inside = image[first[1] : beyond[1], first[0] : beyond[0]]
    # A box far larger than the picture must not ask for gigabytes of margin.
    before, after = (margin.clip(0, 4 * limits.max()) for margin in (first - start, end - beyond))
    margins = ((before[1], after[1]), (before[0], after[0]), (0, 0))
    return np.pad(inside, margins, "constant" if edge == "black" else "reflect")
