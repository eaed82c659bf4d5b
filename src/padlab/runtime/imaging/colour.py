"""Converting colours to sRGB from the colour space that a file states."""

import functools
import io
from typing import TYPE_CHECKING, Final

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

BT709, BT2020 = 1, 9
"""The numbers that ITU-T H.273 gives two sets of primaries. sRGB uses BT.709's."""

_P3: Final = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
_CHROMATICITIES = {
    BT709: ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060)),
    BT2020: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    11: _P3,
    12: _P3,
}
_WHITE = (0.3127, 0.3290)
_LIGHT_STEPS = 2**14


def has_wide_gamut(primaries: int | None) -> bool:
    """Return whether these primaries need converting to sRGB's.

    Those of standard-definition video do not: they are so close that players ignore them too.
    """
    return primaries != BT709 and primaries in _CHROMATICITIES


def to_bt709(primaries: int) -> NDArray[np.float32]:
    """Return the matrix that converts linear RGB with these primaries to sRGB's primaries."""

    def to_xyz(number: int) -> NDArray[np.float64]:
        columns = np.array([(x, y, 1 - x - y) for x, y in (*_CHROMATICITIES[number], _WHITE)]).T
        colours, white = columns[:, :3], columns[:, 3] / _WHITE[1]
        return np.asarray(colours * np.linalg.solve(colours, white))

    return np.linalg.solve(to_xyz(BT709), to_xyz(primaries)).astype(np.float32)


def from_primaries(pixels: NDArray[np.uint8], primaries: int | None) -> NDArray[np.uint8]:
    """Convert a frame, HEIC or AVIF image, which has numbered primaries but no ICC profile."""
    if primaries is None or not has_wide_gamut(primaries):
        return pixels
    light_of_level, level_of_light = _srgb_curve()
    light = cv2.transform(cv2.LUT(pixels, light_of_level), to_bt709(primaries))
    return np.asarray(level_of_light.take(np.asarray(light, np.uint16), mode="clip"))


@functools.cache
def _srgb_curve() -> tuple[NDArray[np.uint16], NDArray[np.uint8]]:
    """Return look-up tables from each 8-bit sRGB level to linear light, and back."""
    levels = np.linspace(0, 1, 256)
    light = _LIGHT_STEPS * np.where(
        levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4
    )
    nearest = np.interp(np.arange(_LIGHT_STEPS + 1), light, np.arange(256))
    return np.rint(light).astype(np.uint16), np.rint(nearest).astype(np.uint8)


def from_profile(image: Image.Image, profile: bytes) -> Image.Image:
    """Convert an RGB or CMYK picture that has an ICC profile to sRGB."""
    transform = _to_srgb(profile, image.mode)
    return transform.apply(image) if transform else image


@functools.lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """Return the transform to sRGB, or None if the profile would change no colour.

    That is tested on sample colours, since names mislead: Android's P3 profile is called sRGB.
    """
    from PIL import ImageCms

    try:
        source, srgb = ImageCms.getOpenProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        # Without its cache of the last pixel, a transform can be shared between threads.
        transform = ImageCms.buildTransform(source, srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except ImageCms.PyCMSError:
        return None  # Viewers, too, ignore a profile that is broken or made for another mode.
    if mode != "RGB":
        return transform
    samples = 17 * np.indices((16, 16, 16), np.uint8).reshape(3, 64, 64).transpose(1, 2, 0)
    converted = np.asarray(transform.apply(Image.fromarray(samples)), np.int16)
    return transform if np.abs(converted - samples).max() > 1 else None
