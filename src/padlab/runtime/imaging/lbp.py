"""Histograms of uniform, rotation-invariant local binary patterns."""

import functools
import math
from typing import Annotated

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from padlab.runtime.imaging.decode import Pixels

# With whole weights of this sum, every product with a byte is exact in float32. So a neighbour
# that equals the centre always counts as set, and the codes are the same on every processor.
_WEIGHT_SUM = 65_000

_Points = Annotated[int, Field(ge=4, le=64)]
_Radius = Annotated[int, Field(ge=1, le=3)]  # OpenCV filters wider kernels by an inexact DFT


class Lbp(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    rings: tuple[tuple[_Points, _Radius], ...] = Field(
        default=((8, 1), (16, 2), (24, 3)), min_length=1, max_length=8
    )
    """The number of neighbours and their distance, for each scale."""
    grid: int = Field(default=8, ge=1, le=32)
    """Cells along each side."""

    @property
    def length(self) -> int:
        return self.grid**2 * sum(points + 2 for points, _ in self.rings)

    def features(self, crop: Pixels) -> NDArray[np.float32]:
        """For each ring, and each cell in reading order, the share of pixels with each code."""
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
    """How many neighbours are at least as bright as each pixel, if they form one arc.

    Any other pattern gets `points + 1`. Beyond the border, the picture is black.
    """
    picture = grey.astype(np.float32)
    brighter, changes = np.zeros_like(grey), np.zeros_like(grey)
    previous = None
    for kernel in _neighbour_kernels(points, radius):
        difference = cv2.filter2D(picture, -1, kernel, borderType=cv2.BORDER_CONSTANT)
        bit = (difference >= 0).view(np.uint8)
        brighter += bit
        if previous is not None:
            changes += bit ^ previous  # a ring's changes are even, so the last pair is not needed
        previous = bit
    return np.maximum(brighter, (changes > 2) * np.uint8(points + 1))


@functools.cache
def _neighbour_kernels(points: int, radius: int) -> NDArray[np.float32]:
    """For each neighbour, a filter that gives its interpolated value less the centre's."""
    offsets = np.arange(-radius, radius + 1)
    kernels = np.empty((points, offsets.size, offsets.size), np.float32)
    for point, kernel in enumerate(kernels):
        angle = 2 * math.pi * point / points
        down = (1 - abs(offsets + radius * math.sin(angle))).clip(0)
        across = (1 - abs(offsets - radius * math.cos(angle))).clip(0)
        kernel[:] = np.round(np.outer(down, across) * _WEIGHT_SUM)
        kernel[radius, radius] -= kernel.sum()
    return kernels
