"""A linear head on a frozen backbone. On a CPU, the deployed graph gives its features."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import islice
from typing import TypeAlias

import numpy as np
import polars as pl

from padlab.detector.heads import LinearHead, with_head
from padlab.errors import PadlabError, listing
from padlab.export.precision import Settled
from padlab.progress import track
from padlab.tables.columns import FOLD
from padlab.training.hardware import best_device
from padlab.training.job import Job, Trained, export_graph
from padlab.training.probe.discriminant import ClassSums, fit_discriminant
from padlab.training.probe.examples import Example, Examples
from padlab.training.probe.features import Embeddings
from padlab.training.probe.forms import choose_form
from padlab.training.probe.on_device import DeviceEmbedder

_EXAMPLES_A_SUM = 256
_PEOPLE_AT_UNIT_SHRINKAGE, _LEAST_SHRINKAGE, _MOST_SHRINKAGE = 200, 0.3, 5.0
_UNNAMED_CAPTURES_A_PERSON = 200

_Sums: TypeAlias = dict[tuple[int, bool], ClassSums]
"""By fold, and by whether the examples are bona fide."""


def train(job: Job) -> Trained:
    assert job.backbone is not None
    examples, device = Examples(job), best_device()
    taught = tuple(sorted({attack.families[0] for attack in examples.attacks}))
    notes = _notes(job, taught)
    if device.type != "cpu":
        embedder = DeviceEmbedder(job.backbone, device, job.cache.folder)
        head, *fold_heads = fit_heads(examples, embedder.embed)
        graph = export_graph(job, job.backbone, head)
        return Trained(graph, tuple(fold_heads), notes=notes, simulated_attacks=taught)
    fp32 = export_graph(
        job, job.backbone, LinearHead(np.zeros(job.backbone.width, np.float32), 0.0)
    )
    form = choose_form(fp32, job.settings.precision, examples, job.cache.folder)
    head, *fold_heads = fit_heads(examples, form.classifier.embed)
    form.classifier.head = head
    settled = Settled(form.precision, with_head(form.graph, head), form.notes, form.classifier)
    graph = settled.graph if form.graph is fp32 else with_head(fp32, head)
    return Trained(graph, tuple(fold_heads), notes=notes, simulated_attacks=taught, settled=settled)


def fit_heads(
    examples: Examples, embed: Callable[[Sequence[Example]], Embeddings]
) -> list[LinearHead]:
    """The head that is fitted on all, and then for each fold the one that is fitted without it."""
    sums, shrinkage = _sum_examples(examples, embed), shrinkage_for(examples.rows)
    folds = examples.rows[FOLD].drop_nulls().cast(int).to_numpy()
    return [_fit(sums, shrinkage, without) for without in (None, *range(folds.max(initial=-1) + 1))]


def shrinkage_for(rows: pl.DataFrame) -> float:
    """Frames of one person say little more than one of them, so it is people that count.

    Captures that name nobody are taken for few people: too little shrinkage is the worse mistake.
    """
    named = rows["subject"].drop_nulls()
    people = named.n_unique() + (rows.height - len(named)) / _UNNAMED_CAPTURES_A_PERSON
    return min(
        max(math.sqrt(_PEOPLE_AT_UNIT_SHRINKAGE / people), _LEAST_SHRINKAGE), _MOST_SHRINKAGE
    )


def _sum_examples(examples: Examples, embed: Callable[[Sequence[Example]], Embeddings]) -> _Sums:
    rows = track(examples.rows.iter_rows(named=True), "Computing features", examples.rows.height)
    stream = (example for row in rows for example in examples.of(row))
    sums: _Sums = {}
    while part := list(islice(stream, _EXAMPLES_A_SUM)):
        embeddings = embed(part)
        weights = np.array([example.weight for example in part], np.float64)
        keys = [(example.fold, example.bona_fide) for example in part]
        for key in sorted(set(keys)):
            own = [position for position, other in enumerate(keys) if other == key]
            added = ClassSums.of(embeddings[own], weights[own])
            sums[key] = sums[key] + added if key in sums else added
    return sums


def _fit(sums: _Sums, shrinkage: float, without: int | None) -> LinearHead:
    def total(bona_fide: bool) -> ClassSums:
        parts = [sums[key] for key in sorted(sums) if key[0] != without and key[1] == bona_fide]
        if not parts:
            raise PadlabError(
                f"The usable {'bona fide' if bona_fide else 'attack'} captures all lie in one "
                "fold, so that fold cannot be predicted from the others. Add subjects."
            )
        return reduce(operator.add, parts)

    return fit_discriminant(total(True), total(False), shrinkage)


def _notes(job: Job, simulated: Sequence[str]) -> tuple[str, ...]:
    if not job.recipe.augment:
        return ()
    attacks = ", and from attacks simulated on the bona fide ones" if simulated else ""
    note = (
        "The head also learnt from the training captures with simulated changes of camera"
        f"{attacks}. None of those variants is in any rate."
    )
    if job.unseen_attack_types and job.settings.modality == "face":
        note += (
            f" No simulated attack resembles {listing(job.unseen_attack_types)}, which is held out."
        )
    return (note,)
