"""The result of judging one capture."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from padlab.runtime.classifier import Outputs
from padlab.runtime.imaging.boxes import Box
from padlab.support.errors import CaptureError, Code

Decision: TypeAlias = Literal["bona_fide", "attack", "no_decision"]


@dataclass(frozen=True)
class Region:
    """A face or fingertip that was found in a capture, or the box that the caller gave.

    Attributes
    ----------
    box : Box
        A named tuple of `x`, `y`, `width` and `height`, in pixels of the upright picture,
        measured from its top left corner.
    score : float or None
        The region's own score, from 0 to 1, where higher means bona fide. It is None if the
        region was not scored.
    counted : bool
        Whether the region counted towards the decision. A region counts if it is at least half as
        wide as the widest one. No region counts in a capture that gets no decision.

    Examples
    --------
    This box is too small to judge, so its region has no score.

    >>> import padlab
    >>> result = padlab.Detector.load().check("photo.png", box=(4, 4, 20, 20))
    >>> [region] = result.regions
    >>> region.box.width, region.score, region.counted
    (20.0, None, False)
    """

    box: Box
    score: float | None
    counted: bool


@dataclass(frozen=True)
class Result:
    """What a detector says about one capture, as returned by `Detector.check`.

    Attributes
    ----------
    decision : {"bona_fide", "attack", "no_decision"}
        Accept the capture only if this is "bona_fide".
    score : float or None
        From 0 to 1, where higher means bona fide. If several regions count, this is the lowest
        of their scores. It is None if there is no decision.
    threshold : float
        The lowest score that is accepted as bona fide.
    reason : str or None
        Why there is no decision and what to do, in words for a person.
    code : str or None
        Why there is no decision, as a stable name for programs, such as "too_dark".
    scored : bool
        Whether the classifier has judged the capture, or any frame of a clip. It can be true with
        no decision. Count every scored capture as one of the person's attempts, since free retries
        let an attacker search for a frame that passes.
    regions : tuple of Region
        Every face or fingertip that was found, widest first. For a clip, these are the regions
        of the deciding frame. It is empty if the whole image was judged.
    boxes : tuple of Box
        The boxes of the regions that counted towards the decision.
    frames : mapping of int to Result
        For a clip, the result of each frame that was judged, by the frame's index.
    deciding_frame : int or None
        For a clip, the index of the frame that decided it. If the clip has no decision, this is
        the first frame with the same `code`.

    Examples
    --------
    >>> import padlab
    >>> detector = padlab.Detector.load("runs/a")
    >>> result = detector.check("photo.png")
    >>> result.decision, result.score >= result.threshold
    ('bona_fide', True)
    >>> result = detector.check("missing.png")
    >>> result.decision, result.code, result.reason
    ('no_decision', 'unreadable', 'file not found. Check the file, or capture again.')
    """

    decision: Decision
    score: float | None
    threshold: float
    reason: str | None = None
    code: Code | None = None
    regions: tuple[Region, ...] = ()
    frames: Mapping[int, "Result"] = field(default_factory=dict, repr=False, hash=False)
    scored: bool = False
    deciding_frame: int | None = field(default=None, repr=False)
    outputs: tuple[Outputs, ...] = field(default=(), repr=False, compare=False)
    """If embeddings were asked for, the classifier's outputs for each counted region."""
    why: tuple[str, str] = field(default=("", ""), repr=False, compare=False)
    """The problem and the advice, which make up `reason`."""

    @property
    def boxes(self) -> tuple[Box, ...]:
        """Return the boxes of the regions that counted towards the decision."""
        return tuple(region.box for region in self.regions if region.counted)

    @classmethod
    def decided(cls, score: float, threshold: float, regions: Iterable[Region] = ()) -> "Result":
        decision: Decision = "bona_fide" if score >= threshold else "attack"
        return cls(decision, score, threshold, regions=tuple(regions), scored=True)

    @classmethod
    def declined(
        cls,
        error: CaptureError,
        threshold: float,
        boxes: Iterable[Box] = (),
        *,
        scored: bool = False,
    ) -> "Result":
        regions = tuple(Region(box, None, counted=False) for box in boxes)
        why = str(error).rstrip("."), error.advice
        return cls(
            "no_decision",
            None,
            threshold,
            error.reason,
            error.code,
            regions,
            scored=scored,
            why=why,
        )
