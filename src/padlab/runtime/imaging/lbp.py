"""Histograms of uniform, rotation-invariant local binary patterns."""

import functools
import math
from typing import Annotated

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from padlab.runtime.imaging.decode import Pixels

# With integer weights of this sum, every product with a byte is exact in float32. A neighbour
# that equals the centre then always counts as set, and every processor gives the same codes.
_WEIGHT_SUM = 65_000

_Points = Annotated[int, Field(ge=4, le=64)]
# The radius is at most 3, because OpenCV applies wider kernels with an inexact DFT.
_Radius = Annotated[int, Field(ge=1, le=3)]


class Lbp(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    rings: tuple[tuple[_Points, _Radius], ...] = Field(
        default=((8, 1), (16, 2), (24, 3)), min_length=1, max_length=8
    )
    """Each ring gives the number of neighbours and their distance, for one scale."""
    grid: int = Field(default=8, ge=1, le=32)
    """The crop is divided into this many cells along each side."""

    @property
    def length(self) -> int:
        return self.grid**2 * sum(points + 2 for points, _ in self.rings)

    def features(self, crop: Pixels) -> NDArray[np.float32]:
        """Return the share of pixels with each code, for each ring and each cell, row by row."""
        grey = np.asarray(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), np.uint8)
        rows, columns = (np.arange(side) * self.grid // side for side in grey.shape)
        cells = rows[:, None] * self.grid + columns
        histograms = []
        for points, radius in self.rings:
            bins = cells * (points + 2) + uniform_codes(grey, points, radius)
            counts = np.bincount(bins.ravel(), minlength=self.grid**2 * (points + 2))
            by_cell = counts.reshape(self.grid**2, -1)
            histograms.append(by_cell / by_cell.sum(axis=1, keepdims=True).clip(1))
        return np.concatenate(histograms, axis=None, dtype=np.float32)


def uniform_codes(grey: NDArray[np.uint8], points: int, radius: int) -> NDArray[np.uint8]:
    """Return each pixel's code: the number of neighbours that are at least as bright as it.

    If those neighbours do not form one arc, the code is `points + 1`. Pixels beyond the border
    count as black.
    """
    picture = grey.astype(np.float32)
    brighter, changes = np.zeros_like(grey), np.zeros_like(grey)
    previous = None
    for kernel in _neighbour_kernels(points, radius):
        difference = cv2.filter2D(picture, -1, kernel, borderType=cv2.BORDER_CONSTANT)
        bit = (difference >= 0).view(np.uint8)
        brighter += bit
        if previous is not None:
            # A ring always has an even number of changes, so the last pair need not be compared.
            changes += bit ^ previous
        previous = bit
    return np.maximum(brighter, (changes > 2) * np.uint8(points + 1))


@functools.cache
def _neighbour_kernels(points: int, radius: int) -> NDArray[np.float32]:
    """Return a filter for each neighbour that gives its interpolated value minus the centre's."""
    offsets = np.arange(-radius, radius + 1)
    kernels = np.empty((points, offsets.size, offsets.size), np.float32)
    for point, kernel in enumerate(kernels):
        angle = 2 * math.pi * point / points
        down = (1 - abs(offsets + radius * math.sin(angle))).clip(0)
        across = (1 - abs(offsets - radius * math.cos(angle))).clip(0)
        kernel[:] = np.round(np.outer(down, across) * _WEIGHT_SUM)
        kernel[radius, radius] -= kernel.sum()
    return kernels
