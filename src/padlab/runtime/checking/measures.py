"""The measures that the capture checks take, on thumbnails.

Exposure and colour are measured on the whole picture or on its highlights, and the other measures
are ratios, or of the sensor's noise, so that none depends on how dark the skin is.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.primitives import (
    Number,
    brightened,
    brightest,
    grey_details,
    resized,
    top_percent,
    warped,
    whole,
)

_SIDE = 64


def thumbnail(image: Pixels, side: int = _SIDE) -> Pixels:
    """Shrink to a square from a grid of samples, so that the cost does not grow with the size."""
    return resized(resized(image, 2 * side, 2 * side, "linear"), side, side, "area")


def scaled(image: Pixels, scale: Number) -> Pixels:
    height, width = (whole(np.maximum(np.rint(side * scale), 1)) for side in image.shape[:2])
    return resized(image, height, width, "area")


def well_exposed(pixels: Pixels) -> Pixels:
    return brightened(pixels, 230 / np.maximum(highlights(pixels), 1))


def in_square(image: Pixels, side: int) -> Pixels:
    """Fit a picture into a black square, in its own proportions and at a fixed exposure."""
    scale = side / np.maximum(*image.shape[:2])
    height, width = (whole(np.maximum(np.rint(own * scale), 1)) for own in image.shape[:2])
    small = resized(resized(image, 2 * height, 2 * width, "linear"), height, width, "area")
    return np.pad(well_exposed(small), ((0, side - height), (0, side - width), (0, 0)))


def highlights(pixels: Pixels) -> Number:
    return top_percent(brightest(pixels))


def chroma(pixels: Pixels) -> Number:
    return top_percent(brightest(pixels) - ~brightest(~pixels))


def clipped(pixels: Pixels, level: int) -> Number:
    """Return the share of pixels that are clipped in green. Red clips even on well-lit skin."""
    return np.mean(pixels[..., 1] >= level)


def shine(pixels: Pixels, level: int) -> Number:
    """Return the share of pixels that are clipped in any channel."""
    return np.mean(brightest(pixels) >= level)


def colour_range(pixels: Pixels) -> Number:
    """Return the largest difference among 8 × 8 averaged cells, which ignores sensor noise."""
    cells = resized(pixels, 8, 8, "area")
    return np.max(np.max(cells, axis=(0, 1)) - np.min(cells, axis=(0, 1)))


def repeated_share(pixels: Pixels) -> Number:
    """Return the share of pixels that equal their right and lower neighbours, as in a drawing."""
    corner = pixels[:-1, :-1]
    same = np.equal(corner, pixels[1:, :-1]) & np.equal(corner, pixels[:-1, 1:])
    return np.mean(same[..., 0] & same[..., 1] & same[..., 2])


def cyan_and_warm(pixels: Pixels, tint: float) -> tuple[Number, Number]:
    """Return the shares of cyan pixels and of warm pixels.

    Red is the strongest channel in skin of any tone, and the weakest in cyan.
    """
    red, green, blue = (pixels[..., channel].astype(np.float32) for channel in range(3))
    return np.mean(red < np.minimum(green, blue) - tint), np.mean(red > green + tint)


def _details(pixels: Pixels, sigma: float, margin: int) -> NDArray[Any]:
    return grey_details(pixels, sigma)[margin:-margin, margin:-margin]


def _strength(details: NDArray[Any]) -> Number:
    """Return the root mean square, kept above 0 so that it is safe to divide by."""
    return np.maximum(np.sqrt(np.mean(details * details)), 1e-30)


def sharpness(pixels: Pixels) -> Number:
    """Return the ratio of fine detail to fine and coarse detail, which contrast does not change."""
    fine = _details(pixels, 1, 4)
    return np.sqrt(np.mean(fine * fine)) / _strength(_details(pixels, 3, 4))


def skin_texture(face: Pixels) -> Number:
    """Return a sharpness that uses the median detail, since beauty filters keep the edges."""
    pixels = thumbnail(face, 2 * _SIDE)
    return np.median(np.abs(_details(pixels, 1, 16))) / _strength(_details(pixels, 4, 16))


def edge_sharpness(face: Pixels) -> Number:
    """Return the sharpness of the strongest edges alone, which blur lowers and a filter keeps."""
    pixels = thumbnail(face, 2 * _SIDE)
    fine, coarse = (top_percent(np.abs(_details(pixels, sigma, 16))) for sigma in (1, 4))
    return fine / np.maximum(coarse, 1e-30)


def noise(pixels: Pixels) -> Number:
    """Estimate the standard deviation of white noise, in grey levels.

    This uses Immerkær's 3 × 3 mask, which cancels shading and straight edges, and the median of
    its response, which ignores the eyes and other details. The mask is applied one axis at a time.
    """
    padded = np.pad(pixels, ((1, 1), (1, 1), (0, 0))).astype(np.float32)  # It may be one pixel.
    grey = 0.299 * padded[..., 0] + 0.587 * padded[..., 1] + 0.114 * padded[..., 2]
    down = grey[:-2, :] - 2 * grey[1:-1, :] + grey[2:, :]
    response = down[:, :-2] - 2 * down[:, 1:-1] + down[:, 2:]
    # The mask multiplies noise by 6, and half of normal noise is within 0.6745 deviations of 0.
    return np.median(np.abs(response)) / (6 * 0.6745)


def coarse_detail(pixels: Pixels) -> Number:
    """Return the coarse detail in grey levels. A smooth glow or sensor noise has almost none."""
    details = _details(thumbnail(pixels, _SIDE // 2), 1, 3)
    return _strength(details - np.mean(details))


def grey_thumbnail(image: Pixels) -> Pixels:
    """Return a grey thumbnail that averages every pixel, and so is nearly free of codec noise."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.uint8)


def tilted(small: Pixels, degrees: float) -> Pixels:
    """Rotate a thumbnail about its centre."""
    middle = (_SIDE - 1) / 2
    return warped(small, cv2.getRotationMatrix2D((middle, middle), degrees, 1), _SIDE)
