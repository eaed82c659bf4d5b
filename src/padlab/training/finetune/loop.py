"""The fine-tuning loop. Under torchrun, all processes go through it together."""

import hashlib
import math
import time
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from accelerate.utils import broadcast
from torch import Tensor, nn

from padlab.data.weights import BALANCED_BY
from padlab.models.model import Recipe
from padlab.support.files import bytes_digest
from padlab.support.options import option
from padlab.support.progress import log, track
from padlab.support.version import padlab_version
from padlab.tables.columns import WEIGHT
from padlab.training.finetune.batches import (
    FEWEST_IN_PASS,
    Batch,
    CropLoader,
    Positions,
    passes_of,
    split_evenly,
)
from padlab.training.finetune.checkpoints import Checkpoints, Progress
from padlab.training.finetune.loss import Loss
from padlab.training.finetune.network import Network
from padlab.training.finetune.user_augmentation import UserAugmentation
from padlab.training.hardware import activation_budget, best_device, bf16_is_faster
from padlab.training.job import CHECKPOINTS, Epoch, Job
from padlab.training.processes import CollectiveError

_SECONDS_BETWEEN_CHECKPOINTS = 300
_STEPS_BETWEEN_LOSS_READS = 50
"""The number of steps between reads of the loss on a GPU. Each read makes the GPU wait."""
_FEWEST_FOR_BATCH_NORM, _MOST_FOR_BATCH_NORM = 64, 1024
_PROCESS_TIMEOUT = timedelta(hours=3)
"""How long the other processes wait for the main one, which may be writing to a slow disk."""


def learning_rate(recipe: Recipe, done: float) -> float:
    """Return the learning rate once the fraction `done` of the whole training is complete."""
    fall = (1 + math.cos(math.pi * done)) / 2 if recipe.schedule == "cosine" else 1
    return recipe.learning_rate * fall


class Loop:
    def __init__(self, job: Job) -> None:
        assert job.backbone is not None
        self.job, self.recipe = job, job.recipe
        self.loss = Loss(
            job.settings.loss, is_weighted=bool({WEIGHT, BALANCED_BY} & set(job.train.columns))
        )
        own = job.settings.augmentation
        self.augmentation = UserAugmentation(own) if own else None
        self.accelerator = Accelerator(
            cpu=best_device().type == "cpu",
            mixed_precision="no",
            kwargs_handlers=[InitProcessGroupKwargs(timeout=_PROCESS_TIMEOUT)],
        )
        self.device: torch.device = self.accelerator.device
        self.process: int = self.accelerator.process_index
        self.processes: int = self.accelerator.num_processes
        self.train, self.dev = (CropLoader(job, rows, self.device) for rows in (job.train, job.dev))
        self.steps_between_loss_reads = (
            1 if self.device.type == "cpu" else _STEPS_BETWEEN_LOSS_READS
        )

        torch.manual_seed(job.settings.seed)
        self.network = Network(job.backbone)
        self.network.ready_to_train(self.device)
        self.pass_size = self._largest_pass()
        self.shared: Any = self.accelerator.prepare_model(self.network)
        kind = torch.optim.AdamW if self.recipe.optimiser == "adamw" else torch.optim.Adam
        self.optimiser = kind(
            self.network.parameters(), weight_decay=self.recipe.weight_decay, fused=True
        )
        fingerprint = torch.tensor(0 if self.process else self._fingerprint(), device=self.device)
        self.checkpoints = Checkpoints(
            job.folder / CHECKPOINTS / "training", f"{int(broadcast(fingerprint)):x}"
        )

    def fit(self) -> Progress:
        """Train, resuming from the last checkpoint. The best epoch's weights are saved in one."""
        if self.process == 0 and self.checkpoints.discard_others():
            log.info("The settings or the data have changed, so training starts again.")
        progress = self.checkpoints.restore(self.network, self.optimiser)
        # Every process must have read the checkpoint before the main one replaces it.
        self.accelerator.wait_for_everyone()
        if progress != Progress():
            steps = f" and {progress.steps:,} steps" if progress.steps else ""
            log.info(f"Resuming after {len(progress.epochs)} of {self.recipe.epochs} epochs{steps}")
        while len(progress.epochs) < self.recipe.epochs:
            epoch = Epoch(self.learn(progress), self._dev_loss(len(progress.epochs)))
            log.info(f"Train loss {epoch.train_loss:.4f}, dev loss {epoch.dev_loss:.4f}")
            progress = Progress(epochs=[*progress.epochs, epoch])
            self._save(progress)
        return progress

    def learn(self, progress: Progress) -> float:
        """Train for the rest of the current epoch, and return the epoch's mean loss."""
        epoch, seed = len(progress.epochs), self.job.settings.seed
        steps = split_evenly(
            self._shuffled(epoch), self.recipe.batch_size, FEWEST_IN_PASS * self.processes
        )
        passes = [passes_of(step, self.pass_size, self.process, self.processes) for step in steps]
        todo = range(progress.steps, len(steps))
        parts = chain.from_iterable(passes[todo.start :])
        if self.augmentation:
            batches: Iterator[Batch] = map(self.augmentation, self.train.stream(parts))
        else:
            batches = self.train.stream(parts, epoch if self.recipe.augment else None)
        self.shared.train()
        saved, losses = time.monotonic(), []
        for step in track(todo, f"Epoch {epoch + 1}/{self.recipe.epochs}", len(todo)):
            # Each step is seeded, so a checkpoint need not save a random state.
            torch.manual_seed(hash((seed, epoch, step, self.process)))
            done = (epoch + step / len(steps)) / self.recipe.epochs
            self.optimiser.param_groups[0]["lr"] = learning_rate(self.recipe, done)
            losses.append(self.step([next(batches) for _ in passes[step]], len(steps[step])))
            if (step + 1) % self.steps_between_loss_reads and step + 1 < len(steps):
                continue
            progress.loss_sum += self._total(torch.stack(losses).sum(), "training", epoch)
            progress.steps, losses = step + 1, []
            if time.monotonic() - saved >= _SECONDS_BETWEEN_CHECKPOINTS:
                self._save(progress)
                saved = time.monotonic()
        return progress.loss_sum / len(self.train)

    def step(self, passes: list[Batch], captures: int) -> Tensor:
        """Update the weights once, and return this process's part of the summed loss."""
        scale = self.processes / captures  # DDP averages the processes' gradients.

        def accumulate(batch: Batch) -> Tensor:
            loss = self._loss(self.shared, batch)
            self.accelerator.backward(loss * scale)
            return loss.detach()

        with self.accelerator.no_sync(self.shared):
            losses = [accumulate(batch) for batch in passes[:-1]]
        losses.append(accumulate(passes[-1]))
        self.optimiser.step()
        self.optimiser.zero_grad()
        return torch.stack(losses).sum()

    def _dev_loss(self, epoch: int) -> float:
        count = min(max(len(self.train) // 4, _FEWEST_FOR_BATCH_NORM), _MOST_FOR_BATCH_NORM)
        norm_batches = split_evenly(self._shuffled(epoch)[:count], self.recipe.batch_size)
        # Dropout is on while the batch norm statistics are recomputed, so it needs a seed.
        torch.manual_seed(hash((self.job.settings.seed, epoch)))
        self.network.update_batch_norm(batch.views for batch in self.train.stream(norm_batches))
        self.network.eval()
        parts = split_evenly(np.arange(len(self.dev)), self.pass_size, 1)
        parts = parts[self.process :: self.processes]
        loss = torch.zeros((), device=self.device)
        with torch.no_grad():
            for batch in track(self.dev.stream(parts), "Dev loss", len(parts)):
                loss += self._loss(self.network, batch)
        return self._total(loss, "dev", epoch) / len(self.dev)

    def _loss(self, network: nn.Module, batch: Batch) -> Tensor:
        logits, embeddings = network(batch.views)
        return self.loss.summed(logits, embeddings, batch)

    def _total(self, loss: Tensor, kind: str, epoch: int) -> float:
        """Sum the loss over the processes, so that all of them stop if one diverges."""
        total = float(self.accelerator.reduce(loss, "sum"))
        if not math.isfinite(total):
            raise CollectiveError(
                f"Training diverged: the {kind} loss is {total} in epoch {epoch + 1}. Pass a "
                f"{option('learning_rate')} below {self.recipe.learning_rate:g}.",
                "training_diverged",
            )
        return total

    def _save(self, progress: Progress) -> None:
        if self.process == 0:
            over = len(progress.epochs) == self.recipe.epochs
            self.checkpoints.save(progress, self.network, None if over else self.optimiser)

    def _shuffled(self, epoch: int) -> Positions:
        return np.random.default_rng([self.job.settings.seed, epoch]).permutation(len(self.train))

    def _largest_pass(self) -> int:
        """Return the largest number of captures whose activations fit in memory together."""
        few, twice = (
            self.network.activation_bytes(self.train.load(np.zeros(count, np.int64)).views)
            for count in (FEWEST_IN_PASS, 2 * FEWEST_IN_PASS)
        )
        fitting = activation_budget(self.device) * FEWEST_IN_PASS // (twice - few)
        fitting = int(self.accelerator.gather(torch.tensor([fitting], device=self.device)).min())
        return min(max(fitting, FEWEST_IN_PASS), self.recipe.batch_size)

    def _fingerprint(self) -> int:
        """Hash the settings, the pixels and the starting weights, so that any change is noticed."""
        settings = self.job.settings
        how = (self.recipe, settings.seed, settings.model, sorted(settings.model_options.items()))
        where = (self.device.type, bf16_is_faster(self.device), self.processes, self.pass_size)
        sizes = (len(self.train), len(self.dev))
        versions = (padlab_version(), torch.__version__)
        digest = hashlib.sha256(repr((how, where, sizes, versions)).encode())
        if self.job.model.is_user_defined or settings.loss or self.augmentation:
            digest.update(self._behaviour().encode())
        for parameter in self.network.parameters():
            digest.update(parameter.detach().cpu().contiguous().numpy().data)
        digest.update(self.train.digest() + self.dev.digest())
        return int(digest.hexdigest()[:15], 16)

    def _behaviour(self) -> str:
        """Identify a user's code by its layers, and by its loss and augmentation of one batch.

        Its name is not enough, because the code can change while the name stays the same.
        """
        batch = self.train.load(self._shuffled(0)[: self.pass_size])
        with torch.no_grad():
            seen = f"{self.network}{float(self._loss(self.network.eval(), batch)):.4g}"
        if self.augmentation:
            torch.manual_seed(self.job.settings.seed)
            seen += bytes_digest(self.augmentation(batch).views[0].cpu().numpy().tobytes())
        return seen
