"""The settings that decide a run's result."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import PositiveFloat

from padlab.data.reading import Reading
from padlab.data.samples import DataSource
from padlab.data.splitting.splits import DEFAULT_SHARES
from padlab.export import Precision
from padlab.runtime.imaging.enhance import Contrast
from padlab.tables.values import Conditions, Names
from padlab.training.settings import TrainingSettings


class RunSettings(TrainingSettings):
    """All the settings of one run. They are saved in run.json."""

    data: DataSource = DataSource()
    hold_out: Conditions = ()
    no_test: bool = False
    from_scratch: bool = False
    labels_checked: bool | None = None
    """None means False, and keeps this setting out of the hash that identifies a study's run."""
    shares: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = DEFAULT_SHARES

    enhance: Literal["none", "clahe", "by-group"] = "none"
    group_column: str = "ethnicity"
    group_contrasts: dict[str, Contrast] = {}
    group_thresholds: bool = False

    capture_checks: bool = True

    operating_point: str = "eer"
    by: Names = ()
    require: Conditions = ()
    ignore_columns: Names | None = None
    declined: Names | None = None

    @property
    def uses_groups(self) -> bool:
        return self.enhance == "by-group" or self.group_thresholds


class RunOptions(Reading, total=False):
    """The settings as keywords of `padlab.train`, whose docstring explains each."""

    modality: str
    roi: Literal["auto", "none"]
    finder: str | Path | None
    hold_out: Mapping[str, str | Sequence[str]] | Sequence[str]
    no_test: bool
    from_scratch: bool
    labels_checked: bool
    shares: tuple[float, float, float]
    seed: int
    balance: str | None
    by: str | Sequence[str]
    require: str | Sequence[str] | Mapping[str, float]
    ignore_columns: str | Sequence[str]
    declined: str | Sequence[str]
    operating_point: str
    precision: Precision
    model_options: Mapping[str, object]
    size: int | None
    stretch: bool
    random_weights: bool
    epochs: int | None
    batch_size: int | None
    optimiser: Literal["adam", "adamw"] | None
    learning_rate: float | None
    weight_decay: float | None
    schedule: Literal["cosine", "constant"] | None
    augment: bool | None
    capture_checks: bool
    enhance: Literal["none", "clahe", "by-group"]
    group_column: str
    group_contrasts: Mapping[str, Mapping[str, float]]
    group_thresholds: bool
