"""Fitting linear heads from the class sums of a job's examples."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import islice
from typing import TypeAlias

import numpy as np
import polars as pl

from padlab.graphs.discriminant import ClassSums, HeadStatistics
from padlab.graphs.heads import LinearHead
from padlab.support.cores import parallel_map
from padlab.support.errors import PadlabError
from padlab.support.progress import track
from padlab.tables.columns import FOLD
from padlab.training.probe.examples import Example, Examples
from padlab.training.probe.features import Embeddings

_EXAMPLES_PER_SUM = 256
_NO_FOLD = -1
"""The fold number of the sums that are never left out, so that every head is fitted on them."""
_PEOPLE_AT_UNIT_SHRINKAGE, _LEAST_SHRINKAGE, _MOST_SHRINKAGE = 200, 0.3, 5.0
_UNNAMED_CAPTURES_PER_PERSON = 200

_Embed: TypeAlias = Callable[[Sequence[Example]], Embeddings]
_Sums: TypeAlias = dict[tuple[int, bool], ClassSums]
"""The class sums, keyed by the fold and by whether the examples are bona fide."""


def fit_heads(examples: Examples, embed: _Embed, threads: int = 1) -> list[LinearHead]:
    """Return the head fitted on all examples, then for each fold the head fitted without it."""
    return [evidence.head() for evidence in head_statistics(examples, embed, threads)]


def head_statistics(
    examples: Examples, embed: _Embed, threads: int = 1, start: HeadStatistics | None = None
) -> Iterator[HeadStatistics]:
    """Yield the statistics of all examples, then for each fold those of the other folds.

    Each includes `start`. With several threads, some read and sum examples while others wait for
    the GPU.
    """
    sums = _sum_examples(examples, embed, threads)
    if start:
        sums |= {(_NO_FOLD, True): start.bona_fide, (_NO_FOLD, False): start.attacks}
    settings = (start.shrinkage, start.offset) if start else (shrinkage_for(examples.rows), 0.0)
    folds = examples.rows[FOLD].drop_nulls().cast(int).to_numpy()
    for without in (None, *range(folds.max(initial=-1) + 1)):
        yield HeadStatistics(_total(sums, True, without), _total(sums, False, without), *settings)


def shrinkage_for(rows: pl.DataFrame) -> float:
    """Return the discriminant's shrinkage, which is larger when there are fewer people.

    People are counted because many frames of one person say little more than one frame. Captures
    with no subject count as few people, since too little shrinkage does more harm than too much.
    """
    named = rows["subject"].drop_nulls()
    people = named.n_unique() + (rows.height - len(named)) / _UNNAMED_CAPTURES_PER_PERSON
    return min(
        max(math.sqrt(_PEOPLE_AT_UNIT_SHRINKAGE / people), _LEAST_SHRINKAGE), _MOST_SHRINKAGE
    )


def _sum_examples(examples: Examples, embed: _Embed, threads: int) -> _Sums:
    # Sorted rows give each part few folds and classes, and so few sums to compute.
    ordered = examples.rows.sort(FOLD, "label", maintain_order=True)
    rows = track(ordered.iter_rows(named=True), "Computing features", ordered.height)
    stream = (example for row in rows for example in examples.of(row))
    parts = iter(lambda: list(islice(stream, _EXAMPLES_PER_SUM)), [])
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


def _total(sums: _Sums, bona_fide: bool, without: int | None) -> ClassSums:
    parts = [sums[key] for key in sorted(sums) if key[0] != without and key[1] == bona_fide]
    if not parts:
        raise PadlabError(
            f"The usable {'bona fide' if bona_fide else 'attack'} captures all lie in one "
            "fold, so the other folds have none to learn from. Add such captures of more subjects.",
            "too_few_subjects",
        )
    return reduce(operator.add, parts)
