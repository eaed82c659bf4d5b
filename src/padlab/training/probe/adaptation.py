"""Adapting padlab-face, by adding a user's captures to the class sums that it ships with.

This needs no PyTorch.
"""

import math
from itertools import islice

import numpy as np
import polars as pl

from padlab.adapting.labels import with_limited_total
from padlab.export import Precision
from padlab.export.precision import ChosenForm
from padlab.graphs.heads import LinearHead, with_head
from padlab.ready import padlab_face
from padlab.runtime.classifier import probability
from padlab.support.progress import track
from padlab.tables.labels import is_bona_fide
from padlab.training.job import Job, Trained
from padlab.training.probe.examples import PADLAB_FACE, Examples, example_of
from padlab.training.probe.features import CachingClassifier
from padlab.training.probe.heads import fit_heads

DOUBTED = "_doubted"
"""The column that marks the training rows whose live label may be wrong."""
_MOST_DOUBTED_WEIGHT = 0.1
"""The doubted rows together weigh at most as much as one capture of a hundred from one site."""
_KNOWN_ATTACK_DEVIATIONS = 3
"""The log odds of a known attack must not rise, up to this many standard deviations of the change.

The known attacks are those that the head was fitted on. New attacks move several times as far.
"""
_ROWS_AT_ONCE = 256


def starting_classifier(job: Job) -> CachingClassifier:
    """Return padlab-face's own classifier, which keeps its features in the job's cache."""
    classifier = CachingClassifier(ready_form(job.settings.precision).graph, job.cache.folder)
    classifier.head = padlab_face.head_statistics().head()
    return classifier


def starting_scores(job: Job, classifier: CachingClassifier) -> pl.DataFrame:
    """Return the train and dev rows, each with the score of the crop that training would use."""
    rows, scores = pl.concat([job.train, job.dev]), list[float]()
    tracked = track(rows.iter_rows(named=True), "Checking the labels", rows.height)
    stream = (example_of(job.enhanced_crops(row), True, 1, 0) for row in tracked)
    while examples := list(islice(stream, _ROWS_AT_ONCE)):
        classifier.embed(examples)
        scores += [probability(classifier.run(example.inputs()).logit) for example in examples]
    return rows.with_columns(score=pl.Series(scores, dtype=pl.Float64))


def train(job: Job) -> Trained:
    examples, form = Examples(job, PADLAB_FACE), ready_form(job.settings.precision)
    weights, doubted = (examples.rows[name].to_numpy() for name in ("_weight", DOUBTED))
    examples.rows = examples.rows.with_columns(
        _weight=with_limited_total(weights, doubted, _MOST_DOUBTED_WEIGHT)
    )
    classifier = CachingClassifier(form.graph, job.cache.folder)
    heads = fit_heads(examples, classifier.embed, start=padlab_face.head_statistics())
    head, *fold_heads = (
        map(_without_raising_attack_scores, heads) if is_bona_fide(job.train).all() else heads
    )
    classifier.head = head
    return Trained(
        None,
        tuple(fold_heads),
        notes=examples.notes,
        simulated_attacks=examples.attack_families,
        form=ChosenForm(form.precision, with_head(form.graph, head), form.notes, classifier),
    )


def change_on_known_attacks(head: LinearHead) -> tuple[float, float]:
    """Return how a head changes the log odds of the attacks that padlab-face was trained on.

    The result is the mean and the standard deviation of that change. Both follow exactly from the
    class sums, since the change is linear in the embedding.
    """
    shipped = padlab_face.head_statistics()
    attacks, start = shipped.attacks, shipped.head()
    change = head.weight.astype(np.float64) - start.weight
    mean = float(change @ attacks.first) / attacks.weight
    variance = float(change @ attacks.second @ change) / attacks.weight - mean**2
    return mean + head.bias - start.bias, math.sqrt(max(variance, 0))


def _without_raising_attack_scores(head: LinearHead) -> LinearHead:
    """Lower a head's bias until next to none of padlab-face's own attacks scores higher.

    This applies when the user has only bona fide captures, which say nothing about attacks.
    """
    mean, deviation = change_on_known_attacks(head)
    return LinearHead(head.weight, head.bias - max(mean + _KNOWN_ATTACK_DEVIATIONS * deviation, 0))


def ready_form(precision: Precision) -> ChosenForm:
    """Return padlab-face's own graph, which needs no export and no check of its precision."""
    name = "int8" if precision == "auto" else precision
    note = f"The detector uses padlab-face's network, in {name}."
    return ChosenForm(name, padlab_face.graph(name), (note,))
