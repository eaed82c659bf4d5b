"""Which captures each step sees, and reading them ahead of the network."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from torch import Tensor

from padlab.cores import parallel_map, usable_cores
from padlab.tables.labels import is_bona_fide
from padlab.training.finetune.augmentation import draw_augmentation
from padlab.training.job import Job

Positions: TypeAlias = NDArray[np.int64]

FEWEST_IN_PASS = 2
"""Batch normalisation cannot learn from one capture."""


@dataclass(frozen=True)
class Batch:
    views: list[Tensor]
    """Each N × H × W × 3 bytes."""
    bona_fide: Tensor
    weights: Tensor
    """They average 1 over a split, and give its two classes the same total."""


def split_evenly(positions: Positions, most: int, fewest: int = FEWEST_IN_PASS) -> list[Positions]:
    """Parts of nearly one size, so that no step rests on a few left-over captures."""
    count = min(math.ceil(len(positions) / most), len(positions) // fewest)
    return np.array_split(positions, max(1, count))


def passes_of(step: Positions, most: int, process: int, processes: int) -> list[Positions]:
    """One process's share of a step, in passes that fit in memory. All make as many passes."""
    parts = split_evenly(step, most * processes, FEWEST_IN_PASS * processes)
    return [part[process::processes] for part in parts]


class CropLoader:
    """The rows of one split, read from the crop cache as they are needed."""

    def __init__(self, job: Job, rows: pl.DataFrame) -> None:
        self._job, self._rows = job, rows
        self._classes = is_bona_fide(rows).astype(np.int64)
        counts = np.bincount(self._classes)
        self._weights = (rows.height / 2 / counts[self._classes]).astype(np.float32)

    def __len__(self) -> int:
        return self._rows.height

    def load(self, positions: Positions, epoch: int | None = None) -> Batch:
        """With an epoch, augmented by draws that depend only on it, the seed and the position."""
        captures = []
        for position in positions.tolist():
            crops = self._job.enhanced_crops(self._rows.row(position, named=True))
            if epoch is not None:
                rng = np.random.default_rng([self._job.settings.seed, epoch, 1 + position])
                augmentation = draw_augmentation(rng)
                crops = [augmentation.apply(crop) for crop in crops]
            captures.append(crops)
        return Batch(
            [torch.from_numpy(np.stack(view)) for view in zip(*captures, strict=True)],
            torch.from_numpy(self._classes[positions]),
            torch.from_numpy(self._weights[positions]),
        )

    def stream(self, parts: Iterable[Positions], epoch: int | None = None) -> Iterator[Batch]:
        """The parts in order. Only a few are in memory, however many captures there are."""
        readers = max(1, usable_cores(8) // 2)
        return parallel_map(partial(self.load, epoch=epoch), parts, readers)
