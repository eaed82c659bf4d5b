"""One region of a picture, as the capture checks look at it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.checking.measures import highlights, thumbnail
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.crops import cut
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.faces import FaceFinder


@dataclass
class Shot:
    """Each thumbnail and confidence is computed once, when a check first asks for it."""

    image: Pixels
    box: Box | None
    """None where the whole picture is judged."""
    limits: CheckLimits
    faces: FaceFinder | None = None
    box_is_given: bool = False

    @cached_property
    def picture(self) -> Pixels:
        return thumbnail(self.image)

    @cached_property
    def highlights(self) -> int:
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
        return np.asarray(cv2.convertScaleAbs(around, alpha=230 / max(highlights(around), 1)))

    def confidence(self, pixels: Pixels) -> float:
        """That the thumbnail shows a face."""
        assert self.faces is not None
        return self.faces.confidence(pixels)

    @cached_property
    def upright(self) -> float:
        """The face finder's confidence in the face as it is."""
        return self.confidence(self.face)

    @cached_property
    def turned(self) -> float:
        """Its confidence at the best other quarter turn, or 0 where the face is clearly upright.

        YuNet finds an inverted face too, but is less sure of it than of the same face upright.
        """
        if self.upright >= self.limits.not_inverted:
            return 0.0
        turns = (2,) if self.upright >= self.limits.not_sideways else (1, 2, 3)
        return max(self.confidence(np.rot90(self.face, quarters)) for quarters in turns)
