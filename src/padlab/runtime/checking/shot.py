"""One region of a picture, as the capture checks look at it."""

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


class FaceJudge(Protocol):
    def confidence(self, image: Pixels) -> Number: ...


@dataclass
class Shot:
    """Each thumbnail and confidence is computed once, when a check first asks for it."""

    image: Pixels
    box: Box | None
    """None where the whole picture is judged."""
    limits: CheckLimits
    faces: FaceJudge | None = None
    box_is_given: bool = False

    @cached_property
    def picture(self) -> Pixels:
        return thumbnail(self.image)

    @cached_property
    def highlights(self) -> Number:
        return highlights(self.picture)

    @property
    def pixels(self) -> Pixels:
        """The region at its own resolution."""
        return self.image if self.box is None else cut(self.image, self.box, 1, "box")

    @cached_property
    def region(self) -> Pixels:
        return self.picture if self.box is None else thumbnail(self.pixels)

    @property
    def middle(self) -> Pixels:
        return self.region[12:-12, 12:-12]

    @property
    def sides(self) -> tuple[float, float]:
        """The width and height of the part of the region that lies in the picture."""
        height, width = self.image.shape[:2]
        return (width, height) if self.box is None else self.box.inside(width, height)[2:]

    @cached_property
    def face(self) -> Pixels:
        """The region with its surroundings at a fixed exposure, for the face finder."""
        around = self.picture
        if self.box is not None:
            around = thumbnail(cut(self.image, self.box, self.limits.face_context))
        return brightened(around, 230 / np.maximum(highlights(around), 1))

    def confidence(self, pixels: Pixels) -> Number:
        """That the thumbnail shows a face."""
        assert self.faces is not None
        return self.faces.confidence(pixels)

    @cached_property
    def upright(self) -> Number:
        """The face finder's confidence in the face as it is."""
        return self.confidence(self.face)

    @cached_property
    def turned(self) -> Number:
        """Its confidence at the best other quarter turn, or 0 where the face is clearly upright.

        YuNet finds an inverted face too, but is less sure of it than of the same face upright.
        """

        def at(quarters: int) -> Number:
            return self.confidence(np.rot90(self.face, quarters))

        def best() -> Number:
            is_clear = self.upright >= self.limits.not_sideways
            return np.maximum(
                at(2), choose(is_clear, lambda: 0.0, lambda: np.maximum(at(1), at(3)))
            )

        return choose(self.upright >= self.limits.not_inverted, lambda: 0.0, best)
