"""Embeddings from PyTorch, for a machine with a GPU."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch

from padlab.models.backbone import Backbone
from padlab.training.batched import BatchedBackbone
from padlab.training.hardware import bf16_pays
from padlab.training.probe.examples import Example
from padlab.training.probe.features import Embeddings, FeatureStore

BATCH = 128


class DeviceEmbedder:
    """Safe to share between threads."""

    def __init__(self, backbone: Backbone, device: torch.device, folder: Path) -> None:
        bf16 = bf16_pays(device)
        digest = hashlib.sha256(f"{backbone}{device}{bf16}{torch.__version__}".encode())
        for tensor in backbone.state_dict().values():
            digest.update(tensor.cpu().numpy().tobytes())
        self._store = FeatureStore(folder, digest.hexdigest(), backbone.width)
        self._backbone = BatchedBackbone(backbone, device, BATCH, bf16=bf16)

    def embed(self, examples: Sequence[Example]) -> Embeddings:
        return self._store.embed(examples, self._compute)

    def _compute(self, examples: Sequence[Example]) -> Embeddings:
        return self._backbone.embed([example.inputs() for example in examples])
