"""The state machine of a liveness session. It has no clock, network or storage of its own.

No step depends on the classifier's output. An attack is therefore prompted to the end exactly as a
live person is, and whoever sees only the steps learns nothing of the scores.
"""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Self

import numpy as np

from padlab.runtime.captures import Channels, in_rgb
from padlab.runtime.checking.measures import grey_thumbnail
from padlab.runtime.imaging.decode import ImageSource
from padlab.runtime.imaging.faces import FaceFinder
from padlab.runtime.judge import Judge
from padlab.runtime.modalities import FACE
from padlab.runtime.observing import Observation
from padlab.runtime.pose import Pose, turn_for_narrowing
from padlab.sessions.advice import FACE_LOST, NOT_FACING, SEVERAL_FACES, TOO_SLOW, WRONG_TURN
from padlab.sessions.following import face_alone, main_face, same_face
from padlab.sessions.state import (
    MOST_TURNS,
    Followed,
    Prompt,
    ScoredFrame,
    SessionRules,
    SessionState,
    draw_tasks,
)
from padlab.sessions.verdict import SessionResult, session_result
from padlab.support.errors import CaptureError, Code, PadlabError

_SIDES = {"left": 1, "right": -1}


@dataclass(frozen=True)
class Step:
    """What to show the person after a frame. It says nothing of the scores or of the verdict.

    Attributes
    ----------
    prompt : {"look", "left", "right", "done"}
        "look" asks the person to face the camera, and "left" to turn to their own left.
    code : str or None
        A stable name for the advice, such as "too_dark". With "done", it says why the session
        ended early.
    reason : str or None
        The advice, in words for a person.
    """

    prompt: Prompt
    code: Code | None = None
    reason: str | None = None


class LivenessSession:
    """A check that asks a person to turn their head, and judges several frames while they do.

    Give `observe` each frame from the camera, and show the person the step that it returns, until
    the prompt is "done". A session serves one person once, from one thread at a time.

    Parameters
    ----------
    detector : Detector
        A detector that finds faces, such as padlab-face.
    turns : int, default=3
        The number of head turns to ask for, from 0 to 6. With 0, the person only faces the
        camera, which is for people who cannot turn their head. Never let the person choose it.
    seed : int, default=None
        Makes the prompts predictable, so use it only in tests.
    group : str, default=None
        The person's group, if the detector needs one.

    Attributes
    ----------
    state : SessionState
        All that the session remembers, as a Pydantic model, for `resume`. Keep it secret.

    Examples
    --------
    >>> import padlab
    >>> session = padlab.LivenessSession(padlab.Detector.load())
    >>> step = session.observe("missing.png", 0.0)
    >>> step.prompt, step.code, session.result
    ('look', 'unreadable', None)
    """

    def __init__(
        self, detector: Judge, turns: int = 3, seed: int | None = None, *, group: str | None = None
    ) -> None:
        if isinstance(turns, bool) or not isinstance(turns, Integral | int):
            raise PadlabError(f"turns must be a whole number, not {turns!r}.", "bad_option")
        if not 0 <= turns <= MOST_TURNS:
            raise PadlabError(f"turns must be from 0 to {MOST_TURNS}, not {turns}.", "bad_option")
        if not isinstance(detector, Judge):
            raise PadlabError(
                "A session needs a loaded detector, from padlab.Detector.load().", "bad_option"
            )
        finder = detector.locator.finder
        if not isinstance(finder, FaceFinder):
            raise PadlabError(
                "A session follows a face, but this detector does not look for faces. Use one that "
                "does, such as padlab-face.",
                "unsupported",
            )
        self._finder, self._observer = finder, detector.observer(group)
        rules = SessionRules(turns=turns)
        self.state = SessionState(
            rules=rules, group=self._observer.group, tasks=draw_tasks(rules, seed)
        )

    @classmethod
    def resume(cls, detector: Judge, state: SessionState) -> Self:
        """Continue a session from its `state`, which may have been stored as JSON.

        Parameters
        ----------
        detector : Detector
            The detector that the session began with.
        state : SessionState
            The state after the last frame. It is copied.
        """
        session = cls(detector, state.rules.turns, group=state.group)
        session.state = state.model_copy(deep=True)
        return session

    @property
    def attempted(self) -> bool:
        """Return whether a frame has been scored, which comes before the first prompt to turn.

        From then on, the session must count as one of the person's attempts.
        """
        return bool(self.state.scored)

    @property
    def result(self) -> SessionResult | None:
        """Return the outcome, or None until the session is done."""
        return session_result(self.state, self._observer.spec) if self._prompt == "done" else None

    def observe(self, frame: ImageSource, time: float, *, channels: Channels | None = None) -> Step:
        """Take the next frame, and return what to show the person.

        Parameters
        ----------
        frame : str, path, bytes, PIL image or array
            A picture as `Detector.check` takes it. It must not be mirrored.
        time : float
            The seconds since the start, by your own clock and not the sender's.
        channels : {"rgb", "bgr"}, default=None
            The channel order of a colour array, which must be given for one.

        Returns
        -------
        Step
            The prompt, and any advice. Once the session is done, further frames change nothing.
        """
        state, frame, advice = self.state, in_rgb(frame, channels), None
        if not (isinstance(time, Real | float) and math.isfinite(time)):
            raise PadlabError(f"time must be a number of seconds, not {time!r}.", "bad_option")
        if state.time is not None and time < state.time:
            raise PadlabError(
                f"time must not run backwards, but {time} follows {state.time}.", "bad_option"
            )
        if self._prompt != "done":
            advice = self._advance(self._observer.observe(frame), float(time))
        if state.ending:
            return Step("done", *state.ending)
        return Step(self._prompt, advice.code, advice.reason) if advice else Step(self._prompt)

    @property
    def _prompt(self) -> Prompt:
        state = self.state
        is_done = state.ending or len(state.scored) == len(state.tasks)
        return "done" if is_done else state.tasks[len(state.scored)].prompt

    def _advance(self, seen: Observation, time: float) -> CaptureError | None:
        """Apply one frame, and return the advice for it."""
        state = self.state
        state.time = time
        if state.deadline is None:
            state.deadline = time + state.rules.start_seconds
        if state.start is None:
            advice = self._guide(seen, time, state.deadline)
            if time > state.deadline:
                self._end(advice or TOO_SLOW.error())
            return advice
        if time > state.deadline:
            self._end(TOO_SLOW.error())
            return None
        face = self._follow(seen, time)
        if face is None:
            return seen.error or FACE.not_found.error()
        return self._apply_pose(face, state.start, time)

    def _guide(self, seen: Observation, time: float, deadline: float) -> CaptureError | None:
        """Wait for a face that is fit to judge and holds still, and take its pose as the start."""
        state, rules = self.state, self.state.rules
        steady, state.steady = state.steady, []
        if seen.image is None or not seen.found:
            return seen.error
        box = main_face(seen.found, seen.image)
        if not (state.followed and same_face(state.followed, [box])):
            steady = []
        face = seen.of_only(box)
        state.followed = Followed(box=box, others=list(face.found[1:]))
        if face.problem:
            return face.problem
        is_early = time < deadline - rules.start_seconds + rules.rival_seconds
        if is_early and any(own.height > rules.rival_share * box.height for own in face.found[1:]):
            return SEVERAL_FACES.error()
        pose = face.pose
        if abs(pose.turn) > rules.frontal:
            return NOT_FACING.error()
        state.steady = [*steady, (time, pose)]
        while np.ptp([own.turn for _, own in state.steady]) > rules.steady_range:
            del state.steady[0]
        if time - state.steady[0][0] >= rules.steady_seconds:
            state.start = Pose(*np.median([own for _, own in state.steady], axis=0).tolist())
            state.steady, state.deadline = [], time + rules.prompt_seconds
            state.due = time + state.tasks[0].wait
        return None

    def _follow(self, seen: Observation, time: float) -> Observation | None:
        """Return the observation of the followed face alone, or None if it is out of view."""
        followed = self.state.followed
        assert followed is not None
        box = same_face(followed, seen.found)
        if box is None:
            followed.others = list(seen.found) or followed.others
            if followed.missing_since is None:
                followed.missing_since = time
        missing = 0 if followed.missing_since is None else time - followed.missing_since
        if missing > self.state.rules.lost_seconds:
            self._end(FACE_LOST.error())
        elif box is not None:
            face = seen.of_only(box)
            self.state.followed = Followed(box=box, others=list(face.found[1:]))
            return face
        return None

    def _apply_pose(self, face: Observation, start: Pose, time: float) -> CaptureError | None:
        state, rules = self.state, self.state.rules
        task, pose = state.tasks[len(state.scored)], face.pose
        side = 1 if pose.turn > start.turn else -1
        change = abs(pose.turn - start.turn)
        share = change / max(rules.least_change, rules.full_turn - side * start.turn / 2)
        has_faced = state.due is not None  # One odd frame must not end a turn.
        if has_faced and (side != state.returning_from or share < rules.returned_share):
            state.returning_from = 0
        depth = abs(pose.turn - start.turn / 2)
        has_depth = depth >= turn_for_narrowing(start, pose, rules.least_depth)
        if share >= 1 and has_depth and not state.returning_from:
            state.streak = side + (state.streak if side * state.streak > 0 else 0)
        else:
            state.streak = 0
        has_turned = abs(state.streak) >= rules.confirming_frames
        if has_turned and rules.turns and side != _SIDES.get(task.prompt):
            self._end(WRONG_TURN.error())
            return None
        if task.prompt == "look":
            if share >= rules.facing_share:
                return None if state.returning_from else NOT_FACING.error()
            state.due = time + task.wait if state.due is None else state.due
            if time < state.due:
                return None
        elif not has_turned:
            return None
        if face.problem is None:
            self._score(face, is_turn=task.prompt != "look")
            state.returning_from, state.streak = _SIDES.get(task.prompt, 0), 0
            state.due, state.deadline = None, time + rules.prompt_seconds
        return face.problem

    def _score(self, face: Observation, *, is_turn: bool) -> None:
        assert face.image is not None
        result, scored = face.result, self.state.scored
        # The picture is made whether or not it is kept, so that the time taken reveals no score.
        jpeg = face_alone(face.image, face.found[0], face.found[1:], self._finder)
        has_picture = any(frame.jpeg and not frame.is_turn for frame in scored)
        is_kept = is_turn or (result.decision == "bona_fide" and not has_picture)
        frame = ScoredFrame(
            is_turn=is_turn,
            decision=result.decision,
            score=result.score,
            code=result.code,
            reason=result.reason,
            jpeg=jpeg if is_kept else None,
            thumbnail=grey_thumbnail(face.image).tobytes(),
        )
        scored.append(frame)

    def _end(self, error: CaptureError) -> None:
        self.state.ending = error.code, error.reason
