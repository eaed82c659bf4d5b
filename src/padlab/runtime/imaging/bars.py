"""Cutting off the black bars that a browser or an editor adds to fit a picture into a frame.

A classifier takes such bars for the edge of a screen. They are told from a dark room or a real
bezel by being pure black along their whole length.
"""

import numpy as np

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.primitives import Number, brightest, choose, resized, true_span, whole

PURE_BLACK = 2
"""Compression leaves a black bar no brighter than this."""

_SAMPLES = 32
_FRINGE, _FRINGE_LEVEL = 16, 32
"""Compression leaves a faint fringe in a bar, up to this many pixels wide and this bright."""
_LEAST_SHARE = 0.25
"""If bars would leave less than this share of a side, the picture is a light in the dark."""


def without_bars(image: Pixels, box: Box | None, black: int | None) -> tuple[Pixels, Box | None]:
    """Return the picture between its bars, and the box in the pixels of that part.

    No pixel of a bar is brighter than `black`. If that is None, nothing is cut off.
    """
    if black is None:
        return image, box
    height, width = image.shape[:2]
    left, right = _between_bars(resized(image, _SAMPLES, width, "linear"), 0, black, width)
    top, bottom = _between_bars(resized(image, height, _SAMPLES, "linear"), 1, black, height)
    return image[top:bottom, left:right], box and box._replace(x=box.x - left, y=box.y - top)


def _between_bars(
    samples: Pixels, across: int, black: int, length: Number
) -> tuple[Number, Number]:
    """Return where the picture starts and ends along one side."""
    levels = brightest(samples)
    start, end = true_span(np.max(levels, axis=(across,)) > black)
    lit_start, lit_end = true_span(np.mean(levels, axis=(across,)) > _FRINGE_LEVEL)

    def with_fringe(bar: Number, unlit: Number) -> Number:
        wider = np.minimum(np.maximum(unlit, bar), bar + _FRINGE)
        return choose(bar > 0, lambda: wider, lambda: 0)

    before, after = with_fringe(start, lit_start), with_fringe(length - end, length - lit_end)
    leaves_enough = length - before - after >= _LEAST_SHARE * length
    return (
        whole(choose(leaves_enough, lambda: before, lambda: 0)),
        whole(length - choose(leaves_enough, lambda: after, lambda: 0)),
    )
