"""Choosing a frozen backbone's precision first, by what a head can read in its features."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from padlab.data.samples import Row
from padlab.detector.classifier import Classifier
from padlab.detector.discriminant import ClassSums, fit_discriminant
from padlab.errors import PadlabError
from padlab.export import Precision
from padlab.export.precision import cost_in_words, quantiser_faults, spread_rows
from padlab.imaging.preparation import GraphInputs
from padlab.metrics.rates import Codes
from padlab.progress import say
from padlab.quantisation.dq import dq_graph
from padlab.quantisation.int8 import OBSERVED_CAPTURES, int8_forms
from padlab.training.probe.examples import Example, Examples
from padlab.training.probe.features import Embeddings, RememberingClassifier

_CHECKED_EXAMPLES, _FOLDS = 200, 5
_MOST_LOST, _NEGLIGIBLE = 0.05, 0.1
"""Of the separation, as a share and in standard deviations. At an EER of 2%, half a point."""


@dataclass(frozen=True)
class ChosenForm:
    precision: str
    graph: bytes
    classifier: RememberingClassifier
    notes: tuple[str, ...]


def choose_form(fp32: bytes, precision: Precision, examples: Examples, folder: Path) -> ChosenForm:
    """The first form that separates a sample of the training examples as well as fp32 does."""
    rows = spread_rows(examples.rows, _CHECKED_EXAMPLES).to_dicts()
    inputs = [examples.of(row)[0].inputs() for row in rows[:OBSERVED_CAPTURES]]
    notes: list[str] = []

    def chosen(
        name: str, description: str, graph: bytes, classifier: RememberingClassifier
    ) -> ChosenForm:
        cost = cost_in_words(graph, partial(Classifier.run, classifier), inputs[0])
        return ChosenForm(name, graph, classifier, (f"Exported in {description}: {cost}.", *notes))

    if precision != "fp32":
        sample, folds = _sample(examples, rows)
        say("Comparing precisions")
        before = _separation(RememberingClassifier(fp32, folder).embed(sample), sample, folds)
        with quantiser_faults():
            for name, description, graph in _smaller_forms(fp32, precision, inputs):
                classifier = RememberingClassifier(graph, folder)
                after = _separation(classifier.embed(sample), sample, folds)
                found = (
                    f"heads fitted on {len(sample):,} training examples part the classes by "
                    f"{after:.2f} standard deviations out of fold, and by {before:.2f} in fp32"
                )
                holds = before - after <= max(_MOST_LOST * before, _NEGLIGIBLE)
                if holds or name == "dq":
                    lost = "" if holds else " So dq costs accuracy; auto does not."
                    notes.insert(0, f"In this form, {found}.{lost}")
                    return chosen(name, description, graph, classifier)
                notes.append(f"Passed over: {description}. There, {found}.")
        if precision == "int8" and notes:
            raise PadlabError(
                f"No int8 form keeps the accuracy. {notes[-1]} Pass --precision auto or fp32."
            )
    return chosen("fp32", "fp32", fp32, RememberingClassifier(fp32, folder))


def _smaller_forms(
    fp32: bytes, precision: Precision, inputs: Sequence[GraphInputs]
) -> Iterator[tuple[str, str, bytes]]:
    if precision == "dq":
        yield "dq", "dq (8-bit weights, computed in float)", dq_graph(fp32)
    else:
        yield from (("int8", f"int8 ({f.description})", f.graph) for f in int8_forms(fp32, inputs))


def _sample(examples: Examples, rows: Sequence[Row]) -> tuple[list[Example], Codes]:
    """As many of each class as there are, and each one's fold. A capture's examples share one."""
    every = [(n, e) for n, row in enumerate(rows) for e in _real_and_one_attack(examples.of(row))]
    by_class = [[pair for pair in every if pair[1].bona_fide == live] for live in (True, False)]
    kept = [pair for pairs in by_class for pair in pairs[: _CHECKED_EXAMPLES // 2]]
    return [example for _, example in kept], np.array([n % _FOLDS for n, _ in kept])


def _real_and_one_attack(of_capture: Sequence[Example]) -> list[Example]:
    real, *others = of_capture
    return [real, *[example for example in others if example.bona_fide != real.bona_fide][:1]]


def _separation(embeddings: Embeddings, sample: Sequence[Example], folds: Codes) -> float:
    """The sensitivity index of out-of-fold log odds. Unlike an EER, it is steady on few."""
    live, logits = np.array([example.bona_fide for example in sample]), np.zeros(len(sample))
    for fold in np.unique(folds):
        classes = [embeddings[(folds != fold) & own] for own in (live, ~live)]
        if all(map(len, classes)):
            sums = (ClassSums.of(part, np.ones(len(part))) for part in classes)
            head = fit_discriminant(next(sums), next(sums), shrinkage=1.0)
            logits[folds == fold] = head.logits(embeddings[folds == fold])
    if live.all() or not live.any():
        return 0.0
    spread = math.sqrt((logits[live].var() + logits[~live].var()) / 2)
    return float(logits[live].mean() - logits[~live].mean()) / max(spread, 1e-6)
