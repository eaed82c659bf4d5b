"""Views: the crops of a region that a classifier sees."""

from typing import Literal, TypeAlias

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.published_crops import Edge, cut_as_published

Resampling: TypeAlias = Literal["area", "bilinear", "bicubic", "area-lanczos"]
Shape: TypeAlias = Literal["square", "box"]

CUT_SCALE = 1.2
"""A crop of this many times the face box shows the face and next to none of its surroundings."""


class View(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    scale: float = Field(gt=0, le=100)
    """The crop's extent as a multiple of the box's."""
    size: int = Field(ge=8, le=4096)
    """The side, in pixels, that the crop is resized to."""
    width: int | None = Field(default=None, ge=8, le=4096)
    """For an imported model whose input is no square. `size` is then the height."""
    shape: Shape = "square"
    """A square on the box's longer side, or the box's own proportions."""
    resampling: Resampling = "area"
    """An imported model needs the one that it was trained with."""
    edge: Edge | None = None
    """For an imported model: how its own code treats the picture's edge, and rounds."""


def crop_view(image: Pixels, box: Box | None, view: View) -> Pixels:
    """The view of a box, or of the whole image where there is none."""
    if box is not None and view.edge:
        image = cut_as_published(image, box, view.scale, view.shape == "square", view.edge)
    elif box is not None:
        image = cut(image, box, view.scale, view.shape)
    return resize(image, view.size, view.width or view.size, view.resampling)


def cut(image: Pixels, box: Box, scale: float, shape: Shape = "square") -> Pixels:
    """The pixels around a box, at their own resolution."""
    left, top, columns, rows = window(image.shape[1], image.shape[0], box, scale, shape)
    return image[top : top + rows, left : left + columns]


def window(
    image_width: int, image_height: int, box: Box, scale: float, shape: Shape = "square"
) -> tuple[int, int, int, int]:
    """It slides and shrinks to stay inside the picture: padding would look like a bezel."""
    width, height = max(box.width, 1.0), max(box.height, 1.0)
    if shape == "square":
        width = height = max(width, height)
    scale = min(scale, image_width / width, image_height / height)
    columns, rows = max(1, round(width * scale)), max(1, round(height * scale))
    left = min(max(round(box.x + (box.width - columns) / 2), 0), image_width - columns)
    top = min(max(round(box.y + (box.height - rows) / 2), 0), image_height - rows)
    return left, top, columns, rows


def resize(image: Pixels, height: int, width: int, resampling: Resampling = "area") -> Pixels:
    method = cv2.INTER_CUBIC if resampling == "bicubic" else cv2.INTER_LINEAR
    # Averaging when shrinking keeps a screen's pixel grid from aliasing by chance.
    if resampling.startswith("area") and image.shape[0] >= height and image.shape[1] >= width:
        method = cv2.INTER_AREA
    elif resampling == "area-lanczos":
        method = cv2.INTER_LANCZOS4
    return np.asarray(cv2.resize(image, (width, height), interpolation=method), dtype=np.uint8)
