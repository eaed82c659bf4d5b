"""Cropping exactly as the code of published models does. One pixel can move a score by 0.2."""

from typing import Literal, TypeAlias

import numpy as np

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.primitives import Number, whole

Edge: TypeAlias = Literal["slide", "clip", "black", "reflect"]


def cut_as_published(image: Pixels, box: Box, scale: float, square: bool, edge: Edge) -> Pixels:
    """Crop around a box, treating the picture's edge as `edge` says.

    All of the published crops round towards zero. Those that never pad ("slide" and "clip") also
    include the last row and column.
    """
    height, width = image.shape[:2]
    across, down = np.maximum(box.width, 1.0), np.maximum(box.height, 1.0)
    x, y = box.x + across / 2, box.y + down / 2
    if square:
        across = down = np.maximum(across, down)
    if edge in ("black", "reflect"):
        limit = 4 * np.maximum(height, width)
        rows, above = _padded_span(y, down * scale, height, limit)
        columns, beside = _padded_span(x, across * scale, width, limit)
        mode: Literal["constant", "reflect"] = "constant" if edge == "black" else "reflect"
        return np.pad(image[rows, columns], (above, beside, (0, 0)), mode)
    scale = np.minimum(scale, np.minimum((width - 1) / across, (height - 1) / down))
    rows = _span(y, down * scale / 2, height - 1, slides=edge == "slide")
    return image[rows, _span(x, across * scale / 2, width - 1, slides=edge == "slide")]


def _within(value: Number, low: Number, high: Number) -> Number:
    return whole(np.minimum(np.maximum(whole(value), low), high))


def _span(centre: Number, half: Number, last: Number, *, slides: bool) -> slice:
    start, end = centre - half, centre + half
    if slides:
        start, end = start - np.minimum(start, 0), end - np.minimum(start, 0)
        start, end = start - np.maximum(end - last, 0), end - np.maximum(end - last, 0)
    return slice(_within(start, 0, last), _within(end, 0, last) + 1)


def _padded_span(
    centre: Number, length: Number, side: Number, widest_margin: Number
) -> tuple[slice, tuple[Number, Number]]:
    """Return the part of a span that is inside the picture, and the padding on each side.

    The padding is capped, so that a huge box cannot use up gigabytes of memory.
    """
    start = whole(centre - length / 2)
    end = start + np.maximum(whole(length), 1)
    first = _within(start, 0, side - 1)
    beyond = _within(end, first + 1, side)
    margins = _within(first - start, 0, widest_margin), _within(end - beyond, 0, widest_margin)
    return slice(first, beyond), margins
