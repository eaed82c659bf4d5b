"""Simulate what cameras, ink and screens do to a picture."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from padlab.runtime.imaging.decode import Pixels

FloatImage: TypeAlias = NDArray[Any]
"""An image of floats, from 0 for black to 1 for white."""

_SIDE = 336
"""The blur of a recapture is given for a picture of this height, and scales with the height."""


def as_float_image(pixels: Pixels) -> FloatImage:
    return pixels.astype(np.float32) / 255


def blurred(image: FloatImage, sigma: float) -> FloatImage:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), max(sigma, 0.1))).reshape(image.shape)


def photographed(image: FloatImage, rng: Generator) -> Pixels:
    """Compress as a JPEG, as every simulated capture is, so compression predicts no class."""
    return as_jpeg(image, int(rng.uniform(78, 99)))


def as_pixels(image: FloatImage) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(image.clip(0, 1), alpha=255), np.uint8)


def as_jpeg(image: FloatImage, quality: int) -> Pixels:
    encoded = cv2.imencode(
        ".jpg", as_pixels(image[..., ::-1]), (cv2.IMWRITE_JPEG_QUALITY, quality)
    )[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.uint8)[..., ::-1].copy()


def tint(rng: Generator, spread: float, mean: tuple[float, ...] = (0, 0, 0)) -> FloatImage:
    return np.exp(rng.normal(mean, spread)).astype(np.float32)


def through_another_camera(image: FloatImage, rng: Generator) -> FloatImage:
    """Change the exposure, white balance, gamma, sharpness and noise at random."""
    gains = tint(rng, 0.06) * math.exp(rng.uniform(-0.4, 0.25))
    image = (image * gains).clip(0, 1) ** math.exp(rng.uniform(-0.3, 0.3))
    image += rng.uniform(-0.7, 0.7) * (image - blurred(image, 1))
    return with_noise(image, rng.uniform(0, 0.012), rng)


def with_noise(image: FloatImage, spread: float, rng: Generator) -> FloatImage:
    return np.asarray(image + spread * rng.standard_normal(image.shape, np.float32), np.float32)


def on_screen(image: FloatImage, rng: Generator) -> FloatImage:
    """Simulate a screen: brighter, bluer and higher in contrast, with curved moiré fringes."""
    down, across = _coordinates(image)
    vivid = _saturated(image, rng.uniform(0.9, 1.6)).clip(0, 1) ** rng.uniform(0.9, 1.6)
    gains = rng.uniform(1, 1.6) * tint(rng, 0.07, (-0.04, 0, 0.08))
    angle, bend = rng.uniform(0, math.pi), rng.normal(0, 0.2)
    along = across * math.cos(angle) + down * math.sin(angle) + bend * (across - 0.5) ** 2
    by_colour = rng.uniform(0, 2) * np.arange(3, dtype=np.float32)
    fringes = np.sin(2 * math.pi * rng.uniform(10, 45) * along + by_colour)
    return np.asarray(vivid * gains * (1 + rng.uniform(0, 0.06) * fringes)).clip(0, 1)


def in_ink(image: FloatImage, rng: Generator) -> FloatImage:
    """Simulate a print: paler and flatter than the scene, with the grain of the paper."""
    ink = _saturated(image, rng.uniform(0.5, 1.1)).clip(0, 1) ** rng.uniform(0.8, 1.4)
    black, white = rng.uniform(0.05, 0.22), rng.uniform(0.75, 0.95)
    grain = rng.uniform(0.01, 0.05) * rng.standard_normal((*ink.shape[:2], 1), np.float32)
    return np.asarray((black + (white - black) * ink) * tint(rng, 0.05) + blurred(grain, 0.6))


def on_a_sheet(image: FloatImage, margin: int, rng: Generator) -> FloatImage:
    """Simulate a good print with a white margin, and a little less contrast and colour."""
    ink = _saturated(image, rng.uniform(0.6, 1))
    sheet = np.pad(ink, ((margin, margin), (margin, margin), (0, 0)), constant_values=1)
    black, white = rng.uniform(0.03, 0.15), rng.uniform(0.7, 0.95)
    return np.asarray((black + (white - black) * sheet) * tint(rng, 0.03))


def recaptured(
    image: FloatImage, medium: Callable[[FloatImage, Generator], FloatImage], rng: Generator
) -> FloatImage:
    """Simulate a photo of a print or screen: blur the scene, apply `medium`, and add a glare."""
    sigma = math.exp(rng.uniform(math.log(0.3), math.log(3.3))) * len(image) / _SIDE
    down, across = _coordinates(image)
    distance = (across - rng.random()) ** 2 + (down - rng.random()) ** 2
    glare = rng.uniform(0, 0.25) * np.exp(-distance / rng.uniform(0.03, 0.3))
    return np.asarray(medium(blurred(image, sigma), rng) + glare)


def _coordinates(image: FloatImage) -> tuple[FloatImage, FloatImage]:
    """Return the y and x coordinates of the pixels, as fractions of the picture's height."""
    rows, columns = (np.arange(side, dtype=np.float32) / len(image) for side in image.shape[:2])
    return rows[:, None, None], columns[None, :, None]


def _saturated(image: FloatImage, factor: float) -> FloatImage:
    grey = (image @ np.full(3, 1 / 3, np.float32))[..., None]
    return np.asarray(grey + factor * (image - grey))
