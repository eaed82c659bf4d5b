"""A square picture around a face, and ways to composite one picture over another."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from padlab.data.synthetic.media import FloatImage, blurred
from padlab.runtime.imaging.boxes import Box


@dataclass(frozen=True)
class Scene:
    image: FloatImage
    face: Box

    @property
    def side(self) -> int:
        return len(self.image)

    @property
    def centre(self) -> NDArray[np.float64]:
        return np.array([self.face.x + self.face.width / 2, self.face.y + self.face.height / 2])

    def showing(self, image: FloatImage) -> "Scene":
        return Scene(image, self.face)

    def mirrored(self) -> "Scene":
        face = self.face._replace(x=self.side - self.face.x - self.face.width)
        return Scene(np.ascontiguousarray(self.image[:, ::-1]), face)

    def oval(
        self, width: float, height: float, across: float = 0, down: float = 0, soft: float = 0.005
    ) -> FloatImage:
        """Return an oval alpha mask, from 0 to 1.

        Lengths are fractions of the face box's sides, and offsets are measured from its centre.
        """
        sides = np.array(self.face[2:])
        middle, axes = self.centre + sides * (across, down), sides * (width, height)
        alpha = np.zeros((self.side, self.side, 1), np.float32)
        cv2.ellipse(alpha, (middle.tolist(), axes.tolist(), 0.0), (1.0,), cv2.FILLED)
        return blurred(alpha, soft * self.face.width)

    def aligned(self, other: "Scene", rng: Generator) -> FloatImage:
        """Return the other scene's image, scaled and moved so that its face covers this one's."""
        zoom = self.face.height / other.face.height * rng.uniform(0.97, 1.12)
        return other.moved(np.column_stack([np.eye(2) * zoom, self.centre - zoom * other.centre]))

    def as_background(self, rng: Generator) -> FloatImage:
        zoom, shift = rng.uniform(0.8, 1.1), rng.uniform(-0.1, 0.1, 2) * self.side
        linear = np.diag([-zoom, zoom])
        return self.moved(
            np.column_stack([linear, (1 - linear.diagonal()) * self.side / 2 + shift])
        )

    def moved(self, affine: NDArray[np.float64]) -> FloatImage:
        size = (self.side, self.side)
        return cv2.warpAffine(self.image, affine, size, borderMode=cv2.BORDER_REFLECT)

    def portrait(self, rng: Generator) -> "Scene":
        """Crop the head and shoulders, as an attacker's photo would show them."""
        height = self.face.height * rng.uniform(1.5, 2.3)
        half = np.array([max(height * rng.uniform(0.6, 1.1), 1.3 * self.face.width), height]) / 2
        left, top = (self.centre - half).round().clip(0, self.side - 2).astype(int)
        right, bottom = (self.centre + half).round().clip((left + 2, top + 2)).astype(int)
        return Scene(self.image[top:bottom, left:right], shifted(self.face, -left, -top))


def shifted(box: Box, across: float, down: float) -> Box:
    return box._replace(x=box.x + across, y=box.y + down)


def held_up(
    thing: Scene, alpha: FloatImage, background: FloatImage, height: float, rng: Generator
) -> Scene:
    """Place `thing`, slightly tilted, in the middle of the background.

    It fills the fraction `height` of the background's height.
    """
    side = len(background)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * thing.image.shape[1::-1]
    held = (corners - corners[2] / 2) * height * side / thing.side + side / 2
    held += rng.normal(0, 0.02 * side, (4, 2))
    tilt = cv2.getPerspectiveTransform(corners.astype(np.float32), held.astype(np.float32))
    tilted = cv2.warpPerspective(np.dstack([thing.image * alpha, alpha]), tilt, (side, side))
    x, y, width, tall = thing.face
    start, end = cv2.perspectiveTransform(np.array([[(x, y), (x + width, y + tall)]], float), tilt)[
        0
    ]
    return Scene(tilted[..., :3] + (1 - tilted[..., 3:]) * background, Box(*start, *(end - start)))


def laid_over(front: FloatImage, alpha: FloatImage, back: FloatImage, rng: Generator) -> FloatImage:
    """Composite `front` over `back`, with the shadow that a sheet casts just behind it."""
    offset = (rng.uniform(-0.012, 0.012, 2) * len(back)).round().astype(int).tolist()
    shadow = blurred(np.roll(alpha, offset, (0, 1)), 0.009 * len(back)) * rng.uniform(0.1, 0.5)
    return np.asarray(front * alpha + back * (1 - shadow) * (1 - alpha))
