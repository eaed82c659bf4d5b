"""Finding the regions of a picture. Both judging and training start with this step."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from padlab.runtime.checking.checks import TOO_CROWDED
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
    """All the boxes that were found, widest first."""
    shots: Sequence[Shot]
    """There is one shot for each region that counts, or a single one for the whole picture."""

    @property
    def counted(self) -> list[Box]:
        return [shot.box for shot in self.shots if shot.box]


class Locator:
    """A locator finds the regions of a picture. It is safe to share between threads.

    If `whole` is set, or there is no finder, it takes the whole picture as the one region.
    """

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
        """Find the regions, or use `box` instead of the finder if it is given.

        If nothing is found, a CaptureError is raised. It has the code of one of `checks`, such as
        `too_dark`, if that check explains why. One is raised too if very many regions count.
        """
        limits, whole = self._limits, Shot(image, None, self._limits, self._faces)
        if self.finder is None:
            return Located([], [whole])
        # The crop of a box outside the picture would be moved inside, and show something else.
        if box is not None and not box.touches(image.shape[1], image.shape[0]):
            raise CaptureError("the given box lies outside the picture", "bad_box")
        found = judged_boxes(self.finder.find(image) if box is None else [box], 0)
        if not found:
            raise (with_nothing_found(checks, whole) or self._modality.not_found).error()
        counted = judged_boxes(found, limits.counted_share)
        if len(counted) > limits.most_counted:
            raise TOO_CROWDED.error()
        return Located(found, [Shot(image, b, limits, self._faces, bool(box)) for b in counted])
