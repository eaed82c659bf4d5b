"""Finding the regions of a picture, which judging and training both start with."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.checking.screening import with_nothing_found
from padlab.runtime.checking.shot import Shot
from padlab.runtime.imaging.boxes import Box, judged_boxes
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.faces import FaceFinder
from padlab.runtime.imaging.finders import StoredFinder
from padlab.runtime.modalities import Modality
from padlab.support.errors import CaptureError, Code


@dataclass(frozen=True)
class Located:
    found: Sequence[Box]
    """Widest first."""
    shots: Sequence[Shot]
    """One for each region that counts, or one for the whole picture."""

    @property
    def counted(self) -> list[Box]:
        return [shot.box for shot in self.shots if shot.box]


class Locator:
    """Safe to share between threads. With `whole`, or with no finder, no region is looked for."""

    def __init__(
        self,
        modality: Modality,
        finder: StoredFinder | None,
        limits: CheckLimits,
        whole: bool = False,
    ) -> None:
        self._modality, self._limits = modality, limits
        opened = finder.open(limits.face_search) if finder else None
        self.finder = None if whole else opened
        self._faces = opened if isinstance(opened, FaceFinder) else None

    def locate(self, image: Pixels, box: Box | None, checks: Collection[Code] = ()) -> Located:
        """A given box stands in for the finder. One of `checks` may say why nothing is found."""
        limits, whole = self._limits, Shot(image, None, self._limits, self._faces)
        if self.finder is None:
            return Located([], [whole])
        # A crop would slide into the picture, and show something else.
        if box is not None and not box.touches(image.shape[1], image.shape[0]):
            raise CaptureError("the given box lies outside the picture", "bad_box")
        found = judged_boxes(self.finder.find(image) if box is None else [box], 0)
        if not found:
            raise (with_nothing_found(checks, whole) or self._modality.not_found).error()
        counted = judged_boxes(found, limits.counted_share)
        return Located(found, [Shot(image, b, limits, self._faces, bool(box)) for b in counted])
