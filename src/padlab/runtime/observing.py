"""The one step from a frame to an observation: its boxes, landmarks, turn, checks and score.

A photo, a clip and a liveness session are policies over observations. Each part of an observation
is computed when a policy first asks for it, so a frame that is only followed is never classified.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from propcache.api import cached_property

from padlab.runtime.checking import screening
from padlab.runtime.checking.checks import NO_SCORE
from padlab.runtime.checking.shot import Shot
from padlab.runtime.classifier import Classifier, Outputs, probability
from padlab.runtime.imaging.boxes import Box, apart_from
from padlab.runtime.imaging.crops import cut
from padlab.runtime.imaging.decode import ImageSource, Pixels, decode_image
from padlab.runtime.imaging.faces import FaceFinder
from padlab.runtime.locating import Locator
from padlab.runtime.pose import Pose, head_pose
from padlab.runtime.reduction import Decoded, decode_enough
from padlab.runtime.results import Region, Result
from padlab.runtime.spec import DetectorSpec
from padlab.support.errors import CaptureError

MOST_UNCOUNTED = 8
"""At most this many uncounted regions are scored, so that a crowd does not slow down a check."""


@dataclass(frozen=True)
class Observer:
    """A detector's parts, set up for one person's group."""

    spec: DetectorSpec
    locator: Locator
    classifier: Classifier
    group: str | None = None
    cut_to: float | None = None
    """If set, the classifier sees only this multiple of the widest region's box."""

    @property
    def threshold(self) -> float:
        return self.spec.threshold.by_group.get(self.group or "", self.spec.threshold.value)

    def observe(self, source: ImageSource, box: Box | None = None) -> "Observation":
        """Decode a frame and find its regions, or take `box` as the one region if it is given."""
        try:
            if self.cut_to:  # A tighter crop needs more of the photo's pixels.
                decoded = Decoded(decode_image(source))
            else:
                decoded = decode_enough(source, self.spec, self.locator, box)
        except CaptureError as error:
            return Observation(self, None, error=error.detached())
        image, reduction = decoded.image, decoded.reduction
        try:
            located = decoded.located or self.locator.locate(image, box, self.spec.checks)
        except CaptureError as error:
            return Observation(self, image, reduction, error=error.detached())
        return Observation(self, image, reduction, located.found, located.shots, box)

    def classify(self, image: Pixels, box: Box | None) -> Outputs:
        return self.classifier.run(self.spec.inputs(self.spec.crops(image, box), self.group))


@dataclass(frozen=True)
class Observation:
    """What one frame shows. Its boxes are in pixels of `image`, and those of a result are not."""

    observer: Observer
    image: Pixels | None
    """The frame, reduced as far as the detector allows. It is None if the frame is unreadable."""
    reduction: int = 1
    """The frame's own sides are this many times longer than those of `image`."""
    found: Sequence[Box] = ()
    """The box of every region. Those that count come first."""
    shots: Sequence[Shot] = ()
    """One shot for each region that counts, or a single one for the whole picture."""
    given: Box | None = None
    error: CaptureError | None = None
    """Why there is no region: the frame is unreadable, or nothing was found in it."""

    def of_only(self, box: Box) -> Self:
        """Return the observation in which this one of the found regions alone counts.

        The checks and the classifier see the frame only as far as the nearest neighbours, who
        would otherwise sway the score. Anyone can get the same view by standing at a frame's edge.
        """
        others, image = [other for other in self.found if other is not box], self.shots[0].image
        left, top, right, bottom = apart_from(others, box, image.shape[1], image.shape[0])
        moved = box._replace(x=box.x - left, y=box.y - top)
        shot = replace(self.shots[0], image=image[top:bottom, left:right], box=moved)
        return replace(self, found=[box, *others], shots=[shot])

    @cached_property
    def landmarks(self) -> NDArray[np.float64]:
        """The landmarks of the first face that counts. The detector must have a face finder."""
        finder = self.observer.locator.finder
        assert isinstance(finder, FaceFinder) and self.image is not None
        return finder.landmarks(self.image, self.found[0])

    @property
    def pose(self) -> Pose:
        """The signed turn of the first face that counts."""
        return head_pose(self.landmarks)

    @cached_property
    def problem(self) -> CaptureError | None:
        """Why the frame is unfit to be scored, or None. The classifier plays no part in this."""
        if self.error:
            return self.error
        if failed := screening.before_scoring(self.observer.spec.checks, self.shots):
            return failed.error()
        if self.observer.cut_to and not (self.found or self.given):
            return CaptureError("there is no box to crop the picture to", "bad_box")
        return None

    @cached_property
    def outputs(self) -> tuple[Outputs, ...]:
        """The classifier's outputs for each region that counts."""
        observer, first = self.observer, self.shots[0]
        if observer.cut_to and (box := first.box or self.given):
            return (observer.classify(cut(first.image, box, observer.cut_to), None),)
        return tuple(observer.classify(shot.image, shot.box) for shot in self.shots)

    @cached_property
    def by_score(self) -> Result:
        """The frame's result before any benefit of the doubt. No threshold affects its score."""
        if self.problem:
            return self._declined(self.problem, scored=False)
        spec, logits = self.observer.spec, [output.logit for output in self.outputs]
        failed = screening.after_scoring(spec.checks, self.outputs, spec.limits)
        if failed := NO_SCORE if any(map(math.isnan, logits)) else failed:
            return self._declined(failed.error(), scored=True)
        scores = [probability(logit) for logit in logits]
        regions = [
            Region(box.scaled(self.reduction), scores[place], counted=True)
            if place < len(scores)
            else Region(box.scaled(self.reduction), None, counted=False)
            for place, box in enumerate(() if self.observer.cut_to else self.found)
        ]
        return Result.decided(min(scores), self.observer.threshold, regions)

    @cached_property
    def result(self) -> Result:
        """The frame's result. A borderline frame with a low score gets advice, and no decision."""
        if self.by_score.decision != "attack":
            return self.by_score
        spec, threshold = self.observer.spec, self.observer.threshold
        scores = (probability(output.logit) for output in self.outputs)
        rejected = [pair for pair in zip(self.shots, scores, strict=False) if pair[1] < threshold]
        doubt = screening.instead_of_attack(spec.checks, rejected, spec.limits.clear_attack)
        return self._declined(doubt.error(), scored=True) if doubt else self.by_score

    def with_every_region(self, result: Result) -> Result:
        """Add the scores of the regions that do not count to a decided result of this frame."""
        if result.score is None or self.image is None:
            return result
        regions, counted = list(result.regions), len(result.boxes)
        for place in range(counted, min(len(regions), counted + MOST_UNCOUNTED)):
            logit = self.observer.classify(self.image, self.found[place]).logit
            score = None if math.isnan(logit) else probability(logit)
            regions[place] = replace(regions[place], score=score)
        return replace(result, regions=tuple(regions))

    def _declined(self, error: CaptureError, *, scored: bool) -> Result:
        boxes = [box.scaled(self.reduction) for box in self.found]
        return Result.declined(error, self.observer.threshold, boxes, scored=scored)
