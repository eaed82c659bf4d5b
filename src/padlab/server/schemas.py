"""The JSON bodies of the service's responses."""

from typing import Any

from pydantic import BaseModel, Field

from padlab.runtime.results import Decision, Result
from padlab.runtime.spec import TrainingSummary
from padlab.support.errors import Code

_HASH = "The detector's hash: the SHA-256 of its detector.json."


class Box(BaseModel):
    """A box is measured in pixels of the upright picture, from its top left corner."""

    x: float
    y: float
    width: float
    height: float


class Region(BaseModel):
    box: Box
    score: float | None = Field(description="The region's score, or null if it was not scored.")
    counted: bool = Field(description="Whether the region counted towards the decision.")


class Preview(BaseModel):
    """The upright picture that `regions` refer to. For a clip, it is the deciding frame."""

    width: int = Field(description="The picture's own width. The JPEG may be smaller.")
    height: int
    url: str = Field(description="A JPEG, as a data URL.")


class Judgement(BaseModel):
    decision: Decision = Field(description="Accept the capture only if this is bona_fide.")
    score: float | None = Field(description="Higher means bona fide. It is null with no_decision.")
    threshold: float = Field(description="A score at or above this is bona fide.")
    reason: str | None = Field(description="Why there is no decision, and what to do.")
    code: Code | None = Field(description="Why there is no decision, as a stable code.")
    scored: bool = Field(
        description="Whether the classifier judged the capture. If so, it counts as an attempt."
    )
    boxes: list[Box] = Field(description="The boxes of the regions that counted.")
    regions: list[Region] = Field(description="Every face or fingertip found, widest first.")


class FrameVerdict(Judgement):
    frame: int = Field(description="The frame's index in the video or the burst, from 0.")


class Verdict(Judgement):
    frames: list[FrameVerdict] | None = Field(
        description="Each sampled frame's result, if per_frame is set."
    )
    deciding_frame: int | None = Field(description="For a clip, the frame that `regions` are in.")
    detector: str | None = Field(description=_HASH)
    preview: Preview | None = Field(
        description="The judged picture, if preview is set and the capture is readable."
    )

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
    synthetic: bool = Field(description="Whether the detector was trained on generated captures.")
    taught: TrainingSummary | None = Field(
        description="What the detector was trained on, or null if that is unknown."
    )
    notice: str | None = Field(description="The terms of use of the detector's weights.")
    caution: str | None = Field(description="A known weakness that users should be told about.")
    checks: list[Code] = Field(description="The capture checks that are turned on.")
    group_column: str | None
    groups: list[str] = Field(
        description="If this is not empty, each request must give one of these as ?group=."
    )
    max_bytes: int
    max_pixels: int
    max_seconds: float


class Refusal(BaseModel):
    detail: str
    code: str | None = Field(default=None, description="A stable name for the refusal.")


def _fields(result: Result) -> dict[str, Any]:
    return {
        "decision": result.decision,
        "score": result.score,
        "threshold": result.threshold,
        "reason": result.reason,
        "code": result.code,
        "scored": result.scored,
        "boxes": [box._asdict() for box in result.boxes],
        "regions": [vars(region) | {"box": region.box._asdict()} for region in result.regions],
    }
