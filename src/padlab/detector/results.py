"""What a detector says about one capture."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from padlab.imaging.boxes import Box

Decision: TypeAlias = Literal["bona_fide", "attack", "no_decision"]


@dataclass(frozen=True)
class Result:
    decision: Decision
    score: float | None
    """The probability of bona fide, or None without a decision."""
    threshold: float
    reason: str | None = None
    """Why there is no decision."""
    boxes: tuple[Box, ...] = ()
    """The regions that were judged, widest first. For a clip, those of the deciding frame."""
    frames: Mapping[int, "Result"] = field(default_factory=dict, repr=False, hash=False)
    """For a clip, the result of each sampled frame, by its index."""
    embeddings: tuple[NDArray[np.float32], ...] = field(default=(), repr=False, compare=False)
    """Of the judged regions, where they were asked for."""

    @classmethod
    def decided(cls, score: float, threshold: float, boxes: tuple[Box, ...] = ()) -> "Result":
        return cls("bona_fide" if score >= threshold else "attack", score, threshold, None, boxes)

    @classmethod
    def undecided(cls, reason: str, threshold: float) -> "Result":
        return cls("no_decision", None, threshold, reason)

    @classmethod
    def of_clip(cls, frames: Mapping[int, "Result"], threshold: float) -> "Result":
        """The median frame decides, so a clip is accepted only if most judged frames are.

        That keeps the meaning of a threshold that was chosen on single frames.
        """
        judged = [frame for frame in frames.values() if frame.score is not None]
        if 2 * len(judged) >= len(frames):
            judged.sort(key=lambda frame: frame.score or 0.0)
            return replace(judged[(len(judged) - 1) // 2], frames=frames)
        reasons = Counter(frame.reason for frame in frames.values() if frame.score is None)
        reason, count = reasons.most_common(1)[0]
        reason = f"{reason} in {count} of {len(frames)} sampled frames"
        return cls("no_decision", None, threshold, reason, frames=frames)
