"""Simulate poor capture conditions on a picture, for both training and stress tests."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from padlab.data.synthetic.media import (
    FloatImage,
    as_float_image,
    as_jpeg,
    blurred,
    tint,
    with_noise,
)


def in_poor_conditions(image: FloatImage, face_width: float, rng: Generator) -> FloatImage:
    """Add one random fault that is common in real users' captures and is no sign of an attack."""
    match rng.choice(["blur", "smoothed skin", "dim light", "bright light", "coloured light"]):
        case "blur":
            return _out_of_focus(image, rng.uniform(0.004, 0.016), face_width, rng)
        case "smoothed skin":
            reach = rng.uniform(0.015, 0.04) * face_width
            return cv2.bilateralFilter(image, 9, rng.uniform(0.06, 0.2), reach)
        case "dim light":
            return _exposed(image, rng.uniform(0.35, 0.7), face_width, rng)
        case "bright light":
            return _exposed(image, rng.uniform(1.25, 1.8), face_width, rng)
    return _coloured(image, rng.uniform(0.1, 0.3), face_width, rng)


def _out_of_focus(image: FloatImage, share: float, face_width: float, _: Generator) -> FloatImage:
    return blurred(image, share * face_width)


def _shaken(image: FloatImage, share: float, face_width: float, rng: Generator) -> FloatImage:
    reach, angle = share * face_width / 2, rng.uniform(0, math.pi)
    offsets = np.arange(-math.ceil(reach) - 1, math.ceil(reach) + 2, dtype=np.float32)
    along = offsets * math.cos(angle) + offsets[:, None] * math.sin(angle)
    across = offsets * math.sin(angle) - offsets[:, None] * math.cos(angle)
    line = (1 - abs(across)).clip(0, 1) * (reach + 0.5 - abs(along)).clip(0, 1)
    return cv2.filter2D(image, -1, line / line.sum())


def _exposed(image: FloatImage, gain: float, _: float, __: Generator) -> FloatImage:
    return image * gain


def _coloured(image: FloatImage, strength: float, _: float, rng: Generator) -> FloatImage:
    """Add a colour cast, which is warm or cool at random."""
    warmth = strength * rng.choice([-1, 1])
    return image * tint(rng, 0.03, (warmth, 0, -warmth))


def _compressed(image: FloatImage, quality: float, _: float, __: Generator) -> FloatImage:
    return as_float_image(as_jpeg(image, int(quality)))


def _shrunk(image: FloatImage, share: float, _: float, __: Generator) -> FloatImage:
    sides = [max(1, round(share * side)) for side in image.shape[1::-1]]
    return cv2.resize(image, sides, interpolation=cv2.INTER_AREA)


def _coarse(image: FloatImage, pixels: float, face_width: float, rng: Generator) -> FloatImage:
    small = _shrunk(image, min(1, pixels / face_width), face_width, rng)
    return cv2.resize(small, image.shape[1::-1], interpolation=cv2.INTER_LINEAR)


@dataclass(frozen=True)
class Condition:
    change: Callable[[FloatImage, float, float, Generator], FloatImage]
    """A function that takes the picture, an amount, the face's width and a random generator."""
    amounts: tuple[float, ...]
    """The amount for each severity, from mild to severe."""
    wording: str
    """A format string that describes the condition, with a placeholder for the amount."""

    def spoil(
        self, image: FloatImage, severity: int, face_width: float, rng: Generator
    ) -> FloatImage:
        """Apply the condition to a picture. Severities count from 1."""
        return self.change(image, self.amounts[severity - 1], face_width, rng)

    def in_words(self, severity: int) -> str:
        return self.wording.format(self.amounts[severity - 1])


CONDITIONS = {
    "blur": Condition(_out_of_focus, (0.005, 0.01, 0.02), "a blur of {:.1%} of the face's width"),
    "shake": Condition(_shaken, (0.02, 0.05, 0.1), "a shake of {:.0%} of the face's width"),
    "noise": Condition(
        lambda image, spread, _, rng: with_noise(image, spread / 255, rng),
        (4, 10, 20),
        "noise of {:g} grey levels",
    ),
    "jpeg": Condition(_compressed, (50, 25, 10), "JPEG quality {:g}"),
    "low_resolution": Condition(
        _coarse, (96, 64, 40), "only {:g} pixels of detail across the face"
    ),
    "dim_light": Condition(_exposed, (0.7, 0.5, 0.3), "{:.0%} brightness"),
    "bright_light": Condition(_exposed, (1.25, 1.5, 2), "{:.0%} brightness"),
    "colour_cast": Condition(_coloured, (0.1, 0.2, 0.35), "a warm or cool cast of {:.0%}"),
    "distance": Condition(_shrunk, (0.7, 0.5, 0.33), "a face at {:.0%} of its size"),
}
