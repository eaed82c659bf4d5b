"""Where a face or a fingertip lies in a picture."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from padlab.support.errors import PadlabError

COUNTED_SHARE = 0.5


class Box(NamedTuple):
    """A box is measured in pixels of the upright picture, from its top left corner."""

    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    def scaled(self, factor: float) -> "Box":
        return Box(*(factor * length for length in self))

    def touches(self, width: int, height: int) -> bool:
        """Return whether any part of the box lies in a picture of this size."""
        return -self.width < self.x < width and -self.height < self.y < height

    def inside(self, width: int, height: int) -> "Box":
        """Return the part of the box that lies in a picture of this size."""
        left, top = np.maximum(self.x, 0.0), np.maximum(self.y, 0.0)
        right = np.minimum(self.x + self.width, width)
        bottom = np.minimum(self.y + self.height, height)
        return Box(left, top, np.maximum(right - left, 0.0), np.maximum(bottom - top, 0.0))


def given_box(numbers: Iterable[float]) -> Box:
    """Validate a caller's box. It must be in pixels, though many face finders give fractions."""
    expected = "A box must be x, y, width and height, in pixels"
    try:
        box = Box(*(float(number) for number in numbers))
    except (TypeError, ValueError):
        raise PadlabError(f"{expected}; got {numbers!r}.") from None
    if not all(map(math.isfinite, box)) or min(box.width, box.height) <= 0:
        raise PadlabError(f"{expected}, with both sides above 0; got {tuple(box)}.")
    if min(box.width, box.height) <= 1:
        raise PadlabError(
            f"{expected}; got {tuple(box)}, which looks like fractions of the picture. Multiply "
            "fractions by the picture's width and height."
        )
    return box


def judged_boxes(boxes: Iterable[Box], share: float = COUNTED_SHARE) -> list[Box]:
    """Return the boxes that are at least `share` times as wide as the widest, widest first.

    All of them are judged, so that a live bystander cannot get an attack accepted.
    """
    ordered = sorted(boxes, key=lambda box: box.width, reverse=True)
    return [box for box in ordered if box.width >= ordered[0].width * share]
