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
from padlab.runtime.checking.measures import grey_thumbnail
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
"""At most this many uncounted regions are scored, so that a crowd does not slow down a check."""


class PictureOptions(TypedDict, total=False):
    """These options let padlab's own code ask for more or less work on a picture than usual."""

    embed: bool
    """If true, the result keeps the classifier's outputs."""
    every_region: bool
    """If true, which is the default, the regions that do not count are scored too."""
    cut_to: float | None
    """If set, the picture is first cropped to this multiple of the largest region's box."""


@dataclass(frozen=True)
class _Judged:
    result: Result
    uncounted: Sequence[list[Pixels]] = ()
    """These are the crops of the regions that do not count, which are not scored yet."""
    thumbnail: Pixels | None = None
    """A clip's frame has this grey thumbnail, which shows whether the picture changes."""


class Judge:
    """A judge applies a stored detector to captures. It is safe to share between threads."""

    def __init__(
        self,
        stored: StoredDetector,
        *,
        roi: Roi = "auto",
        threads: int | None = None,
        provider: str = "cpu",
        classifier: Classifier | None = None,
    ) -> None:
        """Open the detector. Pass `classifier` to reuse one that already runs the stored graph."""
        if roi not in ("auto", "none"):
            raise PadlabError(f"roi must be 'auto' or 'none', not {roi!r}.")
        if unknown := [code for code in stored.spec.checks if code not in CHECKS]:
            raise PadlabError(
                f"The detector needs the capture check '{unknown[0]}', which is not registered. "
                "Install or import the package that registers it, or score with "
                f"{option('skip_checks', unknown[0])}."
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
        """Return a copy whose scores do not depend on its threshold, for choosing a new one.

        The copy keeps the score of a borderline capture, and judges all of a clip's sampled frames.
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
        """Judge an image, a video or a list of frames.

        A capture that cannot be judged, such as a dark picture or a damaged file, gets the
        decision "no_decision" and raises no error. A clip is accepted only if most of its sampled
        frames are.

        Parameters
        ----------
        capture : str, path, bytes, PIL image, array, or list of these
            An image or a video, as a path or as the file's bytes; a PIL image; or a uint8 array of
            height × width × 3. A list of images, or a 4-D array, is judged as one clip.
        channels : {"rgb", "bgr"}, default=None
            The channel order of a colour array, which must be given for one. Arrays from OpenCV
            are "bgr". Leave it out for files and PIL images.
        group : str, default=None
            The person's group. It is needed only by a detector whose threshold or enhancement
            depends on the group.
        box : tuple of 4 floats, default=None
            The face or fingertip as x, y, width and height, in pixels of the upright picture. It
            is used instead of the detector's finder. A detector that judges whole images ignores
            it.
        frames : int, default=15
            The number of frames to sample from a clip, at even steps.
        every_frame : bool, default=False
            Whether to judge all of a video's sampled frames. By default, they are judged in order
            only until a majority of them has settled the decision, so that the rest could not
            change it. The score and `Result.frames` then come from the frames that were judged.
            A list of frames always has all of its sampled frames judged.

        Returns
        -------
        Result
            The decision and the score, or the reason why there is no decision.

        Examples
        --------
        >>> import padlab
        >>> detector = padlab.Detector.load("runs/a")
        >>> detector.check("photo.png").decision
        'bona_fide'
        >>> import cv2
        >>> detector.check(cv2.imread("photo.png"), channels="bgr").decision
        'bona_fide'
        """
        group, box = self.known_group(group), None if box is None else given_box(box)
        if frames < 1:
            raise PadlabError(f"frames must be at least 1, not {frames}.")
        listed = frames_of(capture)
        if listed is not None:
            stills = {i: in_rgb(listed[i], channels) for i in spread(len(listed), frames)}
            judged = (
                (index, self._judge_picture(still, group, box, in_clip=True))
                for index, still in stills.items()
            )
            return self._judge_clip(judged, len(stills), group, every_frame=True)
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
        **options: Unpack[PictureOptions],
    ) -> Result:
        """Judge one picture. An array must be in RGB order."""
        group = self.known_group(group)
        return self._score_uncounted(self._judge_picture(source, group, box, **options), group)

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
        """Judge a video. A video that exceeds `limits` gets no decision."""
        group, box = self.known_group(group), None if box is None else given_box(box)
        options: PictureOptions = {"embed": embed, "every_region": every_region}
        try:
            timeline = read_timeline(video, limits)
            indices = timeline.sample(frames)
            with closing(decode_frames(video, timeline, indices, limits)) as pictures:
                judged = (
                    (index, self._judge_picture(image, group, box, in_clip=True, **options))
                    for index, image in pictures
                )
                return self._judge_clip(judged, len(indices), group, every_frame=every_frame)
        except CaptureError as error:
            return Result.declined(error, self.threshold_for(group))

    def regions(self, image: Pixels, box: Box | None = None) -> tuple[Box, ...]:
        """Return the boxes that count, without running any capture check.

        The result is empty if the detector judges the whole image.
        """
        return tuple(self.locator.locate(image, box).counted)

    def _judge_picture(
        self,
        source: ImageSource,
        group: str | None,
        box: Box | None,
        *,
        in_clip: bool = False,
        **options: Unpack[PictureOptions],
    ) -> _Judged:
        try:
            if options.get("cut_to"):  # A tighter crop needs more of the photo's pixels.
                decoded = Decoded(decode_image(source))
            else:
                decoded = decode_enough(source, self.spec, self.locator, box)
        except CaptureError as error:
            return _Judged(Result.declined(error, self.threshold_for(group)))
        judged = self._judge(decoded, group, box, **options)
        regions = (replace(r, box=r.box.scaled(decoded.reduction)) for r in judged.result.regions)
        result = replace(judged.result, regions=tuple(regions))
        thumbnail = grey_thumbnail(decoded.image) if in_clip else None
        return replace(judged, result=result, thumbnail=thumbnail)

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

    def _score_uncounted(self, judged: _Judged, group: str | None) -> Result:
        """Score the regions that do not count, and return the result with those scores."""
        regions = list(judged.result.regions)
        for position, crops in enumerate(judged.uncounted, start=len(judged.result.boxes)):
            logit = self.classifier.run(self.spec.inputs(crops, group)).logit
            score = None if math.isnan(logit) else probability(logit)
            regions[position] = replace(regions[position], score=score)
        return replace(judged.result, regions=tuple(regions))

    def _judge_clip(
        self,
        sampled: Iterable[tuple[int, _Judged]],
        count: int,
        group: str | None,
        *,
        every_frame: bool,
    ) -> Result:
        """Combine the results of a clip's frames, stopping once the decision is settled.

        `count` is the number of sampled frames. Regions that do not count are scored only in the
        deciding frame.
        """
        frames, results, still = {}, {}, None
        for number, judged in sampled:
            frames[number], results[number] = judged, judged.result
            thumbnails = [own.thumbnail for own in frames.values() if own.thumbnail is not None]
            still = screening.across_frames(self.spec.checks, thumbnails, self.spec.limits)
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
            results[index] = self._score_uncounted(frames[index], group)
        return Result.of_clip(results, self.threshold_for(group))

    def classify(self, image: Pixels, boxes: Sequence[Box], group: str | None) -> list[Outputs]:
        return [self.classifier.run(inputs) for inputs in self.inputs(image, boxes, group)]

    def inputs(self, image: Pixels, boxes: Sequence[Box], group: str | None) -> list[GraphInputs]:
        regions: Sequence[Box | None] = boxes or [None]
        return [self.spec.inputs(self.spec.crops(image, box), group) for box in regions]

    def threshold_for(self, group: str | None) -> float:
        return self.spec.threshold.by_group.get(group or "", self.spec.threshold.value)

    def known_group(self, typed: str | None) -> str | None:
        """Return the detector's own spelling of a group, or None if it does not use groups.

        If the detector needs a group, a missing or unknown one is an error. It is never guessed.
        """
        groups = self.spec.groups
        if groups is None:
            return None
        for value in groups.values:
            if typed and value.casefold() == typed.strip().casefold():
                return value
        found = f"{typed!r} was given" if typed else "none was given"
        raise PadlabError(
            f"This detector's settings depend on the person's {groups.column}, so each capture "
            f"needs one of {listing(groups.values)}, but {found}. Pass the group "
            f"({option('group')}), or score a manifest with a '{groups.column}' column."
        )


def _cut_to(image: Pixels, box: Box | None, scale: float) -> Pixels:
    if box is None:
        raise CaptureError("there is no box to crop the picture to", "bad_box")
    return cut(image, box, scale)
