"""A linear head on a frozen backbone. On a CPU, the deployed graph gives its features."""

import numpy as np

from padlab.cores import usable_cores
from padlab.detector.heads import LinearHead, with_head
from padlab.export.precision import Settled
from padlab.training.hardware import best_gpu
from padlab.training.job import Job, Trained
from padlab.training.networks import export_graph, gpu_stand_in
from padlab.training.probe.examples import Examples
from padlab.training.probe.forms import choose_form
from padlab.training.probe.heads import fit_heads
from padlab.training.probe.on_device import DeviceEmbedder


def train(job: Job) -> Trained:
    assert job.backbone is not None
    examples, gpu = Examples(job), best_gpu()
    taught, notes = examples.attack_families, examples.notes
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
