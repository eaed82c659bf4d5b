"""Choosing a frozen backbone's precision before fitting its head."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from padlab.data.samples import Row
from padlab.export import Precision
from padlab.export.precision import ChosenForm, choose_form, sample_rows
from padlab.graphs.discriminant import ClassSums, fit_discriminant
from padlab.graphs.quantisation.int8 import OBSERVED_CAPTURES
from padlab.metrics.rates import Codes, Mask, Scores
from padlab.training.probe.examples import Example, Examples
from padlab.training.probe.features import CachingClassifier, Embeddings

_CHECKED_EXAMPLES, _FOLDS = 200, 5


def frozen_form(fp32: bytes, precision: Precision, examples: Examples, folder: Path) -> ChosenForm:
    """Choose the precision by how well a linear head separates the classes in each one.

    Each candidate graph gets its own heads, and they are scored by cross-validation.
    """
    rows = sample_rows(examples.rows, _CHECKED_EXAMPLES).to_dicts()
    sample, folds = _sample(examples, rows)
    live = np.array([example.bona_fide for example in sample])
    return choose_form(
        fp32,
        precision,
        lambda: [examples.of(row)[0].inputs() for row in rows[:OBSERVED_CAPTURES]],
        lambda graph: _out_of_fold(CachingClassifier(graph, folder).embed(sample), live, folds),
        live,
    )


def _sample(examples: Examples, rows: Sequence[Row]) -> tuple[list[Example], Codes]:
    """Return examples of both classes, up to half of the sample each, and each one's fold.

    All examples of one capture are in the same fold.
    """
    every = [(n, e) for n, row in enumerate(rows) for e in _real_and_one_attack(examples.of(row))]
    by_class = [[pair for pair in every if pair[1].bona_fide == live] for live in (True, False)]
    kept = [pair for pairs in by_class for pair in pairs[: _CHECKED_EXAMPLES // 2]]
    return [example for _, example in kept], np.array([n % _FOLDS for n, _ in kept])


def _real_and_one_attack(of_capture: Sequence[Example]) -> list[Example]:
    real, *others = of_capture
    return [real, *[example for example in others if example.bona_fide != real.bona_fide][:1]]


def _out_of_fold(embeddings: Embeddings, live: Mask, folds: Codes) -> Scores:
    logits = np.zeros(len(live))
    for fold in np.unique(folds):
        classes = [embeddings[(folds != fold) & own] for own in (live, ~live)]
        if all(map(len, classes)):
            sums = (ClassSums.of(part, np.ones(len(part))) for part in classes)
            head = fit_discriminant(next(sums), next(sums), shrinkage=1.0)
            logits[folds == fold] = head.logits(embeddings[folds == fold])
    return logits
