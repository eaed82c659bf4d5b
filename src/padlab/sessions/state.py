"""A session's settings, and all that it remembers between frames."""

import random
from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.pose import Pose
from padlab.runtime.results import Decision
from padlab.support.errors import Code

Prompt: TypeAlias = Literal["look", "left", "right", "done"]

MOST_TURNS = 6
_STORED = ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")


class SessionRules(BaseModel):
    """Every setting of a session. Turns are measured as `Pose.turn` is, and times in seconds."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    turns: int = 3
    least_scored: int = 5
    """A session with few turns scores more frontal frames, to reach this many frames in all."""
    most_undecided: int = 1
    """At most this many of the scored frames may get no decision. None may be an attack."""

    frontal: float = 0.2
    steady_range: float = 0.08
    steady_seconds: float = 0.4
    """A session starts once the turn has stayed below `frontal`, and in this range, this long."""

    full_turn: float = 0.18
    """A full turn goes this far from the middle between the starting pose and a turn of 0.

    The starting pose shows where the camera stands, but may itself be a little turned.
    """
    least_change: float = 0.14
    """A full turn also differs from the starting pose by at least this much."""
    least_depth: float = 0.3
    """A turn must move the nose as if it stood out this far, in distances between the eyes."""
    confirming_frames: int = 2
    """A turn counts once this many frames in a row have shown it."""
    facing_share: float = 0.7
    """The person faces the camera while the head is less than this share of a full turn away."""
    returned_share: float = 0.4
    """A turn is over below this share. Until then, a wobble back into it is not another turn."""

    shortest_wait: float = 0.3
    longest_wait: float = 1.0
    """A wait in this range lies between the person's facing the camera and the next prompt."""
    rival_share: float = 0.8
    rival_seconds: float = 4
    """A second face of this share of the main one's size delays the start, by at most this long."""
    start_seconds: float = 30
    prompt_seconds: float = 6
    lost_seconds: float = 2.5
    """How long the person may take to start and to follow a prompt, and may be out of view."""


class Task(BaseModel):
    """One thing that the person must do. A frame is scored when it has been done."""

    prompt: Prompt
    wait: float = 0


class ScoredFrame(BaseModel):
    model_config = _STORED

    is_turn: bool
    decision: Decision
    score: float | None
    code: Code | None
    reason: str | None
    jpeg: bytes | None
    """The followed face alone. It is kept for a turn, and for the first accepted frontal frame."""
    thumbnail: bytes


class Followed(BaseModel):
    """Where the followed face was last seen, and where everyone else was."""

    box: Box
    others: list[Box]
    missing_since: float | None = None


class SessionState(BaseModel):
    """All that a session remembers. It holds the coming prompts and the scores, so it is secret."""

    model_config = _STORED

    rules: SessionRules
    group: str | None
    tasks: list[Task] = Field(repr=False)
    scored: list[ScoredFrame] = Field(default=[], repr=False)
    """One frame for each task that has been done."""

    time: float | None = None
    deadline: float | None = None
    followed: Followed | None = None
    steady: list[tuple[float, Pose]] = []
    """The times and poses of the good frames that may become the starting pose."""
    start: Pose | None = None
    due: float | None = Field(default=None, repr=False)
    """When the present wait ends. It is None until the person faces the camera."""
    streak: int = 0
    """How many frames in a row have shown a full turn. It is negative for turns to the right."""
    returning_from: int = 0
    """The side of the last turn, as 1 for left and -1 for right, until that turn is over."""
    ending: tuple[Code, str] | None = None
    """The code and the reason, if the session ended before its tasks were done."""


def draw_tasks(rules: SessionRules, seed: int | None) -> list[Task]:
    """Draw the order of the turns and the waits. Two or more turns always go both ways."""
    chance = random.SystemRandom() if seed is None else random.Random(seed)
    both: tuple[Prompt, ...] = ("left", "right")
    sides = chance.choices(both, k=rules.turns)
    while len(set(sides)) < min(rules.turns, 2):
        sides = chance.choices(both, k=rules.turns)

    def look() -> Task:
        return Task(prompt="look", wait=chance.uniform(rules.shortest_wait, rules.longest_wait))

    tasks = [look() for _ in range(rules.least_scored - 2 * rules.turns - 1)]
    for side in sides:
        tasks += [look(), Task(prompt=side)]
    return [*tasks, Task(prompt="look", wait=rules.shortest_wait)]
