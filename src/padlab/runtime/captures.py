"""The forms in which a caller can pass a capture."""

import os
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from padlab.runtime.imaging.decode import ImageSource
from padlab.support.errors import PadlabError

Capture: TypeAlias = ImageSource | Sequence[ImageSource]
"""A capture is an image, a video (as a path or bytes), or the frames of a clip."""
Channels: TypeAlias = Literal["rgb", "bgr"]


def frames_of(capture: Capture) -> Sequence[ImageSource] | None:
    """Return the frames if the capture is a list or a 4-D array of them, and otherwise None."""
    stacked = isinstance(capture, np.ndarray) and capture.ndim == 4
    if not (stacked or isinstance(capture, list | tuple)):
        return None
    frames = list(cast("Sequence[ImageSource]", capture))
    if not frames:
        raise PadlabError("The list of frames is empty. Pass at least one.", "bad_capture")
    return frames


def in_rgb(image: object, channels: Channels | None) -> ImageSource:
    """Validate an image, and convert it to RGB if it is a BGR array.

    An array does not record its channel order, and the wrong order skews every score, so the caller
    must state it.
    """
    if channels not in (None, "rgb", "bgr"):
        raise PadlabError(f"channels must be 'rgb' or 'bgr', not {channels!r}.", "bad_option")
    if isinstance(image, np.ndarray):
        return _array_in_rgb(image, channels)
    if isinstance(image, bytearray | memoryview):
        image = bytes(image)
    if not isinstance(image, str | os.PathLike | bytes | Image.Image):
        hint = " cv2.imread returns None for a file that it cannot read." if image is None else ""
        raise PadlabError(
            "A capture must be a path, bytes, a PIL image, an array or a list of frames, not "
            f"{type(image).__name__}.{hint}",
            "bad_capture",
        )
    if channels == "bgr":
        raise PadlabError(
            "channels='bgr' is for arrays only, since files and PIL images record their own "
            "channel order. Pass the array itself, or leave channels out.",
            "conflicting_options",
        )
    return image


def _array_in_rgb(array: NDArray[Any], channels: Channels | None) -> NDArray[Any]:
    grey = array.ndim == 2 or array.shape[2:] == (1,)
    shaped = array.size > 0 and (grey or array.shape[2:] in ((3,), (4,)))
    if not shaped or array.dtype not in (np.uint8, np.uint16):
        raise PadlabError(
            "An image array must have the shape height × width × 3, and hold uint8 values from 0 "
            f"to 255. This one is {' × '.join(map(str, array.shape))}, of {array.dtype}.",
            "bad_capture",
        )
    if grey:
        return array.reshape(array.shape[:2])
    if channels is None:
        raise PadlabError(
            "padlab cannot tell an array's channel order. Pass channels='bgr' if it came from "
            "OpenCV, or channels='rgb' if it came from Pillow, imageio or PyAV.",
            "missing_option",
        )
    if channels == "rgb":
        return array
    return array.take([2, 1, 0, 3][: array.shape[2]], axis=2)
