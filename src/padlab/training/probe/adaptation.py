"""Adapting padlab-face, by adding a user's captures to the class sums that it ships with.

This needs no PyTorch.
"""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from padlab.adapting.labels import FEWEST_OF_A_CLASS, with_limited_total
from padlab.export import Precision
from padlab.export.precision import ChosenForm
from padlab.graphs.discriminant import ClassSums, HeadStatistics
from padlab.graphs.heads import LinearHead, with_head
from padlab.ready import padlab_face
from padlab.runtime.classifier import probability
from padlab.support.progress import track
from padlab.tables.labels import is_bona_fide
from padlab.training.job import Job, Trained
from padlab.training.probe.examples import PADLAB_FACE, Examples, example_of
from padlab.training.probe.features import CachingClassifier
from padlab.training.probe.heads import head_statistics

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
    statistics = head_statistics(examples, classifier.embed, start=padlab_face.head_statistics())
    attacks = int((~is_bona_fide(job.train)).sum())
    head, *fold_heads = (_cautious_head(own, attacks) for own in statistics)
    classifier.head = head
    return Trained(
        None,
        tuple(fold_heads),
        notes=examples.notes,
        simulated_attacks=examples.attack_families,
        form=ChosenForm(form.precision, with_head(form.graph, head), form.notes, classifier),
    )


def change_on(known: ClassSums, head: LinearHead) -> tuple[float, float]:
    """Return how a head changes padlab-face's log odds for one class of its training captures.

    The result is the mean and the standard deviation of that change. Both follow exactly from the
    class sums, since the change is linear in the embedding.
    """
    start = padlab_face.head_statistics().head()
    change = head.weight.astype(np.float64) - start.weight
    mean = float(change @ known.first) / known.weight
    variance = float(change @ known.second @ change) / known.weight - mean**2
    return mean + head.bias - start.bias, math.sqrt(max(variance, 0))


def _cautious_head(statistics: HeadStatistics, attacks: int) -> LinearHead:
    """Fit a head, and lower its bias until the user's live captures help no known attack.

    Live captures say nothing about attacks, so this applies unless the user has enough of those.
    The change that a few attacks bring is wanted, and so is not measured.
    """
    head = statistics.head()
    if attacks >= FEWEST_OF_A_CLASS:
        return head
    known = padlab_face.head_statistics().attacks
    from_live = replace(statistics, attacks=known).head() if attacks else head
    mean, deviation = change_on(known, from_live)
    return LinearHead(head.weight, head.bias - max(mean + _KNOWN_ATTACK_DEVIATIONS * deviation, 0))


def ready_form(precision: Precision) -> ChosenForm:
    """Return padlab-face's own graph, which needs no export and no check of its precision."""
    name = "int8" if precision == "auto" else precision
    note = f"The detector uses padlab-face's network, in {name}."
    return ChosenForm(name, padlab_face.graph(name), (note,))
