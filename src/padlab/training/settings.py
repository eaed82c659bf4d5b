"""The settings that decide how a model is fitted."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from padlab.export import Precision
from padlab.runtime.imaging.finders import StoredFinder
from padlab.runtime.modalities import FACE, Modality, modality_named


def _default_model(given: dict[str, Any]) -> str:
    return modality_named(given.get("modality", FACE.name)).default_model


def _as_stored(value: object) -> object:
    """Return a model option as run.json will hold it, so that a repeat of the run gets the same."""
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
        raise ValueError("give text, a finite number, true or false, or a list of those") from None


class TrainingSettings(BaseModel):
    """The user's training settings. A `Recipe` field that is None takes the model's default."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    modality: str = "face"
    roi: Literal["auto", "none"] = "auto"
    finder: Path | None = None
    seed: int = Field(default=0, ge=0, lt=2**32)

    model: str = Field(default_factory=_default_model)
    model_options: dict[str, Annotated[Any, AfterValidator(_as_stored)]] = {}
    size: int | None = Field(default=None, ge=16, le=4096)
    stretch: bool = False
    random_weights: bool = False
    loss: str | None = None
    balance: str | None = None
    """The column whose groups get equal weight within each class."""
    epochs: int | None = Field(default=None, ge=1)
    batch_size: int | None = Field(default=None, ge=2)
    optimiser: Literal["adam", "adamw"] | None = None
    learning_rate: float | None = Field(default=None, gt=0)
    weight_decay: float | None = Field(default=None, ge=0)
    schedule: Literal["cosine", "constant"] | None = None
    augment: bool | None = None
    augmentation: str | None = None
    """The user's function that takes the place of padlab's own augmentation."""
    precision: Precision = "auto"

    @property
    def kind(self) -> Modality:
        return modality_named(self.modality)

    def stored_finder(self) -> StoredFinder | None:
        return self.kind.finder(self.finder) if self.roi == "auto" else None
