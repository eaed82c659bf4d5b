"""Fitting a linear head on a frozen backbone.

On a CPU, the features come from the ONNX graph that will be deployed.
"""

from dataclasses import replace

import numpy as np

from padlab.graphs.heads import LinearHead, with_head
from padlab.support.cores import usable_cores
from padlab.training.hardware import best_gpu, memory_errors_explained
from padlab.training.job import Job, Trained
from padlab.training.networks import export_graph
from padlab.training.probe.examples import Examples
from padlab.training.probe.features import CachingClassifier
from padlab.training.probe.forms import frozen_form
from padlab.training.probe.heads import fit_heads
from padlab.training.probe.on_device import DeviceEmbedder


@memory_errors_explained()
def train(job: Job) -> Trained:
    assert job.backbone is not None
    examples, gpu = Examples(job), best_gpu()
    families, notes = examples.attack_families, examples.notes
    if gpu:
        embedder = DeviceEmbedder(job.backbone, gpu, job.cache.folder)
        head, *fold_heads = fit_heads(examples, embedder.embed, usable_cores())
        graph = export_graph(job, job.backbone, head)
        return Trained(graph, tuple(fold_heads), (), notes, families)
    fp32 = export_graph(
        job, job.backbone, LinearHead(np.zeros(job.backbone.width, np.float32), 0.0)
    )
    form = frozen_form(fp32, job.settings.precision, examples, job.cache.folder)
    classifier = CachingClassifier(form.graph, job.cache.folder)
    head, *fold_heads = fit_heads(examples, classifier.embed)
    classifier.head = head
    form = replace(form, graph=with_head(form.graph, head), classifier=classifier)
    return Trained(with_head(fp32, head), tuple(fold_heads), (), notes, families, form)
