"""ONNX versions of the array functions in `runtime/imaging/primitives.py`, and of some in NumPy.

These are the only operations on pixels that are written twice. Tests compare each with OpenCV's
result.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np

from padlab.export.portable.tracing import (
    NUMPY_FUNCTIONS,
    Traced,
    as_traced,
    branch,
    emit,
    emit_with_outputs,
    vector,
)
from padlab.runtime.imaging import primitives
from padlab.runtime.imaging.primitives import Method

_GREY = (0.299, 0.587, 0.114)
_REACH = {"cubic": 2, "lanczos": 4}
_CUBIC = -0.75


@primitives.choose.register(Traced)
def choose(condition: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """Select one of two values. Both sides are computed, since they may share cached values."""
    first, second = then(), otherwise()
    if first is second:
        return first
    plain = np.bool_ if isinstance(first, bool) else np.float64
    dtype = next((own.dtype for own in (first, second) if isinstance(own, Traced)), plain)
    if dtype == np.bool_:
        return (condition & first) | (~condition & second)
    return emit("Where", condition, as_traced(first, dtype), as_traced(second, dtype), dtype=dtype)


@primitives.rarely_both.register(Traced)
def _rarely_both(first: Traced, second: Callable[[], Any]) -> Any:
    return branch(first, lambda: [second()], lambda: [False])[0]


@primitives.true_span.register(Traced)
def _true_span(truths: Traced) -> tuple[Any, Any]:
    first, last = (
        emit("ArgMax", truths.astype(np.float32), keepdims=0, select_last_index=own, dtype=np.int64)
        for own in (0, 1)
    )
    return first.astype(np.float64), last.astype(np.float64) + 1


@primitives.whole.register(Traced)
def _whole(number: Traced) -> Any:
    return number.astype(np.int64).astype(np.float64)


def arange(count: Any) -> Any:
    """Return 0, 1 and so on below `count`, as `np.arange` does."""
    return emit("Range", *(as_traced(own, np.float64) for own in (0, count, 1)))


def _rounded_to_grey_levels(values: Any) -> Any:
    return np.minimum(np.maximum(np.floor(values + 0.5), 0), 255)


@primitives.resized.register(Traced)
def _resized(image: Traced, height: Any, width: Any, method: Method) -> Any:
    if method == "linear":
        return _interpolated(image, height, width)
    rows = _along_first_axis(image, height, method).transpose(1, 0, 2)
    return _rounded_to_grey_levels(_along_first_axis(rows, width, method).transpose(1, 0, 2))


def _interpolated(image: Traced, height: Any, width: Any) -> Any:
    """Resize bilinearly, in OpenCV's fixed-point arithmetic.

    The result must be exact, since one grey level can change a small network's score.
    """

    def neighbours(axis: int, count: Any) -> list[tuple[Any, Any]]:
        last = image.length(axis) - 1
        centre = ((arange(count) + 0.5) * ((last + 1) / count) - 0.5).astype(np.float32)
        before = np.floor(centre)
        # A weight for each channel is several times faster than broadcasting one over the three.
        after_share = (centre - before).reshape(-1, *[1] * (2 - axis)) * np.ones(3 if axis else 1)
        sides = (before, 1 - after_share), (before + 1, after_share)
        return [(np.minimum(np.maximum(at, 0), last), np.rint(2048 * own)) for at, own in sides]

    columns, total = neighbours(1, width), 2
    for rows, row_weights in neighbours(0, height):
        lines = image.take(rows)
        left, right = (lines.take(at, axis=1).astype(np.float32) * own for at, own in columns)
        total = total + np.floor(row_weights * np.floor((left + right) / 16) / 65536)
    return np.floor(total / 4)


def _along_first_axis(image: Traced, count: Any, method: Method) -> Any:
    """Resize an image to `count` rows.

    Each new row is a weighted sum of a few old ones, so the cost is linear in the number of pixels.
    """
    length = image.length(0)
    scale, new = length / count, arange(count).reshape(-1, 1)
    if method == "area":
        start, end = new * scale, (new + 1) * scale
        old = np.floor(start) + arange(np.ceil(scale) + 1)
        weights = np.maximum(np.minimum(old + 1, end) - np.maximum(old, start), 0)
    else:
        centre, reach = (new + 0.5) * scale - 0.5, _REACH[method]
        old = np.floor(centre) + arange(2 * reach) - (reach - 1)
        weights = _kernel(np.abs(old - centre).astype(np.float32), method)
    weights = weights.astype(np.float32)
    weights = weights / emit("ReduceSum", weights, vector([1]))
    taken = image.take(np.minimum(np.maximum(old, 0), length - 1)).astype(np.float32)
    return emit("MatMul", weights.reshape(0, 1, -1), taken.reshape(0, 0, -1)).reshape(0, -1, 3)


def _kernel(distance: Any, method: Method) -> Any:
    if method == "cubic":
        near = ((_CUBIC + 2) * distance - (_CUBIC + 3)) * distance * distance + 1
        far = _CUBIC * (((distance - 5) * distance + 8) * distance - 4)
        return choose(distance <= 1, lambda: near, lambda: far)
    angle = np.maximum(distance, 1e-6) * np.pi
    return np.sin(angle) * np.sin(angle / 4) / (angle * angle)


@primitives.brightened.register(Traced)
def _brightened(pixels: Any, gain: Any) -> Any:
    return np.minimum(np.rint(pixels * gain), 255)


@primitives.grey_details.register(Traced)
def _grey_details(pixels: Traced, sigma: float) -> Any:
    planes = pixels.transpose(2, 0, 1)
    grey: Any = sum(planes.take(channel) * share for channel, share in enumerate(_GREY))
    kernel = cv2.getGaussianKernel(round(8 * sigma + 1) | 1, sigma)
    margins = vector([0, 0, len(kernel) // 2, len(kernel) // 2] * 2)
    planes = emit("Pad", emit("Unsqueeze", grey, vector([0, 1])), margins, mode="reflect")
    for along in (kernel, kernel.T):
        planes = emit("Conv", planes, as_traced(along[None, None], np.float32))
    return grey - emit("Squeeze", planes, vector([0, 1]))


def sorted_with_indices(values: Traced, *, descending: bool = False) -> tuple[Any, Any]:
    """Return the values in sorted order, and their original indices. The sort is stable."""
    flat = values.reshape(-1)
    given = [flat, emit("Shape", flat, dtype=np.int64)]
    in_order, places = emit_with_outputs(
        "TopK", given, [flat.dtype, np.int64], largest=int(descending)
    )
    return in_order, places


@primitives.top_percent.register(Traced)
def _top_percent(values: Traced) -> Any:
    flat = values.reshape(-1)
    count = vector([flat.length() - np.floor(flat.length() * 99 / 100)])
    highest, _ = emit_with_outputs("TopK", [flat, count], [flat.dtype, np.int64])
    return highest.take(-1).astype(np.float64)


def _median(values: Traced) -> Any:
    in_order = sorted_with_indices(values)[0]
    middle = (in_order.length() - 1) / 2
    return (in_order.take(np.floor(middle)) + in_order.take(np.ceil(middle))).astype(np.float64) / 2


@primitives.warped.register(Traced)
def _warped(pixels: Traced, affine: Any, side: int) -> Any:
    places = np.dstack([*np.meshgrid(range(side), range(side)), np.ones((side, side))])
    grid = places @ cv2.invertAffineTransform(affine).T * 2 / (side - 1) - 1
    planes = pixels.transpose(2, 0, 1).reshape(1, 3, side, side)
    moved = emit(
        "GridSample",
        planes,
        as_traced(grid[None], np.float32),
        align_corners=1,
        padding_mode="border",
    )
    return _rounded_to_grey_levels(moved.reshape(3, side, side).transpose(1, 2, 0))


def _reduced(operator: str, values: Traced, axis: Sequence[int] | None = None) -> Any:
    if axis is not None:
        return emit(operator, values, vector(axis), keepdims=0)
    return emit(operator, values.astype(np.float64), keepdims=0)


def _rot90(pixels: Traced, quarters: int) -> Traced:
    for _ in range(quarters):
        pixels = pixels.take(pixels.length(1) - 1 - arange(pixels.length(1)), 1).transpose(1, 0, 2)
    return pixels


def _padded(pixels: Traced, margins: Sequence[tuple[Any, Any]], mode: str = "constant") -> Any:
    if mode == "constant":
        return emit("Pad", pixels, vector([own[side] for side in (0, 1) for own in margins]))
    # ONNX Runtime cannot reflect a margin that is wider than the picture.
    for axis, (before, after) in enumerate(margins[:2]):
        last = pixels.length(axis) - 1
        places, period = arange(before + last + 1 + after) - before, np.maximum(2 * last, 1)
        pixels = pixels.take(np.abs(places - period * np.rint(places / period)), axis)
    return pixels


NUMPY_FUNCTIONS |= {
    np.mean: partial(_reduced, "ReduceMean"),
    np.max: partial(_reduced, "ReduceMax"),
    np.min: partial(_reduced, "ReduceMin"),
    np.median: _median,
    np.rot90: _rot90,
    np.pad: _padded,
}
