"""Views: the crops of a region that a classifier sees."""

from collections.abc import Callable
from typing import Literal, TypeAlias, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.primitives import Method, choose, resized, whole
from padlab.runtime.imaging.published_crops import Edge, cut_as_published

Resampling: TypeAlias = Literal["area", "bilinear", "bicubic", "area-lanczos"]
Shape: TypeAlias = Literal["square", "box"]

CUT_SCALE = 1.2
"""A crop of this many times the face box shows the face and almost none of its surroundings."""


class View(BaseModel):
    """A view says how to crop and resize a region for one of the classifier's inputs."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    scale: float = Field(gt=0, le=100)
    """The crop is this many times the size of the box."""
    size: int = Field(ge=8, le=4096)
    """The crop is resized to this side, in pixels."""
    width: int | None = Field(default=None, ge=8, le=4096)
    """The width of an imported model's input, if that is not square. `size` is then the height."""
    shape: Shape = "square"
    """The crop is either a square on the box's longer side, or has the box's proportions."""
    resampling: Resampling = "area"
    """An imported model needs the resampling method that it was trained with."""
    edge: Edge | None = None
    """How an imported model's own code rounds a crop and treats the picture's edge."""


def crop_view(image: Pixels, box: Box | None, view: View) -> Pixels:
    """Crop and resize a box as the view says. With no box, resize the whole image."""
    if box is not None and view.edge:
        image = cut_as_published(image, box, view.scale, view.shape == "square", view.edge)
    elif box is not None:
        image = cut(image, box, view.scale, view.shape)
    return resize(image, view.size, view.width or view.size, view.resampling)


def cut(image: Pixels, box: Box, scale: float, shape: Shape = "square") -> Pixels:
    """Return the pixels around a box, without resizing them."""
    left, top, columns, rows = window(image.shape[1], image.shape[0], box, scale, shape)
    return image[top : top + rows, left : left + columns]


def window(
    image_width: int, image_height: int, box: Box, scale: float, shape: Shape = "square"
) -> tuple[int, int, int, int]:
    """Return the left, top, width and height of the crop around a box.

    The crop is moved and shrunk to stay inside the picture, since padding would look like a bezel.
    """
    width, height = np.maximum(box.width, 1.0), np.maximum(box.height, 1.0)
    if shape == "square":
        width = height = np.maximum(width, height)
    scale = np.minimum(scale, np.minimum(image_width / width, image_height / height))

    def span(start: float, length: float, side: float, limit: int) -> tuple[int, int]:
        count = np.maximum(np.rint(side * scale), 1)
        first = np.minimum(np.maximum(np.rint(start + (length - count) / 2), 0), limit - count)
        return whole(first), whole(count)

    left, columns = span(box.x, box.width, width, image_width)
    top, rows = span(box.y, box.height, height, image_height)
    return left, top, columns, rows


def resize(image: Pixels, height: int, width: int, resampling: Resampling = "area") -> Pixels:
    def by(method: Method) -> Callable[[], Pixels]:
        return lambda: resized(image, height, width, method)

    if not resampling.startswith("area"):
        return by("cubic" if resampling == "bicubic" else "linear")()
    # Averaging while shrinking stops a screen's pixel grid from causing chance aliasing.
    shrinks = (image.shape[0] >= height) & (image.shape[1] >= width)
    enlarged = by("lanczos" if resampling == "area-lanczos" else "linear")
    return cast("Pixels", choose(shrinks, by("area"), enlarged))
