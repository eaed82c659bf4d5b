"""Everything that decides a run's result."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from padlab.data.sources import DataSource
from padlab.data.splitting.splits import DEFAULT_SHARES
from padlab.export.quantisation import Precision
from padlab.imaging.enhance import Contrast
from padlab.imaging.finders import Modality


class RunSettings(BaseModel):
    """Saved in run.json. A recipe field left at None takes the model's own value."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    data: DataSource
    modality: Modality = "face"
    roi: Literal["auto", "none"] = "auto"
    finder: Path | None = None
    seed: int = Field(default=0, ge=0, lt=2**32)

    hold_out: tuple[str, ...] = ()
    no_test: bool = False
    shares: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = DEFAULT_SHARES

    model: str = "dino"
    model_options: dict[str, str] = {}
    size: int | None = Field(default=None, ge=16, le=4096)
    random_weights: bool = False

    epochs: int | None = Field(default=None, ge=1)
    batch_size: int | None = Field(default=None, ge=2)
    optimiser: Literal["adam", "adamw"] | None = None
    learning_rate: float | None = Field(default=None, gt=0)
    weight_decay: float | None = Field(default=None, ge=0)
    schedule: Literal["cosine", "constant"] | None = None
    augment: bool | None = None

    enhance: Literal["none", "clahe", "by-group"] = "none"
    group_column: str = "ethnicity"
    group_contrasts: dict[str, Contrast] = {}
    group_thresholds: bool = False

    operating_point: str = "eer"
    precision: Precision = "auto"
    by: tuple[str, ...] = ()
