"""A frozen backbone's embeddings, kept in the cache so that a killed run goes on where it was."""

import hashlib
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from padlab.export.to_onnx import FromPixels
from padlab.files import write_file
from padlab.imaging.decode import Pixels
from padlab.models.model import Backbone
from padlab.training.cache import CropCache
from padlab.training.hardware import best_device, bf16_pays


class Embedder:
    def __init__(self, backbone: Backbone, cache: CropCache) -> None:
        self._cache, self._device = cache, best_device()
        self._bf16 = bf16_pays(self._device)
        self.batch_size = 8 if self._device.type == "cpu" else 64
        digest = hashlib.sha256(f"{backbone}{self._device}{self._bf16}{torch.__version__}".encode())
        for tensor in backbone.state_dict().values():
            digest.update(tensor.cpu().numpy().tobytes())
        self._network = digest.hexdigest()
        self._module = FromPixels(backbone).to(self._device).eval()

    def embed(self, crops: Sequence[Pixels]) -> NDArray[np.float32]:
        """At most `batch_size` crops, each taken as a single view."""
        paths = [self._cache.embedding_path(self._network, crop) for crop in crops]
        if all(path.exists() for path in paths):
            return np.stack([np.fromfile(path, np.float32) for path in paths])
        embeddings = self._compute(crops)
        for path, embedding in zip(paths, embeddings, strict=True):
            write_file(path, embedding.tobytes(), private=True)
        return embeddings

    def _compute(self, crops: Sequence[Pixels]) -> NDArray[np.float32]:
        # Kernels are chosen by shape, so a short batch would round differently.
        full = np.stack([*crops, *[crops[0]] * (self.batch_size - len(crops))])
        with torch.no_grad(), torch.autocast(self._device.type, torch.bfloat16, self._bf16):
            embeddings = self._module(torch.from_numpy(full).to(self._device))
        return np.asarray(embeddings[: len(crops)].float().cpu().numpy())
