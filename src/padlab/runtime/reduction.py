"""Decoding a large picture at a reduced size, if the detector does not need all of its pixels."""

from contextlib import suppress
from dataclasses import dataclass

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.crops import window
from padlab.runtime.imaging.decode import (
    ImageSource,
    Pixels,
    ReduciblePicture,
    decode_image,
)
from padlab.runtime.imaging.faces import FaceFinder
from padlab.runtime.locating import Located, Locator
from padlab.runtime.spec import DetectorSpec
from padlab.support.errors import CaptureError


@dataclass(frozen=True)
class Decoded:
    image: Pixels
    reduction: int = 1
    """The original photo's sides are this many times longer than those of `image`."""
    located: Located | None = None
    """The regions in `image`, or None if they have not been looked for yet."""


def decode_enough(
    source: ImageSource, spec: DetectorSpec, locator: Locator, box: Box | None
) -> Decoded:
    """Decode a picture at the smallest size that loses nothing that the detector needs.

    At that size, no crop has to be enlarged, and each face is wide enough for the capture checks.
    """
    least = spec.limits.reduced_pixels
    # A model that resizes without averaging was trained on the aliasing that this causes, so it
    # must get the full picture.
    averages = all(view.resampling.startswith("area") for view in spec.views)
    if not (least and averages and isinstance(locator.finder, FaceFinder)):
        return Decoded(decode_image(source))
    picture = ReduciblePicture(source)
    width, height = picture.sides
    # The factor must divide both sides, so that boxes stay exact however the photo is rotated.
    even = (own for own in (8, 4, 2) if width % own == height % own == 0)
    reduction = next((own for own in even if width * height >= least * own**2), 1)
    while reduction > 1:
        image, lacking = picture.reduced(reduction), float(reduction)
        # If no face is found at this size, the full photo may still show a small one.
        with suppress(CaptureError):
            located = locator.locate(image, box and box.scaled(1 / reduction))
            lacking = max(_enlargement(spec, *shot.unbarred) for shot in located.shots)
            if lacking <= 1:
                return Decoded(image, reduction, located)
        reduction = next(own for own in (4, 2, 1) if own * lacking <= reduction or own == 1)
    return Decoded(picture.reduced(1))


def _enlargement(spec: DetectorSpec, image: Pixels, face: Box | None) -> float:
    """Return how many times larger the picture must be to give this face enough pixels."""
    assert face is not None
    height, width = image.shape[:2]
    needs = [spec.limits.reduced_face / max(min(face.inside(width, height)[2:]), 1)]
    for view in spec.views:
        _, _, columns, rows = window(width, height, face, view.scale, view.shape)
        needs += [view.size / rows, (view.width or view.size) / columns]
    return max(needs)
