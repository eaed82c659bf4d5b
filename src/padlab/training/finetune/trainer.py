"""Fine-tuning a whole network, and keeping the epoch with the lowest dev loss."""

import numpy as np

from padlab.graphs.heads import LinearHead
from padlab.models.weights import WEIGHTS
from padlab.training.finetune.checkpoints import Progress, write_tensors
from padlab.training.finetune.loop import Loop
from padlab.training.finetune.network import Network
from padlab.training.finetune.sharing import fit_together
from padlab.training.hardware import bf16_is_faster, memory_errors_explained
from padlab.training.job import Job, Trained
from padlab.training.networks import export_graph


@memory_errors_explained()
def train(job: Job) -> Trained:
    if job.model.is_user_defined and job.backbone:
        # A network that cannot be exported must fail now, and not after its training.
        export_graph(job, job.backbone, LinearHead(np.zeros(job.backbone.width, np.float32), 0.0))
    network, progress, notes = fit(job)
    write_tensors(job.folder / WEIGHTS, network.state_dict())
    head = network.log_odds()
    graph = export_graph(job, network.backbone, head)
    return Trained(graph, epochs=tuple(progress.epochs), notes=notes)


def fit(job: Job) -> tuple[Network, Progress, tuple[str, ...]]:
    """Train, and return the best epoch's network on the CPU, the progress and report notes."""
    loop, progress = fit_together(job)
    loop.checkpoints.restore_best(progress, loop.network)
    loop.network.ready_to_export()
    return loop.network, progress, _describe(loop, progress)


def _describe(loop: Loop, progress: Progress) -> tuple[str, ...]:
    recipe = loop.recipe
    optimiser = "AdamW" if recipe.optimiser == "adamw" else "Adam"
    if loop.augmentation:
        augmentation = f"Captures were augmented by {loop.augmentation.name}."
    elif recipe.augment:
        augmentation = "Captures were augmented with flips, colour jitter and random resized crops."
    else:
        augmentation = "Captures were not augmented."
    numbers = "bf16" if bf16_is_faster(loop.device) else "fp32"
    where = f"Training ran in {numbers} on {loop.device.type.upper()}"
    if loop.processes > 1:
        where += f", over {loop.processes} processes"
    if loop.pass_size * loop.processes < recipe.batch_size:
        where += f", with gradients accumulated over passes of up to {loop.pass_size} captures"
    return (
        f"The network was trained with {optimiser}, at a learning rate of {recipe.learning_rate:g} "
        f"on a {recipe.schedule} schedule, with weight decay {recipe.weight_decay:g} and batches "
        f"of up to {recipe.batch_size}. {augmentation} {loop.loss}",
        f"{where}. Epoch {progress.best_epoch} of {recipe.epochs} had the lowest dev loss, so its "
        "weights were kept.",
    )
