"""Computing embeddings with PyTorch, on a machine with a GPU."""

import hashlib
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from padlab.export.to_onnx import FromPixels
from padlab.models.backbone import Backbone
from padlab.runtime.imaging.preparation import GraphInputs
from padlab.training.hardware import bf16_is_faster, host_pixels
from padlab.training.probe.examples import Example
from padlab.training.probe.features import Embeddings, FeatureStore

BATCH = 128


class DeviceEmbedder:
    """Computes embeddings on a device, and caches them. Threads can share it."""

    def __init__(self, backbone: Backbone, device: torch.device, folder: Path) -> None:
        bf16 = bf16_is_faster(device)
        digest = hashlib.sha256(f"{backbone}{device}{bf16}{torch.__version__}".encode())
        for tensor in backbone.state_dict().values():
            digest.update(tensor.cpu().numpy().tobytes())
        self._store = FeatureStore(folder, digest.hexdigest(), backbone.width)
        self._backbone = BatchedBackbone(backbone, device, BATCH, bf16=bf16)

    def embed(self, examples: Sequence[Example]) -> Embeddings:
        return self._store.embed(examples, self._compute)

    def _compute(self, examples: Sequence[Example]) -> Embeddings:
        return self._backbone.embed([example.inputs() for example in examples])


class BatchedBackbone:
    """Runs a backbone on batches of one size.

    Threads can share it. They then fill their batches while the device works.
    """

    def __init__(self, backbone: Backbone, device: torch.device, size: int, *, bf16: bool) -> None:
        self.size, self._device, self._bf16 = size, device, bf16
        self._module = FromPixels(backbone).to(device).eval()
        self._launching = threading.Lock()

    def embed(self, captures: Sequence[GraphInputs]) -> NDArray[np.float32]:
        starts = range(0, len(captures), self.size)
        batches = [self._launch(captures[start : start + self.size]) for start in starts]
        return torch.cat(batches).cpu().numpy()

    def _launch(self, captures: Sequence[GraphInputs]) -> torch.Tensor:
        # A short batch is padded, since another shape would get kernels that round differently.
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
