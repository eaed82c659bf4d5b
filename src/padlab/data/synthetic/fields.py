"""Basic operations on float32 pictures, which every stage of the finger generator uses."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

Field: TypeAlias = NDArray[np.floating[Any]]
"""A float32 array of height × width, or of height × width × RGB with white at 1."""


def field(values: ArrayLike) -> Field:
    return np.asarray(values, dtype=np.float32)


def grid(height: int, width: int) -> tuple[Field, Field]:
    """Return a row of x and a column of y coordinates, which broadcast to the picture."""
    return field(np.arange(width))[None, :], field(np.arange(height))[:, None]


def ramp(size: int, angle: float) -> Field:
    """Return each pixel's signed distance from the centre, along the direction `angle`."""
    x, y = grid(size, size)
    return (x - size / 2) * float(np.cos(angle)) + (y - size / 2) * float(np.sin(angle))


def clouds(rng: Generator, height: int, width: int, cells: tuple[int, int]) -> Field:
    """Return smooth noise with a standard deviation near 1, and `cells` bumps down and across."""
    coarse = rng.standard_normal(cells, dtype=np.float32)
    return field(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))


def in_colour(plane: Field, colour: ArrayLike = (1, 1, 1)) -> Field:
    """Multiply a grey plane by a colour. Broadcasting would do the same many times slower."""
    return field(cv2.merge([plane * part for part in field(colour)]))


def recolour(picture: Field, *, saturation: float, gains: ArrayLike, lift: float = 0) -> Field:
    grey = np.tile([0.299, 0.587, 0.114], (3, 1))
    mix = np.diag(field(gains)) @ (saturation * np.eye(3) + (1 - saturation) * grey)
    return field(cv2.transform(picture, np.column_stack([mix, np.full(3, lift)])))
