"""Working on no more of a large picture's pixels than the detector will look at."""

from contextlib import suppress
from dataclasses import dataclass

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.crops import window
from padlab.runtime.imaging.decode import (
    ImageSource,
    Pixels,
    Reducible,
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
    """How many times longer the photo's own sides are."""
    located: Located | None = None
    """The regions in `image`, where they have been looked for already."""


def decode_enough(
    source: ImageSource, spec: DetectorSpec, locator: Locator, box: Box | None
) -> Decoded:
    """The smallest version in which no crop must be enlarged, and the checks see a whole face."""
    least = spec.limits.reduced_pixels
    # A model that resizes without averaging was trained on the aliasing that this causes.
    averages = all(view.resampling.startswith("area") for view in spec.views)
    if not (least and averages and isinstance(locator.finder, FaceFinder)):
        return Decoded(decode_image(source))
    picture = Reducible(source)
    width, height = picture.sides
    # Sides that divide evenly keep each box exact, whichever way the photo is turned.
    even = (own for own in (8, 4, 2) if width % own == height % own == 0)
    reduction = next((own for own in even if width * height >= least * own**2), 1)
    while reduction > 1:
        image, lacking = picture.reduced(reduction), float(reduction)
        # Where no face is found, the whole photo may still show a small one.
        with suppress(CaptureError):
            located = locator.locate(image, box and box.scaled(1 / reduction))
            lacking = max(_enlargement(spec, image, face) for face in located.counted)
            if lacking <= 1:
                return Decoded(image, reduction, located)
        reduction = next(own for own in (4, 2, 1) if own * lacking <= reduction or own == 1)
    return Decoded(picture.reduced(1))


def _enlargement(spec: DetectorSpec, image: Pixels, face: Box) -> float:
    """How many times larger the picture would have to be for this face."""
    height, width = image.shape[:2]
    needs = [spec.limits.reduced_face / max(min(face.inside(width, height)[2:]), 1)]
    for view in spec.views:
        _, _, columns, rows = window(width, height, face, view.scale, view.shape)
        needs += [view.size / rows, (view.width or view.size) / columns]
    return max(needs)
