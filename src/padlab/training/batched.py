"""A backbone that takes captures in batches on a GPU, where the exported graph takes one."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray

from padlab.cores import Done, Item, parallel_map
from padlab.detector.classifier import Outputs
from padlab.detector.heads import LinearHead
from padlab.export.to_onnx import FromPixels
from padlab.imaging.preparation import GraphInputs
from padlab.models.backbone import Backbone
from padlab.training.hardware import host_pixels

_SCORED_TOGETHER = 32


class BatchedBackbone:
    """Safe to share between threads, which then fill their batches while the device works."""

    def __init__(self, backbone: Backbone, device: torch.device, size: int, *, bf16: bool) -> None:
        self.size, self._device, self._bf16 = size, device, bf16
        self._module = FromPixels(backbone).to(device).eval()
        self._launching = threading.Lock()

    def embed(self, captures: Sequence[GraphInputs]) -> NDArray[np.float32]:
        starts = range(0, len(captures), self.size)
        batches = [self._launch(captures[start : start + self.size]) for start in starts]
        return torch.cat(batches).cpu().numpy()

    def _launch(self, captures: Sequence[GraphInputs]) -> torch.Tensor:
        # Kernels are chosen by shape, so a short batch would round differently.
        full = [*captures, *[captures[0]] * (self.size - len(captures))]
        views, on_cuda = [], self._device.type == "cuda"
        for name, first in full[0].items():
            views.append(host_pixels(self.size, first.shape[1], self._device))
            np.concatenate([inputs[name] for inputs in full], out=views[-1].numpy())
        with (
            self._launching,
            torch.no_grad(),
            torch.autocast(self._device.type, torch.bfloat16, self._bf16),
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
        ):
            moved = (view.to(self._device, non_blocking=on_cuda) for view in views)
            embeddings: torch.Tensor = self._module(*moved)[: len(captures)].float()
        return embeddings


class BatchedClassifier:
    """It gathers what many threads ask for into batches, and computes them in fp32."""

    def __init__(self, backbone: Backbone, head: LinearHead, device: torch.device) -> None:
        self._backbone = BatchedBackbone(backbone, device, _SCORED_TOGETHER, bf16=False)
        self._head = head
        self.width: int | None = backbone.width
        self._waiting: queue.SimpleQueue[tuple[GraphInputs, Future[Outputs]]] = queue.SimpleQueue()
        self._launcher = ThreadPoolExecutor(1)

    def run(self, inputs: GraphInputs) -> Outputs:
        outputs: Future[Outputs] = Future()
        self._waiting.put((inputs, outputs))
        self._launcher.submit(self._run_waiting)
        return outputs.result()

    def map(self, work: Callable[[Item], Done], items: Sequence[Item]) -> Iterator[Done]:
        """Enough threads to prepare one batch while another waits for its results."""
        return parallel_map(work, items, 2 * _SCORED_TOGETHER)

    def _run_waiting(self) -> None:
        batch = [self._waiting.get() for _ in range(min(self._waiting.qsize(), _SCORED_TOGETHER))]
        if not batch:
            return
        try:
            embeddings = self._backbone.embed([inputs for inputs, _ in batch])
        except Exception as error:  # each thread that waits must hear of it
            for _, outputs in batch:
                outputs.set_exception(error)
            return
        for (_, outputs), embedding in zip(batch, embeddings, strict=True):
            outputs.set_result(Outputs(float(self._head.logits(embedding)), embedding))
