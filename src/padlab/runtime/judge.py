"""Judging captures with a detector."""

import copy
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

from padlab.runtime.captures import Capture, Channels, frames_of, in_rgb
from padlab.runtime.checking import screening
from padlab.runtime.checking.checks import CHECKS, NO_SCORE
from padlab.runtime.checking.measures import outline
from padlab.runtime.classifier import Classifier, Outputs, probability
from padlab.runtime.imaging.boxes import Box, given_box
from padlab.runtime.imaging.crops import cut
from padlab.runtime.imaging.decode import ImageSource, Pixels, decode_image
from padlab.runtime.imaging.preparation import GraphInputs
from padlab.runtime.imaging.video import (
    DEFAULT_FRAMES,
    LIMITS,
    VideoLimits,
    VideoSource,
    is_video,
    sample_frames,
    spread,
)
from padlab.runtime.locating import Locator
from padlab.runtime.modalities import modality_named
from padlab.runtime.providers import provider_for
from padlab.runtime.results import Region, Result, deciding_frame
from padlab.runtime.spec import StoredDetector
from padlab.support.errors import CaptureError, PadlabError, listing
from padlab.support.options import option

Roi: TypeAlias = Literal["auto", "none"]

MOST_UNCOUNTED = 8
"""How many of the regions that do not count are scored, so that a crowd costs little."""


@dataclass(frozen=True)
class _Judged:
    result: Result
    uncounted: Sequence[list[Pixels]] = ()
    """The crops of the regions that do not count, and are still to be scored."""
    outline: Pixels | None = None
    """Of a clip's frame, to tell whether the picture changes."""


class Judge:
    """Takes captures to verdicts with a stored detector. It is safe to share between threads."""

    def __init__(
        self,
        stored: StoredDetector,
        *,
        roi: Roi = "auto",
        threads: int | None = None,
        provider: str = "cpu",
        classifier: Classifier | None = None,
    ) -> None:
        """`classifier` is the stored graph, where that is open already."""
        if roi not in ("auto", "none"):
            raise PadlabError(f"roi is 'auto' or 'none', not {roi!r}.")
        if unknown := [code for code in stored.spec.checks if code not in CHECKS]:
            raise PadlabError(
                f"The detector needs the capture check '{unknown[0]}'. Install or import the "
                f"package that has it, or score with {option('skip_checks', unknown[0])}."
            )
        self.spec = stored.spec
        self.fitted = stored.fitted
        self.modality = modality_named(self.spec.modality)
        self.locator = Locator(self.modality, stored.finder, self.spec.limits, roi == "none")
        self._floor = self.spec.limits.clear_attack
        self.classifier = classifier or Classifier(
            stored.classifier, threads=threads, provider=provider_for(provider, self.spec.precision)
        )

    def __repr__(self) -> str:
        spec = self.spec
        return f"<Detector: {spec.model}, {spec.precision}, threshold {spec.threshold.value:.4g}>"

    def scoring_borderline(self) -> Self:
        """A copy that keeps the score of a borderline capture, so that a threshold can be chosen.

        Otherwise the old threshold would decide which scores the new one is chosen from.
        """
        other = copy.copy(self)
        other._floor = None
        return other

    def check(
        self,
        capture: Capture,
        *,
        channels: Channels | None = None,
        group: str | None = None,
        box: Box | None = None,
        frames: int = DEFAULT_FRAMES,
    ) -> Result:
        """Judge an image, a video or a list of frames. An unfit one gets no decision.

        Args:
            capture: A path, a file's bytes, a PIL image, an array, or a list of those.
            channels: The order of a colour array's channels, which is never assumed.
            group: The person's group, for a detector that treats groups apart.
            box: In pixels. It stands in for the finder, if the detector uses one.
            frames: How many frames of a clip are sampled.
        """
        group, box = self.known_group(group), None if box is None else given_box(box)
        if frames < 1:
            raise PadlabError(f"frames is at least 1, not {frames}.")
        listed = frames_of(capture)
        if listed is not None:
            judged = {
                index: self._judge_file(in_rgb(listed[index], channels), group, box, in_clip=True)
                for index in spread(len(listed), frames)
            }
            return self._of_clip(judged, group)
        source = in_rgb(capture, channels)
        if isinstance(source, str | os.PathLike | bytes) and is_video(source):
            return self.check_video(source, group=group, box=box, frames=frames)
        return self._completed(self._judge_file(source, group, box), group)

    def check_video(
        self,
        video: VideoSource,
        *,
        group: str | None = None,
        box: Box | None = None,
        frames: int = DEFAULT_FRAMES,
        limits: VideoLimits = LIMITS,
        embed: bool = False,
        every_region: bool = True,
    ) -> Result:
        group, box = self.known_group(group), None if box is None else given_box(box)
        try:
            judged = {
                index: replace(
                    self._judge(image, group, box, embed=embed, every_region=every_region),
                    outline=outline(image),
                )
                for index, image in sample_frames(video, frames, limits)
            }
        except CaptureError as error:
            return Result.declined(error, self.threshold_for(group))
        return self._of_clip(judged, group)

    def check_pixels(
        self,
        image: Pixels,
        *,
        group: str | None = None,
        box: Box | None = None,
        embed: bool = False,
        every_region: bool = True,
        cut_to: float | None = None,
    ) -> Result:
        """Judge a picture that padlab itself decoded.

        Args:
            every_region: Also score the regions that do not count.
            cut_to: The classifier sees only this many times the largest region's box.
        """
        group = self.known_group(group)
        judged = self._judge(
            image, group, box, embed=embed, every_region=every_region, cut_to=cut_to
        )
        return self._completed(judged, group)

    def regions(self, image: Pixels, box: Box | None = None) -> tuple[Box, ...]:
        """The boxes that count; none where the whole image is judged. No check is run."""
        return tuple(self.locator.locate(image, box).counted)

    def _judge_file(
        self, source: ImageSource, group: str | None, box: Box | None, *, in_clip: bool = False
    ) -> _Judged:
        try:
            image = decode_image(source)
        except CaptureError as error:
            return _Judged(Result.declined(error, self.threshold_for(group)))
        return replace(self._judge(image, group, box), outline=outline(image) if in_clip else None)

    def _judge(
        self,
        image: Pixels,
        group: str | None,
        box: Box | None,
        *,
        embed: bool = False,
        every_region: bool = True,
        cut_to: float | None = None,
    ) -> _Judged:
        threshold, checks, limits = self.threshold_for(group), self.spec.checks, self.spec.limits
        found: Sequence[Box] = []
        try:
            located = self.locator.locate(image, box, checks)
            found, counted, shots = located.found, located.counted, located.shots
            if failed := screening.before_scoring(checks, shots):
                raise failed.error()
            if cut_to:
                image, found, counted = _cut_to(image, next(iter(counted), box), cut_to), [], []
        except CaptureError as error:
            return _Judged(Result.declined(error, threshold, found))
        outputs = self.classify(image, counted, group)
        if any(math.isnan(output.logit) for output in outputs):
            return _Judged(Result.declined(NO_SCORE.error(), threshold, found))
        scores = [probability(output.logit) for output in outputs]
        rejected = [pair for pair in zip(shots, scores, strict=False) if pair[1] < threshold]
        failed = screening.after_scoring(checks, outputs, limits)
        if failed := failed or screening.instead_of_attack(checks, rejected, self._floor):
            return _Judged(Result.declined(failed.error(), threshold, found))
        others = found[len(counted) :]
        regions = [Region(*scored, counted=True) for scored in zip(counted, scores, strict=False)]
        regions += [Region(other, None, counted=False) for other in others]
        result = Result.decided(min(scores), threshold, regions)
        result = replace(result, outputs=tuple(outputs)) if embed else result
        waiting = others[:MOST_UNCOUNTED] if every_region else []
        return _Judged(result, [self.spec.crops(image, other) for other in waiting])

    def _completed(self, judged: _Judged, group: str | None) -> Result:
        regions = list(judged.result.regions)
        for position, crops in enumerate(judged.uncounted, start=len(judged.result.boxes)):
            logit = self.classifier.run(self.spec.inputs(crops, group)).logit
            score = None if math.isnan(logit) else probability(logit)
            regions[position] = replace(regions[position], score=score)
        return replace(judged.result, regions=tuple(regions))

    def _of_clip(self, frames: Mapping[int, _Judged], group: str | None) -> Result:
        """Regions that do not count are scored in the deciding frame alone."""
        results = {index: judged.result for index, judged in frames.items()}
        outlines = [judged.outline for judged in frames.values() if judged.outline is not None]
        if still := screening.of_clip(self.spec.checks, outlines, self.spec.limits):
            results = {
                index: own if own.code else Result.declined(still.error(), own.threshold, own.boxes)
                for index, own in results.items()
            }
        index = deciding_frame(results)
        if index is not None:
            results[index] = self._completed(frames[index], group)
        return Result.of_clip(results, self.threshold_for(group))

    def classify(self, image: Pixels, boxes: Sequence[Box], group: str | None) -> list[Outputs]:
        return [self.classifier.run(inputs) for inputs in self.inputs(image, boxes, group)]

    def inputs(self, image: Pixels, boxes: Sequence[Box], group: str | None) -> list[GraphInputs]:
        regions: Sequence[Box | None] = boxes or [None]
        return [self.spec.inputs(self.spec.crops(image, box), group) for box in regions]

    def threshold_for(self, group: str | None) -> float:
        return self.spec.threshold.by_group.get(group or "", self.spec.threshold.value)

    def known_group(self, typed: str | None) -> str | None:
        """The detector's spelling of a group. A detector that needs one never assumes it."""
        groups = self.spec.groups
        if groups is None:
            return None
        for value in groups.values:
            if typed and value.casefold() == typed.strip().casefold():
                return value
        raise PadlabError(
            f"This detector treats people by their {groups.column}, so each capture needs one of "
            f"{listing(groups.values)}; it got {repr(typed) if typed else 'none'}. Pass the group "
            f"({option('group')}), or score a manifest with a '{groups.column}' column."
        )


def _cut_to(image: Pixels, box: Box | None, scale: float) -> Pixels:
    if box is None:
        raise CaptureError("no box to cut to", "bad_box")
    return cut(image, box, scale)
