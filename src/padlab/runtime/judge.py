"""Judging captures with a detector."""

import copy
import os
from collections.abc import Sequence
from contextlib import closing
from typing import Literal, Self, TypeAlias

from padlab.runtime.captures import Capture, Channels, frames_of, in_rgb
from padlab.runtime.checking.checks import CHECKS
from padlab.runtime.classifier import Classifier, Outputs
from padlab.runtime.imaging.boxes import Box, given_box
from padlab.runtime.imaging.decode import ImageSource, Pixels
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
from padlab.runtime.observing import Observer
from padlab.runtime.policies import Detail, clip_result, photo_result, with_cover
from padlab.runtime.providers import provider_for
from padlab.runtime.results import Result
from padlab.runtime.spec import StoredDetector
from padlab.support.errors import CaptureError, PadlabError, listing
from padlab.support.options import option

Roi: TypeAlias = Literal["auto", "none"]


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
            raise PadlabError(f"roi must be 'auto' or 'none', not {roi!r}.", "bad_option")
        if unknown := [code for code in stored.spec.checks if code not in CHECKS]:
            raise PadlabError(
                f"The detector needs the capture check '{unknown[0]}', which is not registered. "
                "Install or import the package that registers it, or score with "
                f"{option('skip_checks', unknown[0])}.",
                "unknown_name",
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
            height × width × 3. A list of images, a 4-D array, or the file of an animated picture
            is judged as one clip.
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
            The number of moments to sample from a clip, at even steps. A frame counts for each
            moment at which it is shown.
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
            raise PadlabError(f"frames must be at least 1, not {frames}.", "bad_option")
        listed = frames_of(capture)
        if listed is not None:
            stills = {i: in_rgb(listed[i], channels) for i in spread(len(listed), frames)}
            observer, detail = self.observer(group), Detail(doubts=not self._chooses_threshold)
            seen = ((index, observer.observe(still, box)) for index, still in stills.items())
            return clip_result(observer, seen, list(stills), detail, every_frame=True)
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
        embed: bool = False,
        every_region: bool = True,
        cut_to: float | None = None,
    ) -> Result:
        """Judge one picture. An array must be in RGB order."""
        detail = Detail(embed, every_region, doubts=not self._chooses_threshold)
        return photo_result(self.observer(group, cut_to).observe(source, box), detail)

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
        observer, box = self.observer(group), None if box is None else given_box(box)
        detail = Detail(embed, every_region, doubts=not self._chooses_threshold)
        every_frame = every_frame or self._chooses_threshold
        try:
            timeline = read_timeline(video, limits)
            sampled = timeline.sample(frames)
            with closing(decode_frames(video, timeline, sorted(set(sampled)), limits)) as pictures:
                seen = ((index, observer.observe(image, box)) for index, image in pictures)
                result = clip_result(observer, seen, sampled, detail, every_frame=every_frame)
        except CaptureError as error:
            return Result.declined(error, observer.threshold)
        if timeline.is_animation:
            return with_cover(result, photo_result(observer.observe(video, box), detail))
        return result

    def observer(self, group: str | None = None, cut_to: float | None = None) -> Observer:
        """Return what turns a frame of a person in this group into an observation."""
        return Observer(self.spec, self.locator, self.classifier, self.known_group(group), cut_to)

    def regions(self, image: Pixels, box: Box | None = None) -> tuple[Box, ...]:
        """Return the boxes that count, without running any capture check.

        The result is empty if the detector judges the whole image.
        """
        return tuple(self.locator.locate(image, box).counted)

    def classify(self, image: Pixels, boxes: Sequence[Box], group: str | None) -> list[Outputs]:
        return [self.classifier.run(inputs) for inputs in self.inputs(image, boxes, group)]

    def inputs(self, image: Pixels, boxes: Sequence[Box], group: str | None) -> list[GraphInputs]:
        regions: Sequence[Box | None] = boxes or [None]
        return [self.spec.inputs(self.spec.crops(image, box), group) for box in regions]

    def threshold_for(self, group: str | None) -> float:
        return Observer(self.spec, self.locator, self.classifier, group).threshold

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
            f"({option('group')}), or score a manifest with a '{groups.column}' column.",
            "unknown_group",
        )
