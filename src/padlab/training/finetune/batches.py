"""Dividing captures into batches, and reading each batch before the network needs it."""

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

from padlab.data.weights import capture_weights, with_equal_classes
from padlab.support.cores import parallel_map, usable_cores
from padlab.tables.labels import is_bona_fide
from padlab.training.finetune.augmentation import augmented, draw_augmentations
from padlab.training.hardware import host_pixels, pinned
from padlab.training.job import LOSS_GROUP, Job
from padlab.training.records import short_digest

Positions: TypeAlias = NDArray[np.int64]

FEWEST_IN_PASS = 2
"""A forward pass needs this many captures, since batch normalisation cannot learn from one."""
_MOST_READERS = 8


@dataclass(frozen=True)
class Batch:
    views: list[Tensor]
    """One N × H × W × 3 uint8 tensor for each view."""
    bona_fide: Tensor
    weights: Tensor
    """The sample weights. They average 1 over a split, and give both classes the same total."""
    groups: Tensor
    """Each capture's group number, for a loss function that takes `groups`."""
    augmentations: Tensor | None = None
    """The augmentation matrices, until `on` has applied them."""

    def on(self, device: torch.device) -> "Batch":
        """Return the batch moved to a device and augmented there, without making the CPU wait."""
        move = partial(Tensor.to, device=device, non_blocking=device.type == "cuda")
        views = [move(view) for view in self.views]
        if self.augmentations is not None:
            maps = move(self.augmentations)
            views = [augmented(view, maps) for view in views]
        return Batch(views, move(self.bona_fide), move(self.weights), move(self.groups))


def split_evenly(positions: Positions, most: int, fewest: int = FEWEST_IN_PASS) -> list[Positions]:
    """Split the positions into parts of nearly equal size, so that no step gets a tiny batch."""
    count = min(math.ceil(len(positions) / most), len(positions) // fewest)
    return np.array_split(positions, max(1, count))


def passes_of(step: Positions, most: int, process: int, processes: int) -> list[Positions]:
    """Split one process's share of a step into forward passes that fit in memory.

    Every process gets the same number of passes.
    """
    parts = split_evenly(step, most * processes, FEWEST_IN_PASS * processes)
    return [part[process::processes] for part in parts]


class CropLoader:
    """Reads the rows of one split from the crop cache as they are needed."""

    def __init__(self, job: Job, rows: pl.DataFrame, device: torch.device) -> None:
        self._seed, self._device = job.settings.seed, device
        self._classes = is_bona_fide(rows).astype(np.int64)
        weights = with_equal_classes(capture_weights(rows), is_bona_fide(rows))
        self._weights = weights.astype(np.float32)
        has_groups = LOSS_GROUP in rows.columns
        self._groups = rows[LOSS_GROUP].to_numpy() if has_groups else np.zeros_like(self._classes)
        self._labels = (self._classes, self._weights, self._groups)
        self._sides = [view.size for view in job.preparation.views]
        self._crops = [job.enhanced_crops(row) for row in rows.iter_rows(named=True)]

    def __len__(self) -> int:
        return len(self._crops)

    def digest(self) -> bytes:
        """Return a hash of every pixel, class, weight and group in the split."""
        pixels = b"".join(crop.digest for crops in self._crops for crop in crops)
        return short_digest(b"".join([pixels, *(own.tobytes() for own in self._labels)]))

    def load(self, positions: Positions, epoch: int | None = None) -> Batch:
        return self._read(positions, self._augmentations(epoch)).on(self._device)

    def stream(self, parts: Iterable[Positions], epoch: int | None = None) -> Iterator[Batch]:
        """Yield each part as a batch on the device. Batches are augmented if `epoch` is given."""
        return (batch.on(self._device) for batch in self.read_ahead(parts, epoch))

    def read_ahead(self, parts: Iterable[Positions], epoch: int | None = None) -> Iterator[Batch]:
        """Read the batches on CPU threads, with only a few of them in memory at a time."""
        read = partial(self._read, augmentations=self._augmentations(epoch))
        return parallel_map(read, parts, usable_cores(_MOST_READERS))

    def _augmentations(self, epoch: int | None) -> NDArray[np.float32] | None:
        """Draw each row's augmentation from the seed, the epoch and the row's position alone."""
        if epoch is None:
            return None
        return draw_augmentations(np.random.default_rng([self._seed, epoch, 1]), len(self)).maps()

    def _read(self, positions: Positions, augmentations: NDArray[np.float32] | None) -> Batch:
        device = self._device
        by_view = zip(*(self._crops[position] for position in positions.tolist()), strict=True)
        views = [host_pixels(len(positions), side, device) for side in self._sides]
        for view, crops in zip(views, by_view, strict=True):
            crops[0].file.read([crop.position for crop in crops], out=view.numpy())
        classes, weights, groups = (pinned(own[positions], device) for own in self._labels)
        maps = None if augmentations is None else pinned(augmentations[positions], device)
        return Batch(views, classes, weights, groups, maps)
