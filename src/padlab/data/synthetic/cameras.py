"""Simulated phone cameras: each has its own lens, colour, noise, sharpening and compression."""

import io
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from padlab.data.synthetic.fields import Field, grid, in_colour, recolour
from padlab.data.synthetic.media import blurred


@dataclass(frozen=True)
class Camera:
    white_balance: tuple[float, float, float]
    saturation: float
    gamma: float
    softness: float
    """The lens's blur, in pixels."""
    vignette: float
    noise: float
    sharpening: float
    jpeg_quality: int

    def photograph(self, rng: Generator, scene: Field) -> bytes:
        size = len(scene)
        x, y = grid(size, size)
        falloff = 1 - self.vignette * 2 * ((x / size - 0.5) ** 2 + (y / size - 0.5) ** 2)
        picture: Field = blurred(scene, self.softness * rng.uniform(0.8, 1.4)) * in_colour(falloff)
        noise = rng.standard_normal((size, size), dtype=np.float32)
        picture += in_colour(noise * (self.noise * rng.uniform(0.6, 1.4)))
        picture += self.sharpening * (picture - blurred(picture, 1.2))
        picture = recolour(picture, saturation=self.saturation, gains=self.white_balance)
        levels = np.rint(np.clip(picture, 0, 1) * 255).astype(np.uint8)
        curve = np.rint(np.linspace(0, 1, 256) ** self.gamma * 255).astype(np.uint8)
        file = io.BytesIO()
        Image.fromarray(cv2.LUT(levels, curve)).save(file, "JPEG", quality=self.jpeg_quality)
        return file.getvalue()


CAMERAS = (
    Camera((1.00, 1.00, 1.00), 1.00, 1.00, 0.50, 0.08, 0.006, 0.4, 93),
    Camera((1.03, 1.00, 0.96), 1.08, 1.10, 0.55, 0.15, 0.010, 1.2, 88),
    Camera((0.95, 1.00, 1.05), 0.88, 0.90, 0.70, 0.28, 0.018, 0.2, 80),
    Camera((0.98, 1.03, 0.96), 0.95, 1.05, 0.85, 0.20, 0.004, 1.6, 75),
    Camera((1.03, 0.97, 1.03), 1.08, 0.85, 0.45, 0.04, 0.014, 0.0, 96),
    Camera((1.02, 1.02, 0.90), 0.80, 1.20, 0.65, 0.35, 0.024, 0.7, 70),
)
