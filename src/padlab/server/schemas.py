"""The bodies of the service's answers."""

from typing import Any

from pydantic import BaseModel, Field

from padlab.runtime.results import Decision, Result
from padlab.runtime.spec import TrainingSummary
from padlab.support.errors import Code

_HASH = "The detector's hash: the SHA-256 of its detector.json."


class Box(BaseModel):
    """In pixels of the upright picture, from its top left corner."""

    x: float
    y: float
    width: float
    height: float


class Region(BaseModel):
    box: Box
    score: float | None = Field(description="Its own score, or null where it was not scored.")
    counted: bool = Field(description="Whether it took part in the decision.")


class Preview(BaseModel):
    """The upright picture that `regions` refer to. For a clip, its deciding frame."""

    width: int = Field(description="Of the picture itself; the JPEG may be smaller.")
    height: int
    url: str = Field(description="A JPEG, as a data URL.")


class Judgement(BaseModel):
    decision: Decision = Field(description="Accept bona_fide alone.")
    score: float | None = Field(description="Higher means bona fide. Null without a decision.")
    threshold: float = Field(description="A score at or above it is bona fide.")
    reason: str | None = Field(description="Why there is no decision, and what to do.")
    code: Code | None = Field(description="Why there is no decision, for a program.")
    boxes: list[Box] = Field(description="Those of the regions that counted.")
    regions: list[Region] = Field(description="Each found face or fingertip, widest first.")


class FrameVerdict(Judgement):
    frame: int = Field(description="The frame's index in the video or the burst, from 0.")


class Verdict(Judgement):
    frames: list[FrameVerdict] | None = Field(description="With per_frame, each sampled frame.")
    deciding_frame: int | None = Field(description="For a clip, the frame that `regions` are in.")
    detector: str | None = Field(description=_HASH)
    preview: Preview | None = Field(description="With preview, where the capture can be read.")

    @classmethod
    def of(
        cls, result: Result, detector: str | None, *, per_frame: bool, preview: Preview | None
    ) -> "Verdict":
        frames = [FrameVerdict(frame=i, **_fields(frame)) for i, frame in result.frames.items()]
        return cls(
            frames=frames if per_frame else None,
            deciding_frame=result.deciding_frame,
            detector=detector,
            preview=preview,
            **_fields(result),
        )


class Description(BaseModel):
    detector: str | None = Field(description=_HASH)
    model: str
    modality: str
    threshold: float
    synthetic: bool = Field(description="Whether it was trained on generated captures.")
    taught: TrainingSummary | None = Field(
        description="What it was fitted on, where that is known."
    )
    notice: str | None = Field(description="The terms of its weights.")
    caution: str | None = Field(description="A weakness that its users should be told.")
    checks: list[Code] = Field(description="The capture checks that are turned on.")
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
        "code": result.code,
        "boxes": [box._asdict() for box in result.boxes],
        "regions": [vars(region) | {"box": region.box._asdict()} for region in result.regions],
    }
