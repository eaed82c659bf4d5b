"""The contents of detector.json."""

from typing import Annotated, Final

from pydantic import BaseModel, ConfigDict, Field

from padlab.imaging.finders import FinderKind, Modality
from padlab.imaging.preparation import Preparation

FORMAT: Final = 1

Probability = Annotated[float, Field(ge=0, le=1.000001)]  # just above 1 rejects everything


class Threshold(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    value: Probability
    operating_point: str
    chosen_on: str
    """In words, such as "120 dev captures"."""
    by_group: dict[str, Probability] = {}


class Groups(BaseModel):
    """Present where the enhancement or the threshold depends on a person's group."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    column: str
    values: tuple[str, ...]


class DetectorSpec(Preparation):
    format: int = FORMAT
    model: str
    modality: Modality
    precision: str = "fp32"
    finder: FinderKind | None
    threshold: Threshold
    groups: Groups | None = None
    synthetic: bool = False
    """Trained on generated captures."""
    files: dict[str, str] = {}
    """The SHA-256 of each other file in the folder."""
