"""Checkpoints, from which an interrupted command resumes and reaches the same result.

They hold only tensors and JSON.
"""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from padlab.support.errors import PadlabError
from padlab.support.files import staged_file
from padlab.training.job import Epoch

_MOMENTS = ("exp_avg", "exp_avg_sq")


class Progress(BaseModel):
    """How far training has come.

    Random draws are seeded, so the only other state is the weights and the optimiser's moments.
    """

    epochs: list[Epoch] = []
    steps: int = 0
    """The number of steps that are done in the current epoch."""
    loss_sum: float = 0
    """The training loss, summed over those steps."""

    @property
    def best_epoch(self) -> int:
        """The epoch with the lowest dev loss, counted from 1. The earliest wins a tie."""
        losses = [epoch.dev_loss for epoch in self.epochs]
        return losses.index(min(losses)) + 1


def write_tensors(path: Path, tensors: Mapping[str, Tensor], **metadata: str) -> None:
    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    try:
        with staged_file(path) as scratch:
            save_file(packed, scratch, metadata)
    except SafetensorError as error:
        raise PadlabError(
            f"Could not write {path} ({error}). Fix that, and run the same command again.",
            "system",
        ) from error


@dataclass(frozen=True)
class Checkpoints:
    folder: Path
    fingerprint: str
    """A hash of all that decides the weights.

    It names the checkpoints' folder, so a training never resumes from a different one.
    """

    def discard_others(self) -> bool:
        """Delete the checkpoints of other trainings, and return whether there were any."""
        others = [path for path in self.folder.glob("*") if path.name != self.fingerprint]
        for path in others:
            shutil.rmtree(path, ignore_errors=True)
        return bool(others)

    def save(self, progress: Progress, network: nn.Module, optimiser: Optimizer | None) -> None:
        """Write a checkpoint. Once training is over, `optimiser` is None."""
        if progress.steps == 0 and progress.best_epoch == len(progress.epochs):
            write_tensors(self._best(progress), network.state_dict())
        tensors = network.state_dict() if optimiser else {}
        for name, parameter in network.named_parameters() if optimiser else ():
            assert optimiser is not None
            state = optimiser.state.get(parameter, {})
            tensors |= {f"{key}/{name}": value for key, value in state.items()}
        write_tensors(self._last, tensors, progress=progress.model_dump_json())
        needed = {self._last, self._best(progress)} if progress.epochs else {self._last}
        for path in set(self._last.parent.iterdir()) - needed:
            path.unlink()

    def restore(self, network: nn.Module, optimiser: Optimizer) -> Progress:
        if not self._last.exists():
            return Progress()
        try:
            with safe_open(self._last, "pt") as file:
                progress = Progress.model_validate_json(file.metadata()["progress"])
            tensors = load_file(self._last)
        except (SafetensorError, ValidationError):
            raise self._damaged(self._last) from None
        if tensors:
            network.load_state_dict({name: tensors[name] for name in network.state_dict()})
        for name, parameter in network.named_parameters():
            if f"step/{name}" in tensors:
                # The fused optimiser needs each moment in the same memory layout as its parameter.
                optimiser.state[parameter] = {
                    key: torch.empty_like(parameter).copy_(tensors[f"{key}/{name}"])
                    for key in _MOMENTS
                } | {"step": tensors[f"step/{name}"].to(parameter.device, copy=True)}
        return progress

    def restore_best(self, progress: Progress, network: nn.Module) -> None:
        try:
            network.load_state_dict(load_file(self._best(progress)))
        except (SafetensorError, FileNotFoundError):
            raise self._damaged(self._best(progress)) from None

    @property
    def _last(self) -> Path:
        return self.folder / self.fingerprint / "last.safetensors"

    def _best(self, progress: Progress) -> Path:
        return self._last.with_name(f"epoch-{progress.best_epoch}.safetensors")

    def _damaged(self, path: Path) -> PadlabError:
        return PadlabError(
            f"{path} is damaged. Delete {self.folder} to train from the start.", "bad_file"
        )
