"""What a detector says about one capture."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from padlab.runtime.classifier import Outputs
from padlab.runtime.imaging.boxes import Box
from padlab.support.errors import CaptureError, Code

Decision: TypeAlias = Literal["bona_fide", "attack", "no_decision"]


@dataclass(frozen=True)
class Region:
    """A found face or fingertip, or the given box."""

    box: Box
    score: float | None
    """Its own probability of bona fide, or None where it was not scored."""
    counted: bool
    """Whether it took part in the decision."""


@dataclass(frozen=True)
class Result:
    decision: Decision
    score: float | None
    """The probability of bona fide, or None without a decision."""
    threshold: float
    reason: str | None = None
    """Why there is no decision, and what to do."""
    code: Code | None = None
    """Why there is no decision, for a program."""
    regions: tuple[Region, ...] = ()
    """Widest first. For a clip, those of the deciding frame."""
    frames: Mapping[int, "Result"] = field(default_factory=dict, repr=False, hash=False)
    """For a clip, the result of each frame that was judged, by its index."""
    outputs: tuple[Outputs, ...] = field(default=(), repr=False, compare=False)
    """The classifier's, for the counted regions, where their embeddings were asked for."""
    why: tuple[str, str] = field(default=("", ""), repr=False, compare=False)
    """The two parts of `reason`: the problem and the advice."""

    @property
    def boxes(self) -> tuple[Box, ...]:
        """Those of the regions that counted."""
        return tuple(region.box for region in self.regions if region.counted)

    @property
    def deciding_frame(self) -> int | None:
        """For a clip, the index of the frame that decided it, or of the first with its code."""
        if self.code is None:
            return deciding_frame(self.frames)
        return next((i for i, frame in self.frames.items() if frame.code == self.code), None)

    @classmethod
    def decided(cls, score: float, threshold: float, regions: Iterable[Region] = ()) -> "Result":
        decision: Decision = "bona_fide" if score >= threshold else "attack"
        return cls(decision, score, threshold, regions=tuple(regions))

    @classmethod
    def declined(cls, error: CaptureError, threshold: float, boxes: Iterable[Box] = ()) -> "Result":
        regions = tuple(Region(box, None, counted=False) for box in boxes)
        problem = str(error).rstrip(".")
        reason = f"{problem}. {error.advice}"
        return cls(
            "no_decision", None, threshold, reason, error.code, regions, why=(problem, error.advice)
        )

    @classmethod
    def of_clip(cls, frames: Mapping[int, "Result"], threshold: float) -> "Result":
        if (index := deciding_frame(frames)) is not None:
            return replace(frames[index], frames=frames)
        [(code, count)] = Counter(f.code for f in frames.values() if f.code).most_common(1)
        problem, advice = next(frame.why for frame in frames.values() if frame.code == code)
        error = CaptureError(f"{problem} in {count} of {len(frames)} sampled frames", code, advice)
        return replace(cls.declined(error, threshold), frames=frames)


def deciding_frame(frames: Mapping[int, Result]) -> int | None:
    """The median frame, where those with no decision rank lowest. None if it is one of those.

    So a clip is accepted only if most of its frames are, and a threshold that was chosen on single
    frames keeps its meaning.
    """
    scores = {index: frame.score for index, frame in frames.items() if frame.score is not None}
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return ranked[len(frames) // 2] if 2 * len(ranked) > len(frames) else None


def is_settled(judged: Collection[Result], sampled: int) -> bool:
    """Whether a clip is bona fide, or is an attack, whatever its other sampled frames show."""
    counts, majority = Counter(frame.decision for frame in judged), sampled // 2 + 1
    is_never_accepted = sampled - len(judged) + counts["bona_fide"] < majority
    is_decided = counts["bona_fide"] + counts["attack"] >= majority
    return counts["bona_fide"] >= majority or (is_never_accepted and is_decided)
