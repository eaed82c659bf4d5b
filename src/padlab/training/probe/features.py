"""The embedding cache. Each embedding is computed once, so an interrupted run can resume."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from padlab.graphs.heads import LinearHead, with_head
from padlab.runtime.classifier import Classifier, Outputs
from padlab.runtime.imaging.preparation import GraphInputs
from padlab.support.files import bytes_digest
from padlab.training.probe.examples import Example, pixels_key
from padlab.training.records import RecordFile, short_digest

Embeddings: TypeAlias = NDArray[np.float32]
Compute: TypeAlias = Callable[[Sequence[Example]], Iterable[Embeddings]]

_EXTRAS = 2
"""The outputs `ceiling` and `covered` are stored after each embedding."""


class FeatureStore:
    """One network's embeddings in one file. `network` is a hash of all that decides them."""

    def __init__(self, folder: Path, network: str, width: int) -> None:
        self._file = RecordFile(folder / f"{network[:32]}.features", ("<f4", (width,)))

    def get(self, inputs: GraphInputs) -> Embeddings | None:
        record = self._file.find(pixels_key(short_digest(v.tobytes()) for v in inputs.values()))
        return record.read() if record else None

    def embed(self, examples: Sequence[Example], compute: Compute) -> Embeddings:
        missing = {e.key: e for e in examples if not self._file.find(e.key)}
        if missing:
            for key, embedding in zip(missing, compute(list(missing.values())), strict=True):
                self._file.add(key, embedding)
            self._file.flush()
        records = [self._file.find(example.key) for example in examples]
        return self._file.read([record.position for record in records if record])


class CachingClassifier(Classifier):
    """A frozen graph whose outputs are cached on disk. Its `head` is set once it is fitted."""

    def __init__(self, graph: bytes, folder: Path) -> None:
        super().__init__(graph)
        self.head = LinearHead(np.zeros(self.width or 0, np.float32), 0.0)
        network = with_head(graph, self.head) + onnxruntime.__version__.encode()
        self._store = FeatureStore(folder, bytes_digest(network), len(self.head.weight) + _EXTRAS)

    def embed(self, examples: Sequence[Example]) -> Embeddings:
        def compute(missing: Sequence[Example]) -> Iterator[Embeddings]:
            return self.map(lambda example: self._computed(example.inputs()), missing)

        return self._store.embed(examples, compute)[:, :-_EXTRAS]

    def run(self, inputs: GraphInputs) -> Outputs:
        stored = self._store.get(inputs)
        values = self._computed(inputs) if stored is None else stored
        outputs = Outputs(0.0, values[:-_EXTRAS], *values[-_EXTRAS:].tolist())
        return replace(outputs, logit=self.head.logit(outputs))

    def _computed(self, inputs: GraphInputs) -> Embeddings:
        outputs = super().run(inputs)
        extras = np.array([outputs.ceiling, outputs.covered], np.float32)
        return np.append(np.asarray(outputs.embedding), extras)
