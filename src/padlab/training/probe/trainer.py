"""A linear head on a frozen backbone. On a CPU, the deployed graph gives its features."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import islice
from typing import TypeAlias

import numpy as np
import polars as pl

from padlab.cores import parallel_map, usable_cores
from padlab.detector.heads import LinearHead, with_head
from padlab.errors import PadlabError, listing
from padlab.export.precision import Settled
from padlab.progress import track
from padlab.tables.columns import FOLD
from padlab.training.hardware import best_gpu
from padlab.training.job import Job, Trained, export_graph, gpu_stand_in
from padlab.training.probe.discriminant import ClassSums, fit_discriminant
from padlab.training.probe.examples import Example, Examples
from padlab.training.probe.features import Embeddings
from padlab.training.probe.forms import choose_form
from padlab.training.probe.on_device import DeviceEmbedder

_EXAMPLES_A_SUM = 256
_PEOPLE_AT_UNIT_SHRINKAGE, _LEAST_SHRINKAGE, _MOST_SHRINKAGE = 200, 0.3, 5.0
_UNNAMED_CAPTURES_A_PERSON = 200

_Embed: TypeAlias = Callable[[Sequence[Example]], Embeddings]
_Sums: TypeAlias = dict[tuple[int, bool], ClassSums]
"""By fold, and by whether the examples are bona fide."""


def train(job: Job) -> Trained:
    assert job.backbone is not None
    examples, gpu = Examples(job), best_gpu()
    taught = tuple(sorted({attack.families[0] for attack in examples.attacks}))
    notes = _notes(job, taught)
    if gpu:
        embedder = DeviceEmbedder(job.backbone, gpu, job.cache.folder)
        head, *fold_heads = fit_heads(examples, embedder.embed, usable_cores())
        graph = export_graph(job, job.backbone, head)
        stand_in = gpu_stand_in(job.backbone, head)
        return Trained(graph, tuple(fold_heads), (), notes, taught, stand_in=stand_in)
    fp32 = export_graph(
        job, job.backbone, LinearHead(np.zeros(job.backbone.width, np.float32), 0.0)
    )
    form = choose_form(fp32, job.settings.precision, examples, job.cache.folder)
    head, *fold_heads = fit_heads(examples, form.classifier.embed)
    form.classifier.head = head
    settled = Settled(form.precision, with_head(form.graph, head), form.notes, form.classifier)
    graph = settled.graph if form.graph is fp32 else with_head(fp32, head)
    return Trained(graph, tuple(fold_heads), notes=notes, simulated_attacks=taught, settled=settled)


def fit_heads(examples: Examples, embed: _Embed, threads: int = 1) -> list[LinearHead]:
    """The head that is fitted on all, and then for each fold the one that is fitted without it.

    With several threads, some read and sum examples while others wait for a GPU.
    """
    sums, shrinkage = _sum_examples(examples, embed, threads), shrinkage_for(examples.rows)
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


def _sum_examples(examples: Examples, embed: _Embed, threads: int) -> _Sums:
    ordered = examples.rows.sort(FOLD, "label", maintain_order=True)  # so that a part has few sums
    rows = track(ordered.iter_rows(named=True), "Computing features", ordered.height)
    stream = (example for row in rows for example in examples.of(row))
    parts = iter(lambda: list(islice(stream, _EXAMPLES_A_SUM)), [])
    sums: _Sums = {}
    work = partial(_sum_part, embed=embed)
    for of_part in parallel_map(work, parts, threads) if threads > 1 else map(work, parts):
        for key, added in of_part.items():
            sums[key] = sums[key] + added if key in sums else added
    return sums


def _sum_part(part: Sequence[Example], embed: _Embed) -> _Sums:
    embeddings = embed(part)
    weights = np.array([example.weight for example in part], np.float64)
    positions: dict[tuple[int, bool], list[int]] = {}
    for position, example in enumerate(part):
        positions.setdefault((example.fold, example.bona_fide), []).append(position)
    return {key: ClassSums.of(embeddings[own], weights[own]) for key, own in positions.items()}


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
