"""Where a face or a fingertip lies in a picture."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from padlab.support.errors import PadlabError

COUNTED_SHARE = 0.5
_TINY_SHARE, _NEIGHBOUR_MARGIN = 0.2, 0.3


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
        raise PadlabError(f"{expected}; got {numbers!r}.", "bad_box") from None
    if not all(map(math.isfinite, box)) or min(box.width, box.height) <= 0:
        raise PadlabError(f"{expected}, with both sides above 0; got {tuple(box)}.", "bad_box")
    if min(box.width, box.height) <= 1:
        raise PadlabError(
            f"{expected}; got {tuple(box)}, which looks like fractions of the picture. Multiply "
            "fractions by the picture's width and height.",
            "bad_box",
        )
    return box


def judged_boxes(boxes: Iterable[Box], share: float = COUNTED_SHARE) -> list[Box]:
    """Return the boxes that are at least `share` times as wide as the widest, widest first.

    All of them are judged, so that a live bystander cannot get an attack accepted.
    """
    ordered = sorted(boxes, key=lambda box: box.width, reverse=True)
    return [box for box in ordered if box.width >= ordered[0].width * share]


def apart_from(others: Iterable[Box], own: Box, width: int, height: int) -> list[int]:
    """Return the left, top, right and bottom of the part of a picture that shows no neighbour.

    It ends a little beyond `own`, on the side of each box that is neither tiny nor far away.
    """
    edges = [0.0, 0.0, float(width), float(height)]
    sides = (own.x, own.y, own.x + own.width, own.y + own.height)
    for other in others:
        ends = (other.x + other.width, other.y + other.height, other.x, other.y)
        gaps = [(sides[side] - ends[side]) * (1 if side < 2 else -1) for side in range(4)]
        side = int(np.argmax(gaps))
        is_near = gaps[side] < own.height + other.height
        if is_near and gaps[side] > 0 and other.height > _TINY_SHARE * own.height:
            margin = min(gaps[side] / 2, _NEIGHBOUR_MARGIN * own.width)
            if side < 2:
                edges[side] = max(edges[side], sides[side] - margin)
            else:
                edges[side] = min(edges[side], sides[side] + margin)
    return [round(edge) for edge in edges]
