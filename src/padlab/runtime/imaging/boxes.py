"""Where a face or a fingertip lies in a picture."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from padlab.support.errors import PadlabError

COUNTED_SHARE = 0.5


class Box(NamedTuple):
    """In pixels of the upright picture, from its top left corner."""

    x: float
    y: float
    width: float
    height: float

    def scaled(self, factor: float) -> "Box":
        return Box(*(factor * length for length in self))

    def touches(self, width: int, height: int) -> bool:
        """Whether any of it lies in a picture of that size."""
        return -self.width < self.x < width and -self.height < self.y < height

    def inside(self, width: int, height: int) -> "Box":
        """The part that lies in a picture of that size."""
        left, top = np.maximum(self.x, 0.0), np.maximum(self.y, 0.0)
        right = np.minimum(self.x + self.width, width)
        bottom = np.minimum(self.y + self.height, height)
        return Box(left, top, np.maximum(right - left, 0.0), np.maximum(bottom - top, 0.0))


def given_box(numbers: Iterable[float]) -> Box:
    """A caller's box. Many face finders give fractions of the picture, which are refused."""
    expected = "A box is x, y, width and height, in pixels"
    try:
        box = Box(*(float(number) for number in numbers))
    except (TypeError, ValueError):
        raise PadlabError(f"{expected}; got {numbers!r}.") from None
    if not all(map(math.isfinite, box)) or min(box.width, box.height) <= 0:
        raise PadlabError(f"{expected}, with both sides above 0; got {tuple(box)}.")
    if min(box.width, box.height) <= 1:
        raise PadlabError(
            f"{expected}; got {tuple(box)}. Multiply fractions by the picture's width and height."
        )
    return box


def judged_boxes(boxes: Iterable[Box], share: float = COUNTED_SHARE) -> list[Box]:
    """Every box that has at least that share of the widest one's width, widest first.

    All of them are judged, so that a live bystander cannot carry a spoof through.
    """
    ordered = sorted(boxes, key=lambda box: box.width, reverse=True)
    return [box for box in ordered if box.width >= ordered[0].width * share]
