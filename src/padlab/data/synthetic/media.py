"""What cameras, ink and screens do to a picture. Lengths scale with a side of 336 pixels."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from padlab.runtime.imaging.decode import Pixels

FloatImage: TypeAlias = NDArray[Any]
"""Floats, from 0 for black to 1 for white."""

_SIDE = 336


def as_light(pixels: Pixels) -> FloatImage:
    return pixels.astype(np.float32) / 255


def blurred(light: FloatImage, sigma: float) -> FloatImage:
    return np.asarray(cv2.GaussianBlur(light, (0, 0), max(sigma, 0.1))).reshape(light.shape)


def photographed(light: FloatImage, rng: Generator) -> Pixels:
    """Every simulated capture ends as a JPEG, so that compression tells no class."""
    return as_jpeg(light, int(rng.uniform(78, 99)))


def as_pixels(light: FloatImage) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(light.clip(0, 1), alpha=255), np.uint8)


def as_jpeg(light: FloatImage, quality: int) -> Pixels:
    encoded = cv2.imencode(
        ".jpg", as_pixels(light[..., ::-1]), (cv2.IMWRITE_JPEG_QUALITY, quality)
    )[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.uint8)[..., ::-1].copy()


def tint(rng: Generator, spread: float, mean: tuple[float, ...] = (0, 0, 0)) -> FloatImage:
    return np.exp(rng.normal(mean, spread)).astype(np.float32)


def through_another_camera(light: FloatImage, rng: Generator) -> FloatImage:
    """With another exposure, white balance, gamma, sharpness and noise."""
    gains = tint(rng, 0.06) * math.exp(rng.uniform(-0.4, 0.25))
    light = (light * gains).clip(0, 1) ** math.exp(rng.uniform(-0.3, 0.3))
    light += rng.uniform(-0.7, 0.7) * (light - blurred(light, 1))
    return with_noise(light, rng.uniform(0, 0.012), rng)


def with_noise(light: FloatImage, spread: float, rng: Generator) -> FloatImage:
    return np.asarray(light + spread * rng.standard_normal(light.shape, np.float32), np.float32)


def on_screen(light: FloatImage, rng: Generator) -> FloatImage:
    """Brighter, bluer and harder than the scene, under curved moiré fringes."""
    down, across = _places(light)
    vivid = _saturated(light, rng.uniform(0.9, 1.6)).clip(0, 1) ** rng.uniform(0.9, 1.6)
    gains = rng.uniform(1, 1.6) * tint(rng, 0.07, (-0.04, 0, 0.08))
    angle, bend = rng.uniform(0, math.pi), rng.normal(0, 0.2)
    along = across * math.cos(angle) + down * math.sin(angle) + bend * (across - 0.5) ** 2
    by_colour = rng.uniform(0, 2) * np.arange(3, dtype=np.float32)
    fringes = np.sin(2 * math.pi * rng.uniform(10, 45) * along + by_colour)
    return np.asarray(vivid * gains * (1 + rng.uniform(0, 0.06) * fringes)).clip(0, 1)


def in_ink(light: FloatImage, rng: Generator) -> FloatImage:
    """Paler and flatter than the scene, with the paper's grain."""
    ink = _saturated(light, rng.uniform(0.5, 1.1)).clip(0, 1) ** rng.uniform(0.8, 1.4)
    black, white = rng.uniform(0.05, 0.22), rng.uniform(0.75, 0.95)
    grain = rng.uniform(0.01, 0.05) * rng.standard_normal((*ink.shape[:2], 1), np.float32)
    return np.asarray((black + (white - black) * ink) * tint(rng, 0.05) + blurred(grain, 0.6))


def on_a_sheet(light: FloatImage, margin: int, rng: Generator) -> FloatImage:
    """A good print, which has a little less contrast and colour than the scene."""
    ink = _saturated(light, rng.uniform(0.6, 1))
    sheet = np.pad(ink, ((margin, margin), (margin, margin), (0, 0)), constant_values=1)
    black, white = rng.uniform(0.03, 0.15), rng.uniform(0.7, 0.95)
    return np.asarray((black + (white - black) * sheet) * tint(rng, 0.03))


def recaptured(
    light: FloatImage, medium: Callable[[FloatImage, Generator], FloatImage], rng: Generator
) -> FloatImage:
    """From nearly sharp to soft, off in tone, and with a glare."""
    sigma = math.exp(rng.uniform(math.log(0.3), math.log(3.3))) * len(light) / _SIDE
    down, across = _places(light)
    distance = (across - rng.random()) ** 2 + (down - rng.random()) ** 2
    glare = rng.uniform(0, 0.25) * np.exp(-distance / rng.uniform(0.03, 0.3))
    return np.asarray(medium(blurred(light, sigma), rng) + glare)


def _places(light: FloatImage) -> tuple[FloatImage, FloatImage]:
    """Down and across, in heights of the picture."""
    rows, columns = (np.arange(side, dtype=np.float32) / len(light) for side in light.shape[:2])
    return rows[:, None, None], columns[None, :, None]


def _saturated(light: FloatImage, factor: float) -> FloatImage:
    grey = (light @ np.full(3, 1 / 3, np.float32))[..., None]
    return np.asarray(grey + factor * (light - grey))
