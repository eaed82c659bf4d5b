"""One region of a picture, in the forms that the capture checks need."""

from dataclasses import dataclass
from functools import reduce
from typing import Protocol

import numpy as np
from propcache.api import cached_property

from padlab.runtime.checking import measures
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.checking.measures import highlights, thumbnail
from padlab.runtime.imaging.bars import without_bars
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.crops import Shape, cut
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.primitives import Number, choose, rarely_both

_CROP_SCALE, _CROP_SIDE = 2.7, 224
"""A usual face classifier sees this many times the face's box, at this many pixels."""


class FaceScorer(Protocol):
    def confidence(self, image: Pixels) -> Number: ...


@dataclass
class Shot:
    """A shot is the region that a capture check examines, with the picture around it.

    Each thumbnail and confidence is computed once, when a check first asks for it.
    """

    image: Pixels
    box: Box | None
    """The region's box, or None if the whole picture is judged."""
    limits: CheckLimits
    faces: FaceScorer | None = None
    box_is_given: bool = False

    @cached_property
    def unbarred(self) -> tuple[Pixels, Box | None]:
        """Return the picture without any black bars, and the region's box in that."""
        return without_bars(self.image, self.box, self.limits.black_bar)

    def around(self, scale: float, shape: Shape = "square") -> Pixels:
        """Return a crop of this many times the region's box, or else the whole picture."""
        image, box = self.unbarred
        return image if box is None else cut(image, box, scale, shape)

    @cached_property
    def picture(self) -> Pixels:
        """Return a thumbnail of the whole picture."""
        return thumbnail(self.unbarred[0])

    @cached_property
    def highlights(self) -> Number:
        return highlights(self.picture)

    @property
    def pixels(self) -> Pixels:
        """Return the region at its full resolution."""
        return self.around(1, "box")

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
        image, box = self.unbarred
        height, width = image.shape[:2]
        return (width, height) if box is None else box.inside(width, height)[2:]

    def is_noisier(self, most: Number) -> Number:
        """Return whether a face's noise exceeds `most`, at the size at which a classifier sees it.

        A sensor's noise is everywhere, unlike the grain of a beard or a hedge, so both the face
        and its surroundings must show it. A fingertip is never noisy, since ridges are as fine.
        """
        if self.faces is None:
            return False
        crop = self.around(_CROP_SCALE)
        scale = np.minimum(_CROP_SIDE / np.minimum(*crop.shape[:2]), 1)

        def shows_it(pixels: Pixels) -> Number:
            return measures.noise(measures.scaled(pixels, scale)) > most

        return rarely_both(shows_it(self.pixels), lambda: shows_it(crop))

    @cached_property
    def sharpness(self) -> Number:
        return measures.sharpness(self.region)

    @cached_property
    def has_sharp_edges(self) -> Number:
        least = self.limits.sharp_edges
        return bool(self.faces and least) and measures.edge_sharpness(self.pixels) >= least

    @cached_property
    def face(self) -> Pixels:
        """Return a thumbnail of the region and its surroundings, for the face finder.

        It is brightened to a fixed exposure.
        """
        return measures.well_exposed(thumbnail(self.around(self.limits.face_context)))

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

    def is_turned_in(self, pixels: Pixels, side: int, least: float) -> Number:
        """Return whether rotating a picture shows a likelier face, with at least this confidence.

        The face finder looks at a copy whose longer side is `side`, a multiple of 32.
        """
        square = measures.in_square(pixels, side)
        upright, *turned = (self.confidence(np.rot90(square, quarters)) for quarters in range(4))
        return reduce(np.maximum, turned) > np.maximum(upright, least)

    def is_turned_picture(self) -> Number:
        """Return whether the whole picture shows a clear face only when it is rotated."""
        least = self.limits.turned_picture
        if self.faces is None or least is None:
            return False
        return self.is_turned_in(self.unbarred[0], 192, least)
