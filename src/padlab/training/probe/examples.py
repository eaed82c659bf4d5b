"""What a probe learns from each capture: its views one by one, and simulated variants of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from padlab.data.samples import Row, frame_of
from padlab.imaging.crops import CUT_SCALE, View
from padlab.imaging.decode import Pixels
from padlab.tables.columns import DIGEST, FOLD, PROCESSED_AS
from padlab.tables.labels import BONA_FIDE
from padlab.training.job import Job
from padlab.training.probe.simulation import (
    as_held_print,
    narrowed,
    recaptured,
    through_another_camera,
)

_MOST_VARIED_CAPTURES = 2000
"""Variants teach what to ignore, which takes no more captures on a larger set."""
_HELD_PRINT_WEIGHT, _RECAPTURE_WEIGHT = 0.5, 0.25


@dataclass(frozen=True)
class Example:
    crop: Pixels
    bona_fide: bool
    weight: float
    fold: int
    """That of its capture, or 0 where there are no folds."""


def finds_faces(job: Job) -> bool:
    return job.settings.modality == "face" and job.settings.roi == "auto"


def training_views(job: Job) -> list[View]:
    """A face is learnt with and without its surroundings, whichever views the detector takes."""
    first = job.preparation.views[0]
    return [first, View(scale=CUT_SCALE, size=first.size)] if finds_faces(job) else [first]


def examples_of(job: Job, row: Row) -> Iterator[Example]:
    bona_fide, fold = row["label"] == BONA_FIDE, int(row.get(FOLD) or 0)

    def example(crop: Pixels, weight: float, *, bona_fide: bool = bona_fide) -> Example:
        return Example(
            job.preparation.enhance(crop, row.get(PROCESSED_AS)), bona_fide, weight, fold
        )

    crops = [job.cache.load(row, view) for view in training_views(job)]
    yield from (example(crop, 1) for crop in crops)

    # Seeded by the capture, so its variants depend on no other row.
    rng = np.random.default_rng([job.settings.seed, int(row[DIGEST], 16), frame_of(row) or 0])
    share = min(1, _MOST_VARIED_CAPTURES / job.train.height)
    if not job.recipe.augment or rng.random() >= share:
        return
    yield example(through_another_camera(crops[0], rng), 1 / share)
    if finds_faces(job):
        yield example(through_another_camera(narrowed(crops[1], rng), rng), 1 / share)
        if bona_fide:
            yield example(as_held_print(crops[0], rng), _HELD_PRINT_WEIGHT / share, bona_fide=False)
            yield example(recaptured(crops[1], rng), _RECAPTURE_WEIGHT / share, bona_fide=False)
