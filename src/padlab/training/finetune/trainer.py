"""Fine-tuning a whole network, keeping the epoch with the best dev loss."""

import numpy as np

from padlab.graphs.heads import LinearHead
from padlab.models.weights import WEIGHTS
from padlab.training.finetune.checkpoints import Progress, write_tensors
from padlab.training.finetune.loop import Loop
from padlab.training.finetune.network import Network
from padlab.training.finetune.sharing import fit_together
from padlab.training.hardware import bf16_pays, memory_errors_explained
from padlab.training.job import Job, Trained
from padlab.training.networks import export_graph


@memory_errors_explained()
def train(job: Job) -> Trained:
    if job.model.is_users and job.backbone:
        # A network that cannot be exported must fail now, and not after its training.
        export_graph(job, job.backbone, LinearHead(np.zeros(job.backbone.width, np.float32), 0.0))
    network, progress, notes = fit(job)
    write_tensors(job.folder / WEIGHTS, network.state_dict())
    head = network.log_odds()
    graph = export_graph(job, network.backbone, head)
    return Trained(graph, epochs=tuple(progress.epochs), notes=notes)


def fit(job: Job) -> tuple[Network, Progress, tuple[str, ...]]:
    """The network at its best epoch, on the CPU, and sentences on how it was trained."""
    loop, progress = fit_together(job)
    loop.checkpoints.restore_best(progress, loop.network)
    loop.network.ready_to_export()
    return loop.network, progress, _describe(loop, progress)


def _describe(loop: Loop, progress: Progress) -> tuple[str, ...]:
    recipe = loop.recipe
    optimiser = "AdamW" if recipe.optimiser == "adamw" else "Adam"
    augmentation = "flips, colour jitter and random resized crops" if recipe.augment else "none"
    numbers = "bf16" if bf16_pays(loop.device) else "fp32"
    where = f"It ran in {numbers} on {loop.device.type.upper()}"
    if loop.processes > 1:
        where += f", over {loop.processes} processes"
    if loop.pass_size * loop.processes < recipe.batch_size:
        where += f", with gradients accumulated over passes of up to {loop.pass_size} captures"
    return (
        f"{optimiser} at {recipe.learning_rate:g} with a {recipe.schedule} schedule, weight decay "
        f"{recipe.weight_decay:g} and batches of up to {recipe.batch_size}. Augmentation: "
        f"{augmentation}. {loop.loss}",
        f"{where}. Epoch {progress.best_epoch} of {recipe.epochs} has the lowest dev loss, and "
        "is kept.",
    )
