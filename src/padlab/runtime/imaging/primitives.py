"""The few operations on pictures that crops and capture checks are built from.

To write the portable file, padlab runs those same crops and checks on a traced picture, which
records each step in an ONNX graph. `export/portable/primitives.py` registers the traced version of
each operation here. Code that uses them must therefore never branch on a value. It combines values
with `&`, `|`, `both` and `choose`, and uses NumPy's functions instead of `min`, `max` and `round`.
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
"""A picture is either an array of pixels or a traced picture."""
Number: TypeAlias = Any
"""A number is a plain number, a truth value, or a traced version of either."""

_METHODS = {
    "area": cv2.INTER_AREA,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
}


@singledispatch
def choose(condition: Number, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """Return `then()` if the condition holds, and else `otherwise()`. Only one is computed."""
    return then() if condition else otherwise()


def both(first: Number, second: Callable[[], Number]) -> Number:
    """Return `first and second()`, in a way that can be traced."""
    return choose(first, second, lambda: False)


@singledispatch
def rarely_both(first: Number, second: Callable[[], Number]) -> Number:
    """Return `both(first, second)`. A traced graph, too, skips `second` unless `first` holds.

    For that, `second` must not be the first to ask for any value that is cached.
    """
    return first and second()


@singledispatch
def true_span(truths: Number) -> tuple[Number, Number]:
    """Return the bounds of the slice from the first true value to the last, or of all if none."""
    return int(truths.argmax()), len(truths) - int(truths[::-1].argmax())


@singledispatch
def whole(number: Number) -> Number:
    """Truncate a number to an integer, for use as an index."""
    return int(number)


@singledispatch
def resized(image: Picture, height: Number, width: Number, method: Method) -> Pixels:
    return np.asarray(cv2.resize(image, (width, height), interpolation=_METHODS[method]), np.uint8)


def brightest(pixels: Pixels) -> Pixels:
    return np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])


@singledispatch
def brightened(pixels: Picture, gain: Number) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=float(gain)))


@singledispatch
def grey_details(pixels: Picture, sigma: float) -> NDArray[Any]:
    """Return the grey picture minus its Gaussian blur, which is a high-pass filter."""
    grey = cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2GRAY)
    return np.asarray(grey - cv2.GaussianBlur(grey, (0, 0), sigma))


@singledispatch
def top_percent(values: Picture) -> Number:
    """Return the 99th percentile, which a lamp or a caption does not change, unlike the maximum."""
    rank = values.size * 99 // 100
    return np.partition(values, rank, axis=None)[rank].item()


@singledispatch
def warped(pixels: Picture, affine: NDArray[Any], side: int) -> Pixels:
    """Apply a 2 × 3 affine matrix to a square picture, repeating its edge to fill any gap."""
    moved = cv2.warpAffine(pixels, affine, (side, side), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.uint8)
