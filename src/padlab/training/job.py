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
"""The column with each row's group number. It is added when the user's loss takes `groups`."""
CHECKPOINTS = "checkpoints"
"""The subfolder of a job's folder that holds checkpoints. A finished run no longer needs it."""


@dataclass(frozen=True)
class Job:
    """A trainer's input. It holds no test row, and the crops of all its rows are in the cache."""

    settings: TrainingSettings
    model: Model
    backbone: "Backbone | None"
    preparation: Preparation
    train: pl.DataFrame
    dev: pl.DataFrame
    """The dev rows. There are none when `train` is divided into folds."""
    cache: CropCache
    folder: Path
    """The folder for checkpoints and weights."""
    unseen_attack_types: tuple[str, ...] = ()
    """The attack types that are held out for the test. Training must not simulate them either."""

    @property
    def recipe(self) -> Recipe:
        names = {field.name for field in dataclasses.fields(Recipe)}
        changes = self.settings.model_dump(include=names, exclude_none=True)
        return dataclasses.replace(self.model.recipe, **changes)

    def crops(self, row: Row) -> list[Pixels]:
        """Return a row's crops, one for each view, before enhancement."""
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
    """The fp32 graph with its head. It is None for padlab-face, whose graph can be rebuilt."""
    fold_heads: tuple[LinearHead, ...] = ()
    """For each fold, the head that was fitted without that fold."""
    epochs: tuple[Epoch, ...] = ()
    notes: tuple[str, ...] = ()
    """Plain sentences for the report."""
    simulated_attacks: tuple[str, ...] = ()
    form: ChosenForm | None = None
    """The graph in its final precision, if that was chosen before the heads were fitted."""
