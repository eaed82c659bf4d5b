"""One region of a picture, in the forms that the capture checks need."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.checking.measures import highlights, thumbnail
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.crops import cut
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.primitives import Number, brightened, choose


class FaceScorer(Protocol):
    def confidence(self, image: Pixels) -> Number: ...


@dataclass
class Shot:
    """A shot is the region that a capture check examines, with the picture around it.

    Each thumbnail and confidence is computed once, when a check first asks for it.
    """

    image: Pixels
    box: Box | None
    """This is the region's box, or None if the whole picture is judged."""
    limits: CheckLimits
    faces: FaceScorer | None = None
    box_is_given: bool = False

    @cached_property
    def picture(self) -> Pixels:
        """Return a thumbnail of the whole picture."""
        return thumbnail(self.image)

    @cached_property
    def highlights(self) -> Number:
        return highlights(self.picture)

    @property
    def pixels(self) -> Pixels:
        """Return the region at its full resolution."""
        return self.image if self.box is None else cut(self.image, self.box, 1, "box")

    @cached_property
    def region(self) -> Pixels:
        """Return a thumbnail of the region."""
        return self.picture if self.box is None else thumbnail(self.pixels)

    @property
    def middle(self) -> Pixels:
        return self.region[12:-12, 12:-12]

    @property
    def sides(self) -> tuple[float, float]:
        """Return the width and height of the part of the region that lies in the picture."""
        height, width = self.image.shape[:2]
        return (width, height) if self.box is None else self.box.inside(width, height)[2:]

    @cached_property
    def face(self) -> Pixels:
        """Return a thumbnail of the region and its surroundings, for the face finder.

        It is brightened to a fixed exposure.
        """
        around = self.picture
        if self.box is not None:
            around = thumbnail(cut(self.image, self.box, self.limits.face_context))
        return brightened(around, 230 / np.maximum(highlights(around), 1))

    def confidence(self, pixels: Pixels) -> Number:
        """Return the face finder's confidence that a thumbnail shows a face."""
        assert self.faces is not None
        return self.faces.confidence(pixels)

    @cached_property
    def upright(self) -> Number:
        """Return the face finder's confidence in the face without rotating it."""
        return self.confidence(self.face)

    @cached_property
    def turned(self) -> Number:
        """Return the highest confidence after a quarter or half turn, or 0 if clearly upright.

        YuNet also finds a face that is upside down, but is less sure of it than when it is upright.
        """

        def at(quarters: int) -> Number:
            return self.confidence(np.rot90(self.face, quarters))

        def best() -> Number:
            is_clear = self.upright >= self.limits.not_sideways
            return np.maximum(
                at(2), choose(is_clear, lambda: 0.0, lambda: np.maximum(at(1), at(3)))
            )

        return choose(self.upright >= self.limits.not_inverted, lambda: 0.0, best)
