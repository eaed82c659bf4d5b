"""Decoding images into upright 8-bit sRGB arrays."""

import functools
import io
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from padlab.runtime.imaging.colour import from_primaries, from_profile
from padlab.runtime.imaging.hdr import HLG, PQ, tone_mapped
from padlab.support.errors import CaptureError, OversizeError

Pixels: TypeAlias = NDArray[np.uint8]
"""A picture is an array of height × width × 3, in RGB order."""

ImageSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Pixels

Header: TypeAlias = tuple[int, int, str]
"""A header holds an image's upright width, its upright height and its format."""

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff"}
    | {".heic", ".heif", ".hif", ".avif"}
)
MAX_PIXELS = 150_000_000
MAX_IMAGE_BYTES = 512 * 2**20

# Pillow can read many more formats, but some of them start other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF")
_HEIF_BRANDS = (b"hei", b"hev", b"mif", b"msf")
_COLOUR_BOX = re.compile(rb"colrnclx\0(.)\0(.)", re.DOTALL)
"""Pillow does not report an AVIF's primaries and transfer function, which this box holds."""
_WEBP_SIZES = {b" ": (26, 16, 14, 0), b"L": (21, 14, 14, 1), b"X": (24, 24, 24, 1)}
"""Each kind of WebP stores its width at some byte, and its height some bits later.

The other two numbers are the bits that a side takes, and the side that a stored 0 stands for.
"""
_DECODER_BYTES, _DECODER_BYTES_A_PIXEL = 64 * 2**20, 16
"""No decoder needs more memory than this."""

# Pillow warns above 89 megapixels, which phones exceed. MAX_PIXELS is the limit instead.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def decode_image(source: ImageSource, *, max_pixels: int = MAX_PIXELS) -> Pixels:
    """Decode an image, telling its format from its content. An array must be RGB or grey."""
    if isinstance(source, np.ndarray):
        return _from_array(source)
    with as_capture_errors(source, max_pixels):
        if isinstance(source, Image.Image):
            return _to_pixels(source, max_pixels, owned=False)
        with _open(source) as image:
            if image.format == "HEIF" and _is_hdr(image):
                _require_size(image, max_pixels)
                return _tone_mapped(_deep_signal(source), image)
            return _to_pixels(image, max_pixels, owned=True)


class ReduciblePicture:
    """A picture that can be decoded with its sides divided by 1, 2, 4 or 8.

    The factor must divide both sides exactly.
    """

    def __init__(self, source: ImageSource) -> None:
        self._source, self._is_owned = source, not isinstance(source, Image.Image)
        if isinstance(source, str | os.PathLike | bytes):
            with as_capture_errors(source), _open(source) as image:
                _require_size(image)
                self.sides = image.size
                # Only JPEG can be decoded at a reduced size, so the others are decoded once.
                if image.format in ("JPEG", "MPO"):
                    return
                if not _is_hdr(image):
                    image.load()
                    self._source = image
        if not (isinstance(self._source, Image.Image) and self._source.mode == "RGB"):
            self._source = decode_image(self._source)
        whole = self._source
        self.sides = whole.size if isinstance(whole, Image.Image) else (len(whole[0]), len(whole))

    def reduced(self, by: int) -> Pixels:
        source = self._source
        if by == 1 and isinstance(source, Image.Image) and self._is_owned:
            with as_capture_errors(source):
                return _to_pixels(source, MAX_PIXELS, owned=True)
        if by == 1:
            return decode_image(source)
        with as_capture_errors(source):
            if isinstance(source, np.ndarray):
                for _ in range(by.bit_length() - 1):  # OpenCV has a fast path for halving.
                    half = cv2.resize(source, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
                    source = np.asarray(half, np.uint8)
                return source
            if isinstance(source, Image.Image):
                return _to_pixels(source.reduce(by), MAX_PIXELS, owned=True)
            with _open(source) as image:
                image.draft(None, (image.width // by, image.height // by))
                return _to_pixels(image, MAX_PIXELS, owned=True)


def decode_preview(file: Path, side: int) -> tuple[Header, NDArray[np.uint8]]:
    """Return an image's header and a grey thumbnail.

    A JPEG is read to its end, but is decoded only at a small size.
    """
    with as_capture_errors(file), _open(file) as image:
        _require_size(image)
        return _header(image), thumbnail_of(image, side)


def thumbnail_of(picture: Image.Image | Pixels, side: int) -> NDArray[np.uint8]:
    """Return a grey, square thumbnail of the picture as it is stored, not turned upright."""
    image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    reduced = image.draft("L", (3 * side // 2, 3 * side // 2))
    plain = image.mode in ("L", "RGB")
    whole = image if plain else Image.fromarray(_to_pixels(image, MAX_PIXELS, owned=True))
    box = reduced[1] if reduced and plain else None
    return np.asarray(whole.convert("L").resize((side, side), Image.Resampling.BILINEAR, box, 4.0))


def image_header(source: str | os.PathLike[str] | bytes) -> Header:
    with as_capture_errors(source), _open(source) as image:
        return _header(image)


def _header(image: Image.Image) -> Header:
    # PNG's own getexif decodes the picture, and TIFF's size is already upright.
    turned = image.format != "TIFF" and Image.Image.getexif(image).get(0x0112) in (5, 6, 7, 8)
    width, height = image.size[::-1] if turned else image.size
    return width, height, "JPEG" if image.format == "MPO" else str(image.format)


@contextmanager
def as_capture_errors(source: ImageSource, max_pixels: int = MAX_PIXELS) -> Iterator[None]:
    """Blame the picture for any error while it is decoded, except for a lack of memory."""
    try:
        yield
    except (CaptureError, MemoryError):
        raise
    except FileNotFoundError:
        raise CaptureError("file not found") from None
    except UnidentifiedImageError:
        formats = "JPEG, PNG, WebP, BMP, TIFF, HEIC or AVIF"
        raise CaptureError(f"unreadable image: not {formats}") from None
    except Image.DecompressionBombError:
        raise OversizeError(_too_many_pixels(max_pixels)) from None
    except Exception as error:  # Decoders raise all kinds of errors on damaged files.
        if (pixels := _stated_pixels(source)) > max_pixels:
            raise OversizeError(_too_many_pixels(max_pixels)) from None
        # Most decoders report a lack of memory as damage, such as "broken data stream". Asking for
        # the memory again tells the two apart: it raises MemoryError, and otherwise costs nothing.
        np.empty(_DECODER_BYTES + _DECODER_BYTES_A_PIXEL * pixels, np.uint8)
        raise CaptureError(f"unreadable image: {' '.join(str(error).split())}") from error


def _stated_pixels(source: ImageSource) -> int:
    """Return the number of pixels that a picture's header states, or 0 if it is unreadable."""
    if isinstance(source, np.ndarray):
        return source.size // 3
    if isinstance(source, Image.Image):
        return source.width * source.height
    with suppress(Exception):
        # Pillow cannot open a WebP without the memory for all of its pixels.
        head = first_bytes(source, 30)
        if head[8:15] == b"WEBPVP8":
            start, step, bits, least = _WEBP_SIZES[head[15:16]]
            sides = int.from_bytes(head[start:], "little")
            return (sides % (1 << bits) + least) * ((sides >> step) % (1 << bits) + least)
        with _open(source) as image:
            return image.width * image.height
    return 0


def _open(source: str | os.PathLike[str] | bytes) -> Image.Image:
    size = len(source) if isinstance(source, bytes) else Path(source).stat().st_size
    if size == 0:
        raise CaptureError("unreadable image: the file is empty")
    if size > MAX_IMAGE_BYTES:
        raise OversizeError(f"image too large: over the limit of {MAX_IMAGE_BYTES >> 20} MiB")
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    try:
        image = Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        if not is_heif(first_bytes(source)):
            raise
        _register_heif()
        return Image.open(file, formats=["HEIF"])
    if image.format == "AVIF" and (box := _COLOUR_BOX.search(first_bytes(source, 2**16))):
        colours = {"color_primaries": ord(box[1]), "transfer_characteristics": ord(box[2])}
        image.info["nclx_profile"] = colours
    return image


def first_bytes(source: str | os.PathLike[str] | bytes, count: int = 12) -> bytes:
    """Return a file's first bytes, which by default are enough to tell its format."""
    if isinstance(source, bytes):
        return source[:count]
    with Path(source).open("rb") as file:
        return file.read(count)


def is_heif(head: bytes) -> bool:
    """Return whether a file is HEIF. It has the same container as MP4, but another brand."""
    return head[4:8] == b"ftyp" and head[8:].startswith(_HEIF_BRANDS)


@functools.cache
def _register_heif() -> None:
    with needs_decoder("a HEIC image", "pillow-heif"):
        import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


@contextmanager
def needs_decoder(kind: str, package: str) -> Iterator[None]:
    """Turn a failed import of a decoder into a CaptureError that says what to install.

    Users may have uninstalled the decoder, since its wheel holds GPL code.
    """
    try:
        yield
    except ImportError as error:
        raise CaptureError(
            f"unreadable file: {kind} needs the package {package} (pip install {package})"
        ) from error


def _too_many_pixels(limit: int) -> str:
    return f"image too large: over the limit of {limit / 1e6:g} megapixels"


def _require_size(image: Image.Image, max_pixels: int = MAX_PIXELS) -> None:
    if image.width * image.height > max_pixels:
        raise OversizeError(_too_many_pixels(max_pixels))


def _is_hdr(image: Image.Image) -> bool:
    """Return whether a picture is PQ or HLG. One with an ICC profile is converted by that."""
    transfer = image.info.get("nclx_profile", {}).get("transfer_characteristics")
    return transfer in (PQ, HLG) and not image.info.get("icc_profile")


def _deep_signal(source: str | os.PathLike[str] | bytes) -> NDArray[Any]:
    """Decode an upright HEIF with all of its bits. Pillow keeps 8, which leaves bands in HDR."""
    import pillow_heif

    file = io.BytesIO(source) if isinstance(source, bytes) else Path(source)
    return np.asarray(pillow_heif.open_heif(file, convert_hdr_to_8bit=False))


def _tone_mapped(signal: NDArray[Any], image: Image.Image) -> Pixels:
    stated, channels = image.info["nclx_profile"], np.atleast_3d(signal)
    colours = channels[..., :3] if channels.shape[2] >= 3 else channels[..., [0, 0, 0]]
    deep = colours * np.uint16(257) if signal.dtype == np.uint8 else colours
    return tone_mapped(deep, stated["transfer_characteristics"], stated["color_primaries"])


def _to_pixels(image: Image.Image, max_pixels: int, *, owned: bool) -> Pixels:
    _require_size(image, max_pixels)
    if owned:
        ImageOps.exif_transpose(image, in_place=True)  # This avoids copying a large photo.
    else:
        image = ImageOps.exif_transpose(image)
    if _is_hdr(image):
        return _tone_mapped(np.asarray(image), image)
    if image.mode == "F":
        raise CaptureError("unreadable image: floating-point pixels have no fixed range")
    if image.mode.startswith("I"):  # convert("RGB") would clip 16-bit grey to white.
        return _from_array(np.asarray(image).clip(0, 65535).astype(np.uint16))
    if image.mode in ("P", "PA"):
        image = image.convert("RGBA")
    # Alpha is dropped, not blended, so that padlab judges the pixels that a matcher would get.
    if image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    if profile := image.info.get("icc_profile"):
        image, primaries = from_profile(image, profile), None
    else:
        primaries = image.info.get("nclx_profile", {}).get("color_primaries")
    pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    return from_primaries(_from_array(pixels), primaries)


def _from_array(array: NDArray[np.uint8] | NDArray[np.uint16]) -> Pixels:
    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.size == 0:
        raise CaptureError("unreadable image: it has no pixels")
    if pixels.dtype != np.uint8:
        pixels = (pixels >> 8).astype(np.uint8)
    colours = pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels[..., :3]
    return np.ascontiguousarray(colours, dtype=np.uint8)
