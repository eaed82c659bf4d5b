"""What the capture checks measure, on thumbnails.

Exposure and colour are read from the whole picture or from highlights, and the other measures
are ratios, so that none follows how dark the skin is.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from padlab.runtime.imaging.decode import Pixels

_SIDE = 64


def thumbnail(image: Pixels, side: int = _SIDE) -> Pixels:
    """From a grid of samples, so that a large picture costs no more than a small one."""
    sampled = cv2.resize(image, (2 * side, 2 * side), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.resize(sampled, (side, side), interpolation=cv2.INTER_AREA), np.uint8)


def brightest(pixels: Pixels) -> Pixels:
    return np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])


def _top_percent(values: Pixels) -> int:
    """The 99th percentile, which a lamp or a caption does not move."""
    rank = values.size * 99 // 100
    return int(np.partition(values, rank, axis=None)[rank])


def highlights(pixels: Pixels) -> int:
    return _top_percent(brightest(pixels))


def chroma(pixels: Pixels) -> int:
    return _top_percent(brightest(pixels) - ~brightest(~pixels))


def clipped(pixels: Pixels, level: int) -> float:
    """The share that is clipped in green. Red clips on skin that is still well lit."""
    return float(np.mean(pixels[..., 1] >= level))


def shine(pixels: Pixels, level: int) -> float:
    """The share that is clipped in any channel."""
    return float(np.mean(brightest(pixels) >= level))


def colour_range(pixels: Pixels) -> int:
    """Of 64 averaged parts, so that a sensor's noise does not pass for detail."""
    cells = cv2.resize(pixels, (8, 8), interpolation=cv2.INTER_AREA).reshape(-1, 3)
    return int(np.ptp(cells, axis=0).max())


def repeated_share(pixels: Pixels) -> float:
    """The share of pixels that equal both their neighbours, as in a drawing."""
    corner = pixels[:-1, :-1]
    return float(((corner == pixels[1:, :-1]) & (corner == pixels[:-1, 1:])).all(axis=2).mean())


def cyan_and_warm(pixels: Pixels, tint: float) -> tuple[float, float]:
    """Both shares. Red is the strongest channel in skin of any tone, and the weakest in cyan."""
    red, green, blue = pixels.astype(np.int16).transpose(2, 0, 1)
    return float(np.mean(red < np.minimum(green, blue) - tint)), float(np.mean(red > green + tint))


def _details(pixels: Pixels, sigma: float, margin: int) -> NDArray[Any]:
    """What a blur takes away from the grey picture, without the picture's edge."""
    grey = cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2GRAY)
    return (grey - cv2.GaussianBlur(grey, (0, 0), sigma))[margin:-margin, margin:-margin]


def sharpness(pixels: Pixels) -> float:
    """Fine detail as a share of fine and coarse detail, which contrast does not change."""
    fine, both = (cv2.norm(_details(pixels, sigma, 4)) for sigma in (1, 3))
    return fine / both if both else 0.0


def skin_texture(face: Pixels) -> float:
    """Like `sharpness`, but of the typical place and not of the edges, which a filter keeps."""
    pixels = thumbnail(face, 2 * _SIDE)
    coarse = float(np.sqrt(np.square(_details(pixels, 4, 16)).mean()))
    return float(np.median(np.abs(_details(pixels, 1, 16)))) / coarse if coarse else 0.0


def coarse_detail(pixels: Pixels) -> float:
    """In grey levels. A smooth glow and a sensor's noise have next to none."""
    return float(_details(thumbnail(pixels, _SIDE // 2), 1, 3).std())


def outline(image: Pixels) -> Pixels:
    """A grey thumbnail in which each pixel is a true mean, and so is nearly free of codec noise."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), np.uint8)


def tilted(pixels: Pixels, degrees: float) -> Pixels:
    middle = (len(pixels) - 1) / 2
    turn = cv2.getRotationMatrix2D((middle, middle), degrees, 1)
    turned = cv2.warpAffine(pixels, turn, pixels.shape[:2], borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(turned, np.uint8)
