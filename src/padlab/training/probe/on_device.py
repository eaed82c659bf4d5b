"""Embeddings from PyTorch, for a machine with a GPU."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from padlab.cores import parallel_map
from padlab.export.to_onnx import FromPixels
from padlab.models.model import Backbone
from padlab.training.hardware import bf16_pays
from padlab.training.probe.examples import Example
from padlab.training.probe.features import Embeddings, FeatureStore

_BATCH = 64


class DeviceEmbedder:
    def __init__(self, backbone: Backbone, device: torch.device, folder: Path) -> None:
        self._device, self._bf16 = device, bf16_pays(device)
        digest = hashlib.sha256(f"{backbone}{device}{self._bf16}{torch.__version__}".encode())
        for tensor in backbone.state_dict().values():
            digest.update(tensor.cpu().numpy().tobytes())
        self._store = FeatureStore(folder, digest.hexdigest())
        self._module = FromPixels(backbone).to(device).eval()

    def embed(self, examples: Sequence[Example]) -> Embeddings:
        return self._store.embed(examples, self._compute)

    def _compute(self, examples: Sequence[Example]) -> Iterator[Embeddings]:
        made = parallel_map(lambda example: list(example.inputs().values()), examples)
        while batch := list(islice(made, _BATCH)):
            # Kernels are chosen by shape, so a short batch would round differently.
            full = batch + batch[:1] * (_BATCH - len(batch))
            views = [torch.from_numpy(np.concatenate(view)) for view in zip(*full, strict=True)]
            with torch.no_grad(), torch.autocast(self._device.type, torch.bfloat16, self._bf16):
                embeddings = self._module(*(view.to(self._device) for view in views))
            yield from embeddings[: len(batch)].float().cpu().numpy()
