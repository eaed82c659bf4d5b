"""Adding a user's captures to the class sums that padlab-face ships. It needs no PyTorch."""

from padlab.detector.heads import with_head
from padlab.detector.ready import padlab_face
from padlab.export import Precision
from padlab.export.precision import Settled
from padlab.training.job import Job, Trained
from padlab.training.probe.examples import PADLAB_FACE, Examples
from padlab.training.probe.features import RememberingClassifier
from padlab.training.probe.heads import fit_heads


def train(job: Job) -> Trained:
    examples, form = Examples(job, PADLAB_FACE), ready_form(job.settings.precision)
    classifier = RememberingClassifier(form.graph, job.cache.folder)
    head, *fold_heads = fit_heads(examples, classifier.embed, start=padlab_face.evidence())
    classifier.head = head
    return Trained(
        None,
        tuple(fold_heads),
        notes=examples.notes,
        simulated_attacks=examples.attack_families,
        settled=Settled(form.precision, with_head(form.graph, head), form.notes, classifier),
    )


def ready_form(precision: Precision) -> Settled:
    """padlab-face's own graph, which needs no export and no check of its precision."""
    name = "int8" if precision == "auto" else precision
    note = f"The detector uses padlab-face's network, in {name}."
    return Settled(name, padlab_face.graph(name), (note,))
