"""Adapting padlab-face, by adding a user's captures to the class sums that it ships with.

This needs no PyTorch.
"""

from collections.abc import Sequence

import numpy as np

from padlab.export import Precision
from padlab.export.precision import ChosenForm
from padlab.graphs.discriminant import HeadStatistics
from padlab.graphs.heads import LinearHead, with_head
from padlab.ready import padlab_face
from padlab.tables.labels import is_bona_fide
from padlab.training.job import Job, Trained
from padlab.training.probe.examples import PADLAB_FACE, Examples
from padlab.training.probe.features import CachingClassifier
from padlab.training.probe.heads import fit_heads


def train(job: Job) -> Trained:
    examples, form = Examples(job, PADLAB_FACE), ready_form(job.settings.precision)
    classifier = CachingClassifier(form.graph, job.cache.folder)
    shipped = padlab_face.head_statistics()
    heads = fit_heads(examples, classifier.embed, start=shipped)
    head, *fold_heads = (
        _without_raising_attack_scores(heads, shipped) if is_bona_fide(job.train).all() else heads
    )
    classifier.head = head
    return Trained(
        None,
        tuple(fold_heads),
        notes=examples.notes,
        simulated_attacks=examples.attack_families,
        form=ChosenForm(form.precision, with_head(form.graph, head), form.notes, classifier),
    )


def _without_raising_attack_scores(
    heads: Sequence[LinearHead], shipped: HeadStatistics
) -> list[LinearHead]:
    """Lower each head's bias if it would raise the score of padlab-face's average attack.

    This applies when the user has only bona fide captures, which say nothing about attacks.
    """
    attack = (shipped.attacks.first / shipped.attacks.weight).astype(np.float32)
    before = float(shipped.head().logits(attack))
    rises = (max(float(head.logits(attack)) - before, 0) for head in heads)
    return [
        LinearHead(head.weight, head.bias - rise) for head, rise in zip(heads, rises, strict=True)
    ]


def ready_form(precision: Precision) -> ChosenForm:
    """Return padlab-face's own graph, which needs no export and no check of its precision."""
    name = "int8" if precision == "auto" else precision
    note = f"The detector uses padlab-face's network, in {name}."
    return ChosenForm(name, padlab_face.graph(name), (note,))
