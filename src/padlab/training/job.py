"""What a trainer is given, and what it gives back."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from padlab.data.samples import Row
from padlab.detector.heads import LinearHead
from padlab.detector.scoring import PROCESSED_AS
from padlab.imaging.decode import Pixels
from padlab.imaging.preparation import Preparation
from padlab.models.model import Backbone, Model, Recipe
from padlab.runs.folder import RunFolder
from padlab.runs.settings import RunSettings
from padlab.tables.labels import BONA_FIDE
from padlab.training.cache import CropCache

FOLD = "dev_fold"
"""Column that is set where out-of-group predictions serve as dev: the fold that left a row out."""


@dataclass(frozen=True)
class Job:
    """Holds no test row. Every row in it has its crops in the cache."""

    settings: RunSettings
    model: Model
    backbone: Backbone | None
    preparation: Preparation
    train: pl.DataFrame
    dev: pl.DataFrame
    """Empty where `train` has the fold column."""
    cache: CropCache
    folder: RunFolder
    shared_cache: Path | None = None
    """Where the cache is, if it is not the run folder's own."""

    @property
    def recipe(self) -> Recipe:
        names = {field.name for field in dataclasses.fields(Recipe)}
        changes = self.settings.model_dump(include=names, exclude_none=True)
        return dataclasses.replace(self.model.recipe, **changes)

    def crops(self, row: Row) -> list[Pixels]:
        """A row's views before enhancement."""
        return [self.cache.load(row, view) for view in self.preparation.views]

    def enhanced_crops(self, row: Row) -> list[Pixels]:
        return [self.preparation.enhance(crop, row.get(PROCESSED_AS)) for crop in self.crops(row)]


@dataclass(frozen=True)
class Epoch:
    train_loss: float
    dev_loss: float


@dataclass(frozen=True)
class Trained:
    graph: bytes
    """In fp32, with its head."""
    fold_heads: tuple[LinearHead, ...] = ()
    """For each fold, the head that was fitted without it."""
    epochs: tuple[Epoch, ...] = ()
    notes: tuple[str, ...] = ()
    """Plain sentences for the report."""


def is_bona_fide(rows: pl.DataFrame) -> NDArray[np.bool_]:
    return (rows["label"] == BONA_FIDE).to_numpy()
