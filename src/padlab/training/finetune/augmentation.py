"""Random resized crops, flips and colour jitter, in a few passes over bytes."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from padlab.imaging.decode import Pixels

# Gentler than for ImageNet, since colour and fine texture are what give an attack away.
_LEAST_AREA, _WIDEST_RATIO = 0.7, 4 / 3
_MOST_CHANGE, _MOST_HUE_TURN = 0.2, 0.02

_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
_FROM_YIQ = np.linalg.inv(_TO_YIQ)


@dataclass(frozen=True)
class Augmentation:
    """One draw, which all views of a capture share. Lengths are fractions of the side."""

    left: float = 0
    top: float = 0
    width: float = 1
    height: float = 1
    flip: bool = False
    brightness: float = 1
    contrast: float = 1
    saturation: float = 1
    hue_turn: float = 0

    def apply(self, crop: Pixels) -> Pixels:
        side = len(crop)
        top, left = round(self.top * side), round(self.left * side)
        part = crop[top : top + round(self.height * side), left : left + round(self.width * side)]
        resized = cv2.resize(part, (side, side), interpolation=cv2.INTER_LINEAR)
        if self.flip:
            resized = cv2.flip(resized, 1)
        mean_luma = float(_TO_YIQ[0] @ cv2.mean(resized)[:3])
        return np.asarray(cv2.transform(resized, self._colour_map(mean_luma)), np.uint8)

    def _colour_map(self, mean_luma: float) -> np.ndarray:
        """All four changes of colour as one affine map, where hue is an angle in YIQ."""
        angle = 2 * math.pi * self.hue_turn
        cos, sin = self.saturation * math.cos(angle), self.saturation * math.sin(angle)
        chroma = _FROM_YIQ @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]) @ _TO_YIQ
        offset = np.full((3, 1), (1 - self.contrast) * mean_luma)
        return np.hstack([self.brightness * self.contrast * chroma, self.brightness * offset])


def draw_augmentation(rng: np.random.Generator) -> Augmentation:
    area, ratio = rng.uniform(_LEAST_AREA, 1), _WIDEST_RATIO ** rng.uniform(-1, 1)
    width, height = min(1, math.sqrt(area * ratio)), min(1, math.sqrt(area / ratio))
    brightness, contrast, saturation = rng.uniform(1 - _MOST_CHANGE, 1 + _MOST_CHANGE, 3)
    return Augmentation(
        left=rng.uniform(0, 1 - width),
        top=rng.uniform(0, 1 - height),
        width=width,
        height=height,
        flip=rng.random() < 0.5,
        brightness=brightness,
        contrast=contrast,
        saturation=saturation,
        hue_turn=rng.uniform(-_MOST_HUE_TURN, _MOST_HUE_TURN),
    )
