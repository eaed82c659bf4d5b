"""A linear head on a frozen backbone that embeds any one view alone."""

import operator
from functools import reduce
from itertools import islice
from typing import TypeAlias

import numpy as np
import polars as pl

from padlab.data.splitting.folds import MOST_FOLDS
from padlab.detector.heads import LinearHead
from padlab.errors import PadlabError
from padlab.progress import track
from padlab.tables.columns import FOLD, is_given
from padlab.training.job import Job, Trained, export_graph
from padlab.training.probe.discriminant import ClassSums, fit_discriminant
from padlab.training.probe.embedder import Embedder
from padlab.training.probe.examples import examples_of, finds_faces, training_views

_BATCHES_A_SUM = 16
_SHRINKAGE_OF_ONE_PERSON, _LEAST_SHRINKAGE, _MOST_SHRINKAGE = 20.0, 0.3, 5.0
_UNNAMED_CAPTURES_A_PERSON = 200

_Sums: TypeAlias = dict[tuple[int, bool], ClassSums]
"""By fold, and by whether the examples are bona fide."""


def train(job: Job) -> Trained:
    assert job.backbone is not None
    if unseen := [view for view in training_views(job) if view not in job.preparation.views]:
        job.cache.fill(job.train, unseen)
    sums = _sum_examples(job, Embedder(job.backbone, job.cache))
    shrinkage = shrinkage_for(job.train)
    folds = range(MOST_FOLDS if is_given(job.train, FOLD) else 0)
    fold_heads = tuple(_fit(sums, shrinkage, without=fold) for fold in folds)
    graph = export_graph(job, job.backbone, _fit(sums, shrinkage))
    return Trained(graph, fold_heads, notes=_notes(job))


def shrinkage_for(rows: pl.DataFrame) -> float:
    """Frames of one person say little more than one of them, so it is people that count.

    Captures that name nobody are taken for few people: too little shrinkage is the worse mistake.
    """
    named = rows["subject"].drop_nulls()
    people = named.n_unique() + (rows.height - len(named)) / _UNNAMED_CAPTURES_A_PERSON
    return min(max(_SHRINKAGE_OF_ONE_PERSON / people, _LEAST_SHRINKAGE), _MOST_SHRINKAGE)


def _sum_examples(job: Job, embedder: Embedder) -> _Sums:
    rows = track(job.train.iter_rows(named=True), "Computing features", job.train.height)
    stream = (example for row in rows for example in examples_of(job, row))
    sums: _Sums = {}
    size = embedder.batch_size
    while examples := list(islice(stream, _BATCHES_A_SUM * size)):
        crops = [example.crop for example in examples]
        batches = [crops[start : start + size] for start in range(0, len(crops), size)]
        embeddings = np.concatenate([embedder.embed(batch) for batch in batches])
        weights = np.array([example.weight for example in examples], np.float64)
        keys = [(example.fold, example.bona_fide) for example in examples]
        for key in sorted(set(keys)):
            own = [position for position, other in enumerate(keys) if other == key]
            moments = ClassSums.of(embeddings[own], weights[own])
            sums[key] = sums[key] + moments if key in sums else moments
    return sums


def _fit(sums: _Sums, shrinkage: float, without: int | None = None) -> LinearHead:
    def total(bona_fide: bool) -> ClassSums:
        parts = [sums[key] for key in sorted(sums) if key[0] != without and key[1] == bona_fide]
        if not parts:
            raise PadlabError(
                f"The usable {'bona fide' if bona_fide else 'attack'} captures all lie in one "
                "fold, so that fold cannot be predicted from the others. Add subjects."
            )
        return reduce(operator.add, parts)

    return fit_discriminant(total(True), total(False), shrinkage)


def _notes(job: Job) -> tuple[str, ...]:
    if not job.recipe.augment:
        return ()
    recaptures = ", and from simulated recaptures of the bona fide ones" * finds_faces(job)
    return (
        "The head also learnt from the training captures with simulated changes of camera"
        f"{recaptures}. None of those variants is in any rate.",
    )
