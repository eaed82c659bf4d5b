"""Judging captures with a detector."""

import copy
import math
import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias, TypedDict, Unpack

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
    decode_frames,
    is_video,
    read_timeline,
    spread,
)
from padlab.runtime.locating import Locator
from padlab.runtime.modalities import modality_named
from padlab.runtime.providers import provider_for
from padlab.runtime.reduction import Decoded, decode_enough
from padlab.runtime.results import Region, Result, deciding_frame, is_settled
from padlab.runtime.spec import StoredDetector
from padlab.support.errors import CaptureError, PadlabError, listing
from padlab.support.options import option

Roi: TypeAlias = Literal["auto", "none"]

MOST_UNCOUNTED = 8
"""How many of the regions that do not count are scored, so that a crowd costs little."""


class Extent(TypedDict, total=False):
    """How much is worked out for a picture, where padlab itself needs more or less than usual."""

    embed: bool
    """Keep the classifier's outputs in the result."""
    every_region: bool
    """Also score the regions that do not count. That is the default."""
    cut_to: float | None
    """The classifier sees only this many times the largest region's box."""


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
        self._chooses_threshold = False
        self.classifier = classifier or Classifier(
            stored.classifier, threads=threads, provider=provider_for(provider, self.spec.precision)
        )

    def __repr__(self) -> str:
        spec = self.spec
        return f"<Detector: {spec.model}, {spec.precision}, threshold {spec.threshold.value:.4g}>"

    def for_choosing_threshold(self) -> Self:
        """A copy whose scores do not depend on its threshold, so that a new one can be chosen.

        It keeps the score of a borderline capture, and judges all of a clip's sampled frames.
        """
        other = copy.copy(self)
        other._chooses_threshold = True
        return other

    def check(
        self,
        capture: Capture,
        *,
        channels: Channels | None = None,
        group: str | None = None,
        box: Box | None = None,
        frames: int = DEFAULT_FRAMES,
        every_frame: bool = False,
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
            stills = {i: in_rgb(listed[i], channels) for i in spread(len(listed), frames)}
            judged = (
                (index, self._judge_picture(still, group, box, in_clip=True))
                for index, still in stills.items()
            )
            return self._of_clip(judged, len(stills), group, every_frame=True)
        source = in_rgb(capture, channels)
        if isinstance(source, str | os.PathLike | bytes) and is_video(source):
            return self.check_video(
                source, group=group, box=box, frames=frames, every_frame=every_frame
            )
        return self.check_image(source, group=group, box=box)

    def check_image(
        self,
        source: ImageSource,
        *,
        group: str | None = None,
        box: Box | None = None,
        **extent: Unpack[Extent],
    ) -> Result:
        """Judge one picture, which is in RGB if it is an array."""
        group = self.known_group(group)
        return self._completed(self._judge_picture(source, group, box, **extent), group)

    def check_video(
        self,
        video: VideoSource,
        *,
        group: str | None = None,
        box: Box | None = None,
        frames: int = DEFAULT_FRAMES,
        every_frame: bool = False,
        limits: VideoLimits = LIMITS,
        embed: bool = False,
        every_region: bool = True,
    ) -> Result:
        """Judge a video, which gets no decision if it is past `limits`."""
        group, box = self.known_group(group), None if box is None else given_box(box)
        extent: Extent = {"embed": embed, "every_region": every_region}
        try:
            timeline = read_timeline(video, limits)
            indices = timeline.sample(frames)
            with closing(decode_frames(video, timeline, indices, limits)) as pictures:
                judged = (
                    (index, self._judge_picture(image, group, box, in_clip=True, **extent))
                    for index, image in pictures
                )
                return self._of_clip(judged, len(indices), group, every_frame=every_frame)
        except CaptureError as error:
            return Result.declined(error, self.threshold_for(group))

    def regions(self, image: Pixels, box: Box | None = None) -> tuple[Box, ...]:
        """The boxes that count; none where the whole image is judged. No check is run."""
        return tuple(self.locator.locate(image, box).counted)

    def _judge_picture(
        self,
        source: ImageSource,
        group: str | None,
        box: Box | None,
        *,
        in_clip: bool = False,
        **extent: Unpack[Extent],
    ) -> _Judged:
        try:
            if extent.get("cut_to"):  # A tighter crop needs more of the photo's pixels.
                decoded = Decoded(decode_image(source))
            else:
                decoded = decode_enough(source, self.spec, self.locator, box)
        except CaptureError as error:
            return _Judged(Result.declined(error, self.threshold_for(group)))
        judged = self._judge(decoded, group, box, **extent)
        regions = (replace(r, box=r.box.scaled(decoded.reduction)) for r in judged.result.regions)
        result = replace(judged.result, regions=tuple(regions))
        return replace(judged, result=result, outline=outline(decoded.image) if in_clip else None)

    def _judge(
        self,
        decoded: Decoded,
        group: str | None,
        box: Box | None,
        *,
        embed: bool = False,
        every_region: bool = True,
        cut_to: float | None = None,
    ) -> _Judged:
        threshold, checks, limits = self.threshold_for(group), self.spec.checks, self.spec.limits
        image = decoded.image
        found: Sequence[Box] = []
        try:
            located = decoded.located or self.locator.locate(image, box, checks)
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
        floor = None if self._chooses_threshold else limits.clear_attack
        if failed := failed or screening.instead_of_attack(checks, rejected, floor):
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

    def _of_clip(
        self,
        sampled: Iterable[tuple[int, _Judged]],
        count: int,
        group: str | None,
        *,
        every_frame: bool,
    ) -> Result:
        """Regions that do not count are scored in the deciding frame alone."""
        frames, results, still = {}, {}, None
        for number, judged in sampled:
            frames[number], results[number] = judged, judged.result
            outlines = [own.outline for own in frames.values() if own.outline is not None]
            still = screening.of_clip(self.spec.checks, outlines, self.spec.limits)
            may_stop = not (every_frame or self._chooses_threshold or still) and len(frames) > 1
            if may_stop and is_settled(results.values(), count):
                break
        if still:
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
