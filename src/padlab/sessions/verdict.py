"""The result of a finished session, from the frames that it scored."""

import io
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from padlab.runtime.checking import screening
from padlab.runtime.results import Decision
from padlab.runtime.spec import DetectorSpec
from padlab.sessions.state import SessionState
from padlab.support.errors import Code


@dataclass(frozen=True)
class SessionResult:
    """The outcome of a liveness session. Keep it on the back end, away from the person's device.

    Attributes
    ----------
    decision : {"bona_fide", "attack", "no_decision"}
        Accept the person only if this is "bona_fide".
    code : str or None
        Why there is no decision, as a stable name for programs, such as "wrong_turn".
    reason : str or None
        Why there is no decision and what to do, in words for a person.
    score : float or None
        The lowest score among the frames that were scored. It is None if there is no decision.
    picture : PIL image or None
        The accepted frontal face, for identity matching. All around the face is grey. It is None
        unless the session was accepted.
    turn_pictures : tuple of PIL images
        The face at each turn, in order and in the same form. Match each against `picture`, to
        confirm that one person did it all. It is empty unless the session was accepted.
    jpegs : tuple of bytes
        `picture` and then `turn_pictures`, as JPEG files.

    Examples
    --------
    >>> import padlab
    >>> session = padlab.LivenessSession(padlab.Detector.load())
    >>> for second in range(40):
    ...     step = session.observe("missing.png", second)
    >>> session.result.decision, session.result.code, session.result.picture
    ('no_decision', 'unreadable', None)
    """

    decision: Decision
    code: Code | None = None
    reason: str | None = None
    score: float | None = None
    jpegs: tuple[bytes, ...] = field(default=(), repr=False)

    @property
    def picture(self) -> Image.Image | None:
        """Return the accepted frontal face, or None."""
        return Image.open(io.BytesIO(self.jpegs[0])) if self.jpegs else None

    @property
    def turn_pictures(self) -> tuple[Image.Image, ...]:
        """Return the face at each turn of an accepted session."""
        return tuple(Image.open(io.BytesIO(jpeg)) for jpeg in self.jpegs[1:])


def session_result(state: SessionState, spec: DetectorSpec) -> SessionResult:
    """Accept a session only if it did every task, with no attack and few undecided frames."""
    frames = state.scored
    lowest = min((frame.score for frame in frames if frame.score is not None), default=None)
    if any(frame.decision == "attack" for frame in frames):
        return SessionResult("attack", score=lowest)
    if state.ending:
        return SessionResult("no_decision", *state.ending)
    undecided = [(frame.code, frame.reason) for frame in frames if frame.code]
    turns = [frame for frame in frames if frame.is_turn]
    if len(undecided) > state.rules.most_undecided or (turns and all(own.code for own in turns)):
        return SessionResult("no_decision", *Counter(undecided).most_common(1)[0][0])
    thumbnails = [np.frombuffer(frame.thumbnail, np.uint8) for frame in frames]
    if still := screening.across_frames(spec.checks, thumbnails, spec.limits):
        return SessionResult("no_decision", still.code, still.error().reason)
    in_order = sorted(frames, key=lambda frame: frame.is_turn)
    return SessionResult(
        "bona_fide", score=lowest, jpegs=tuple(frame.jpeg for frame in in_order if frame.jpeg)
    )
