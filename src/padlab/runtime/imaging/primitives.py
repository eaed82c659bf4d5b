"""The few operations on pictures that crops and capture checks are built from.

The portable file is written by running those very crops and checks on a traced picture, which
records each step in a graph. `export/portable/primitives.py` registers how it records these. So
code that uses them must never branch on a value: it combines values with `&`, `|`, `both` and
`choose`, and takes NumPy's functions in place of `min`, `max` and `round`.
"""

from collections.abc import Callable
from functools import singledispatch
from typing import Any, Literal, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from padlab.runtime.imaging.decode import Pixels

Method: TypeAlias = Literal["area", "linear", "cubic", "lanczos"]
Picture: TypeAlias = Any
"""Pixels, or the record of how a graph computes them."""
Number: TypeAlias = Any
"""A number or a truth value, or the record of how a graph computes one."""

_METHODS = {
    "area": cv2.INTER_AREA,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
}


@singledispatch
def choose(condition: Number, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """Only the side that is needed is computed."""
    return then() if condition else otherwise()


def both(first: Number, second: Callable[[], Number]) -> Number:
    return choose(first, second, lambda: False)


@singledispatch
def whole(number: Number) -> Number:
    """Without its fraction, as an index."""
    return int(number)


@singledispatch
def resized(image: Picture, height: Number, width: Number, method: Method) -> Pixels:
    return np.asarray(cv2.resize(image, (width, height), interpolation=_METHODS[method]), np.uint8)


@singledispatch
def brightened(pixels: Picture, gain: Number) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=float(gain)))


@singledispatch
def grey_details(pixels: Picture, sigma: float) -> NDArray[Any]:
    """What a blur takes away from the grey picture."""
    grey = cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2GRAY)
    return np.asarray(grey - cv2.GaussianBlur(grey, (0, 0), sigma))


@singledispatch
def top_percent(values: Picture) -> Number:
    """The 99th percentile, which a lamp or a caption does not move."""
    rank = values.size * 99 // 100
    return int(np.partition(values, rank, axis=None)[rank])


@singledispatch
def warped(pixels: Picture, affine: NDArray[Any], side: int) -> Pixels:
    """A square picture moved by a 2 × 3 matrix, with its edge repeated."""
    moved = cv2.warpAffine(pixels, affine, (side, side), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.uint8)
