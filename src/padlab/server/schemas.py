"""The bodies of the service's answers."""

from typing import Any

from pydantic import BaseModel, Field

from padlab.detector.results import Decision, Result
from padlab.detector.spec import Taught
from padlab.imaging.finders import Modality


class Region(BaseModel):
    """In pixels of the upright picture, from its top left corner."""

    x: float
    y: float
    width: float
    height: float


class Judgement(BaseModel):
    decision: Decision = Field(description="Accept bona_fide alone.")
    score: float | None = Field(description="Higher means bona fide. Null without a decision.")
    threshold: float = Field(description="A score at or above it is bona fide.")
    reason: str | None = Field(description="Why there is no decision.")
    boxes: list[Region] = Field(description="The regions that were judged, widest first.")


class FrameVerdict(Judgement):
    frame: int = Field(description="The frame's index in the video, from 0.")


class Verdict(Judgement):
    frames: list[FrameVerdict] | None = Field(description="With per_frame, each sampled frame.")

    @classmethod
    def of(cls, result: Result, *, per_frame: bool) -> "Verdict":
        frames = [FrameVerdict(frame=i, **_fields(frame)) for i, frame in result.frames.items()]
        return cls(frames=frames if per_frame else None, **_fields(result))


class Description(BaseModel):
    model: str
    modality: Modality
    threshold: float
    synthetic: bool = Field(description="Whether it was trained on generated captures.")
    taught: Taught | None = Field(description="What it was fitted on, where that is known.")
    notice: str | None
    group_column: str | None
    groups: list[str] = Field(description="If there are any, each check needs one as its group.")
    max_bytes: int
    max_pixels: int
    max_seconds: float


class Refusal(BaseModel):
    detail: str


def _fields(result: Result) -> dict[str, Any]:
    return {
        "decision": result.decision,
        "score": result.score,
        "threshold": result.threshold,
        "reason": result.reason,
        "boxes": [box._asdict() for box in result.boxes],
    }
