"""Reading the frames of an animated WebP, PNG or AVIF picture, which padlab judges as a clip."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, ImageSequence

from padlab.runtime.imaging.decode import MAX_IMAGE_BYTES, Pixels, as_capture_errors, decode_image
from padlab.support.errors import CaptureError, OversizeError

_FORMATS = ("PNG", "WEBP", "AVIF")
_SHORTEST_MILLISECONDS, _USUAL_MILLISECONDS = 10, 100
"""Browsers show a frame for the usual time if its stated time is the shortest or less."""
_LARGEST_FRAMES = 64
"""Every frame must be decoded, so an animation may hold the pixels of this many largest frames."""


def is_animation(source: str | os.PathLike[str] | bytes) -> bool:
    # Opening a pipe would wait for ever, and opening a WebP file reads all of it.
    if not isinstance(source, bytes) and not (
        Path(source).is_file() and Path(source).stat().st_size <= MAX_IMAGE_BYTES
    ):
        return False
    try:
        with _opened(source) as image:
            return bool(getattr(image, "is_animated", False))
    except CaptureError:
        return False  # The image decoder will report the problem.


def frame_durations(
    source: str | os.PathLike[str] | bytes, most_frames: int, most_pixels: int
) -> list[int]:
    """Return how many milliseconds each frame is shown for. `most_pixels` limits one frame."""
    with _opened(source) as image:
        pixels = image.width * image.height
        if pixels > most_pixels:
            raise OversizeError(
                f"animation too large: {image.width}×{image.height} exceeds the limit of "
                f"{most_pixels / 1e6:g} megapixels"
            )
        most_frames = min(most_frames, _LARGEST_FRAMES * most_pixels // pixels)
        if getattr(image, "n_frames", 1) > most_frames:
            raise OversizeError(
                f"animation too long: the limit at this size is {most_frames:,} frames"
            )
        stated = []
        for frame in ImageSequence.Iterator(image):
            frame.load()
            stated.append(round(frame.info.get("duration", 0)))
    return [own if own > _SHORTEST_MILLISECONDS else _USUAL_MILLISECONDS for own in stated]


def animation_frames(
    source: str | os.PathLike[str] | bytes, indices: Sequence[int]
) -> Iterator[tuple[int, Pixels]]:
    with _opened(source) as image:
        for index in indices:
            image.seek(index)
            yield index, decode_image(image)


@contextmanager
def _opened(source: str | os.PathLike[str] | bytes) -> Iterator[Image.Image]:
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    with as_capture_errors(source), Image.open(file, formats=_FORMATS) as image:
        yield image
