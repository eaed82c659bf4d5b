"""Whether training keeps a GPU busy, and how fast the host delivers crops from the cache.

    python benchmarks/gpu.py [--captures 6000]

The pictures are generated and the weights random, which changes no timing. Without a GPU, only the
host's share is measured. The file system's cache is warm.
"""

import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

import padlab  # isort: skip (it turns off ONNX Runtime's telemetry)

import numpy as np
import torch
from finetune import write_manifest
from timing import judge, processor, seconds_for

from padlab.models.backbone import Backbone
from padlab.runs.run_setup import set_up_run
from padlab.runs.settings import RunSettings
from padlab.runs.train import build_backbone, make_job
from padlab.support.cores import usable_cores
from padlab.training.finetune.batches import CropLoader, split_evenly
from padlab.training.finetune.checkpoints import Progress
from padlab.training.finetune.loop import Loop
from padlab.training.hardware import best_device, best_gpu, bf16_is_faster
from padlab.training.probe.examples import Examples
from padlab.training.probe.heads import fit_heads
from padlab.training.probe.on_device import BATCH, DeviceEmbedder

LEAST_CROPS = 10_000


class Idle(Backbone):
    width = 768


def job_of(samples, scratch, model, **settings):
    own = RunSettings(model=model, roi="none", no_test=True, random_weights=True, **settings)
    setup = set_up_run(own, samples)
    return make_job(setup, build_backbone(setup), scratch / model, scratch / "cache")[1]


def finished(work):
    work()
    torch.accelerator.synchronize()


def features_rate(job, embedder):
    examples = Examples(job)
    return job.train.height / seconds_for(
        lambda: fit_heads(examples, embedder.embed, usable_cores())
    )


def host_share(tuned, frozen):
    loader = CropLoader(tuned, tuned.train, best_device())
    steps = split_evenly(np.random.default_rng(0).permutation(len(loader)), 32)

    def epoch():
        for _ in loader.read_ahead(steps, 0):
            pass

    epoch()  # warms the file system's cache
    seconds = statistics.median(seconds_for(epoch) for _ in range(5))
    judge("crops a second, for fine-tuning", len(loader) / seconds, least=LEAST_CROPS)
    with tempfile.TemporaryDirectory() as features:
        embedder = DeviceEmbedder(Idle(), torch.device("cpu"), Path(features))
        # The network is the device's share, so a few pixels stand in for its result.
        embedder._backbone._module = lambda view: view.view(len(view), -1)[:, : Idle.width]
        torch.set_num_threads(1)
        judge("crops a second, for features", features_rate(frozen, embedder), least=LEAST_CROPS)


def fine_tuning(job):
    loop = Loop(job)
    steps = split_evenly(np.arange(len(loop.train)), job.recipe.batch_size)
    batch = loop.train.load(steps[0])

    def on_card():
        for _ in steps:
            loop.step([batch], len(steps[0]))

    def from_cache():
        loop.learn(Progress())

    finished(from_cache)
    bare, whole = (seconds_for(partial(finished, work)) for work in (on_card, from_cache))
    print(f"{job.model.name}: {len(loop.train) / whole:,.0f} crops a second")
    judge("share of the same loop on one batch", bare / whole, least=0.85)


def features(job, gpu):
    with tempfile.TemporaryDirectory() as folder:
        embedder, count = DeviceEmbedder(job.backbone, gpu, Path(folder)), job.train.height // BATCH
        # Laid out in memory as the crops are.
        images = torch.rand(BATCH, 224, 224, 3, device=gpu).permute(0, 3, 1, 2)

        def bare():
            with torch.no_grad(), torch.autocast(gpu.type, torch.bfloat16, bf16_is_faster(gpu)):
                for _ in range(count):
                    job.backbone(images)

        finished(bare)
        most, rate = (
            count * BATCH / seconds_for(partial(finished, bare)),
            features_rate(job, embedder),
        )
    print(f"{job.model.name}: {rate:,.0f} features a second")
    judge("share of the bare backbone", rate / most, least=0.6)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--captures", type=int, default=6000)
    count, gpu = parser.parse_args().captures, best_gpu()
    print(f"{processor()}; {gpu or 'no GPU'}")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        samples = padlab.load_samples(write_manifest(scratch, count))
        resnet = job_of(samples, scratch, "resnet18")
        # Simulated variants are a fixed cost, which a large set does not raise.
        clip = job_of(samples, scratch, "clip", augment=False)
        host_share(resnet, clip)
        if gpu:
            fine_tuning(resnet)
            fine_tuning(job_of(samples, scratch, "deit-s"))
            features(clip, gpu)


if __name__ == "__main__":
    main()
