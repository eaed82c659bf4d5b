"""Judging captures with a detector."""

import copy
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from padlab.detector.captures import Capture, Channels, frames_of, in_rgb
from padlab.detector.checking import screening
from padlab.detector.checking.checks import CHECKS
from padlab.detector.checking.measures import outline
from padlab.detector.checking.shot import Shot
from padlab.detector.classifier import Classifier, Classifies, Outputs, probability
from padlab.detector.folder import detector_hash, read_detector
from padlab.detector.providers import provider_for
from padlab.detector.ready import DEFAULT_DETECTOR
from padlab.detector.results import Region, Result, deciding_frame
from padlab.detector.runtime_versions import drift_caution
from padlab.detector.spec import StoredDetector
from padlab.errors import CaptureError, Code, PadlabError, listing
from padlab.imaging.boxes import OUTSIDE, Box, given_box, judged_boxes
from padlab.imaging.crops import cut
from padlab.imaging.decode import ImageSource, Pixels, decode_image
from padlab.imaging.faces import FaceFinder
from padlab.imaging.preparation import GraphInputs
from padlab.imaging.video import (
    DEFAULT_FRAMES,
    LIMITS,
    VideoLimits,
    VideoSource,
    is_video,
    sample_frames,
    spread,
)
from padlab.progress import say

if TYPE_CHECKING:
    import polars as pl

    from padlab.data.sources import SampleSource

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


class Detector:
    """Safe to share between threads."""

    sha256: str | None = None
    """Identifies a detector that `load` opened: its weights, crops and threshold."""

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
        self.spec = stored.spec
        self.fitted = stored.fitted
        finder = stored.finder.open() if stored.finder else None
        self.finder = finder if roi == "auto" else None
        self._faces = finder if isinstance(finder, FaceFinder) else None
        self.classifier: Classifies = classifier or Classifier(
            stored.classifier, threads=threads, provider=provider_for(provider, self.spec.precision)
        )

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str] = DEFAULT_DETECTOR,
        *,
        roi: Roi = "auto",
        threads: int | None = None,
        provider: str = "cpu",
        skip_checks: str | Sequence[str] = (),
    ) -> "Detector":
        """Open a detector.

        Args:
            folder: A detector folder, a run folder, or the name of a ready detector:
                "padlab-face", "padlab-face-strict" or "silent-face".
            roi: With "none", the whole image is judged, and no face or fingertip is looked for.
            threads: How many cores to use. No score depends on it.
            provider: Where the classifier runs: "cpu", "auto", or such as "cuda".
            skip_checks: The codes of capture checks to turn off, such as "face_covered".
        """
        skipped = [skip_checks] if isinstance(skip_checks, str) else list(skip_checks)
        if unknown := [code for code in skipped if code not in CHECKS]:
            raise PadlabError(
                f"There is no capture check '{unknown[0]}'. Choose {listing(CHECKS, len(CHECKS))}."
            )
        stored = read_detector(Path(folder))
        try:
            detector = cls(stored, roi=roi, threads=threads, provider=provider)
            detector._rehearse()
        except PadlabError as error:
            raise PadlabError(f"Cannot load {folder}: {error}") from None
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            problem = " ".join(str(error).split())
            raise PadlabError(f"{folder} is damaged ({problem}). Copy it again.") from error
        if caution := drift_caution(stored.spec.precision, stored.spec.threshold.runtime):
            say(caution)
        detector.sha256 = detector_hash(Path(folder), stored)
        checks = tuple(code for code in stored.spec.checks if code not in skipped)
        detector.spec = stored.spec.model_copy(update={"checks": checks})
        return detector

    def __repr__(self) -> str:
        spec = self.spec
        return f"<Detector: {spec.model}, {spec.precision}, threshold {spec.threshold.value:.4g}>"

    def scoring_borderline(self) -> "Detector":
        """A copy that keeps the score of a borderline capture, so that a threshold can be chosen.

        Otherwise the old threshold would decide which scores the new one is chosen from.
        """
        other = copy.copy(self)
        limits = self.spec.limits.model_copy(update={"clear_attack": None})
        other.spec = self.spec.model_copy(update={"limits": limits})
        return other

    def _rehearse(self) -> None:
        """Parts that do not fit each other fail here, not on the first capture."""
        grey = np.full((64, 64, 3), 128, np.uint8)
        if self.finder:
            self.finder.find(grey)
        self.classify(grey, (), None)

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

    def score(
        self,
        samples: "SampleSource",
        *,
        group: str | None = None,
        per_frame: bool = False,
        **reading: Any,
    ) -> "pl.DataFrame":
        """The score table: the samples' columns, then each one's score and decision.

        Args:
            samples: What `load_samples` takes or gives. Labels are not needed.
            group: For a detector that treats groups apart, that of the rows which name none.
            per_frame: Give a row for each sampled frame of a video, and not one for the video.
            reading: The options of `load_samples`.
        """
        from padlab.detector import scoring  # tables are slow to import, and `check` needs none

        return scoring.score_samples(
            self, scoring.samples_to_score(samples, per_frame, reading), group
        )

    def embed(
        self,
        samples: "SampleSource",
        *,
        group: str | None = None,
        per_frame: bool = False,
        **reading: Any,
    ) -> NDArray[np.float32]:
        """For each row that `score` gives, what the head reads of its largest region.

        A row with no decision is NaN, and a video has the embedding of its deciding frame.
        """
        from padlab.detector import scoring

        return scoring.embed_samples(
            self, scoring.samples_to_score(samples, per_frame, reading), group
        )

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
        return tuple(judged_boxes(self._find(image, box)))

    def _find(self, image: Pixels, box: Box | None) -> list[Box]:
        """Widest first."""
        if self.finder is None:
            return []
        if box is not None and not Box(*box).touches(image.shape[1], image.shape[0]):
            raise CaptureError(OUTSIDE, "bad_box")
        boxes = [Box(*box)] if box is not None else self.finder.find(image)
        if not boxes:
            whole = Shot(image, None, self.spec.limits)
            if cause := screening.with_nothing_found(self.spec.checks, whole):
                raise cause.error()
            code: Code = "no_face" if self.spec.modality == "face" else "no_finger"
            raise CaptureError(self.finder.missing, code)
        return sorted(boxes, key=lambda found: found.width, reverse=True)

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
        found: list[Box] = []
        try:
            found = self._find(image, box)
            counted = judged_boxes(found)
            judged: Sequence[Box | None] = counted or [None]
            shots = [Shot(image, own, limits, self._faces, box is not None) for own in judged]
            if failed := screening.before_scoring(checks, shots):
                raise failed.error()
            if cut_to:
                image, found, counted = _cut_to(image, next(iter(counted), box), cut_to), [], []
        except CaptureError as error:
            return _Judged(Result.declined(error, threshold, found))
        outputs = self.classify(image, counted, group)
        if any(math.isnan(output.logit) for output in outputs):
            problem = "the classifier gave no number"
            return _Judged(Result.undecided(problem, threshold, "no_score", found))
        scores = [probability(output.logit) for output in outputs]
        rejected = [pair for pair in zip(shots, scores, strict=False) if pair[1] < threshold]
        failed = screening.after_scoring(checks, outputs, limits)
        if failed := failed or screening.instead_of_attack(checks, rejected):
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
            f"(--group), or score a manifest with a '{groups.column}' column."
        )


def _cut_to(image: Pixels, box: Box | None, scale: float) -> Pixels:
    if box is None:
        raise CaptureError("no box to cut to", "bad_box")
    return cut(image, box, scale)
