"""What a trainer is given, and what it gives back."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from padlab.data.samples import Row
from padlab.export.precision import ChosenForm
from padlab.graphs.heads import LinearHead
from padlab.models.model import Model, Recipe
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.preparation import Preparation
from padlab.training.cache import CropCache
from padlab.training.records import Record
from padlab.training.settings import TrainingSettings

if TYPE_CHECKING:
    from padlab.models.backbone import Backbone

LOSS_GROUP = "_loss_group"
"""Each row's group as a number, where the user's loss asks for groups."""
CHECKPOINTS = "checkpoints"
"""The folder, within a job's, that a finished run no longer needs."""


@dataclass(frozen=True)
class Job:
    """Holds no test row. Every row in it has its crops in the cache."""

    settings: TrainingSettings
    model: Model
    backbone: "Backbone | None"
    preparation: Preparation
    train: pl.DataFrame
    dev: pl.DataFrame
    """Empty where `train` has folds."""
    cache: CropCache
    folder: Path
    """For checkpoints and weights."""
    unseen_attack_types: tuple[str, ...] = ()
    """Those that the test must be the first to show, so that none is simulated either."""

    @property
    def recipe(self) -> Recipe:
        names = {field.name for field in dataclasses.fields(Recipe)}
        changes = self.settings.model_dump(include=names, exclude_none=True)
        return dataclasses.replace(self.model.recipe, **changes)

    def crops(self, row: Row) -> list[Pixels]:
        """A row's views before enhancement."""
        return [self.cache.find(row, view).read() for view in self.preparation.views]

    def enhanced_crops(self, row: Row) -> list[Record]:
        enhancement = self.preparation.enhancement
        return [self.cache.find(row, view, enhancement) for view in self.preparation.views]


@dataclass(frozen=True)
class Epoch:
    train_loss: float
    dev_loss: float


@dataclass(frozen=True)
class Trained:
    graph: bytes | None
    """In fp32, with its head. None for padlab-face, whose graph can be built again at any time."""
    fold_heads: tuple[LinearHead, ...] = ()
    """For each fold, the head that was fitted without it."""
    epochs: tuple[Epoch, ...] = ()
    notes: tuple[str, ...] = ()
    """Plain sentences for the report."""
    simulated_attacks: tuple[str, ...] = ()
    form: ChosenForm | None = None
    """The form that the heads were fitted on, where that was chosen first."""
