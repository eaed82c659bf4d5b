"""The JSON bodies of the routes for sessions."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from padlab.runtime.results import Decision
from padlab.support.errors import Code


class SessionRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    user: str = Field(
        max_length=256, description="Your own name for the account, whose attempts are counted."
    )
    turns: int = Field(default=3, description="The number of head turns to ask for, from 0 to 6.")
    group: str | None = Field(
        default=None, description="The person's group, if the detector needs one."
    )


class OpenedSession(BaseModel):
    id: str
    token: str = Field(
        description="The browser's token, which can only send this session's frames."
    )
    expires: datetime = Field(description="No frame is taken after this time.")


class Instruction(BaseModel):
    """All that the person's device learns. It never depends on a score."""

    prompt: Literal["look", "left", "right", "done"] = Field(
        description="What the person must do now. Left is the person's own left."
    )
    code: Code | None = Field(description="Advice for the person, as a stable code.")
    reason: str | None = Field(description="The same advice in words.")


class SessionSettings(BaseModel):
    """Everything but the detector's own files that can change a session's result."""

    threshold: float
    group: str | None
    checks: list[Code] = Field(description="The capture checks that were turned on.")
    provider: str = Field(description="The ONNX Runtime execution provider.")
    version: str = Field(description="The version of padlab.")
    attempts: int = Field(description="The attempts that a user has in an hour.")
    seconds: float = Field(description="The time from opening the session until it expires.")
    max_frames: int
    rules: dict[str, Any] = Field(description="The state machine's settings, such as `turns`.")


class SessionReport(BaseModel):
    """What the back end learns. It must not be passed on to the browser."""

    id: str
    state: Literal["open", "done", "expired"] = "open"
    user: str = Field(description="Check that this is the account that you are about to accept.")
    expires: datetime
    decision: Decision | None = Field(
        default=None, description="Accept only bona_fide. It is null while the session is open."
    )
    code: Code | None = Field(
        default=None, description="Why there is no decision, as a stable code."
    )
    reason: str | None = None
    score: float | None = None
    turns: int = Field(description="An accepted session has a picture of each of these turns.")
    detector: str | None = Field(description="The SHA-256 of the detector's detector.json.")
    settings: SessionSettings
