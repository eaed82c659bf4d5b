"""Embeddings, each computed once and kept in the cache, so that a killed run can go on."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from padlab.detector.classifier import Classifier, Outputs
from padlab.detector.heads import LinearHead, with_head
from padlab.errors import PadlabError
from padlab.files import bytes_digest
from padlab.imaging.preparation import GraphInputs
from padlab.training.probe.examples import Example

Embeddings: TypeAlias = NDArray[np.float32]
Compute: TypeAlias = Callable[[Sequence[Example]], Iterable[Embeddings]]

_PATIENCE_SECONDS = 600


class FeatureStore:
    """One network's embeddings in one file. `network` stands for all that decides them."""

    def __init__(self, folder: Path, network: str) -> None:
        self._path = folder / f"{network[:32]}.features"
        self._path.touch(mode=0o600)
        with self._opened() as store:
            store.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, value BLOB)")

    def get(self, keys: Sequence[bytes]) -> list[Embeddings | None]:
        with self._opened() as store:
            found = [
                store.execute("SELECT value FROM features WHERE key = ?", [k]).fetchone()
                for k in keys
            ]
        return [row and np.frombuffer(row[0], np.float32) for row in found]

    def embed(self, examples: Sequence[Example], compute: Compute) -> Embeddings:
        keys = [_digest([e.recipe.encode()]) if e.recipe else key_of(e.inputs()) for e in examples]
        known = dict(zip(keys, self.get(keys), strict=True))
        missing = {k: e for k, e in zip(keys, examples, strict=True) if known[k] is None}
        new = dict(zip(missing, compute(list(missing.values())), strict=True))
        with self._opened() as store:
            rows = [(key, value.tobytes()) for key, value in new.items()]
            store.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", rows)
        return np.array([new.get(key, known[key]) for key in keys])

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=_PATIENCE_SECONDS)) as store, store:
                yield store
        except sqlite3.DatabaseError as error:
            raise PadlabError(
                f"Cannot use {self._path} ({error}). Free some disk or delete that file, and run "
                "the same command again."
            ) from error


def key_of(inputs: GraphInputs) -> bytes:
    return _digest(view.tobytes() for view in inputs.values())


def _digest(parts: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()[:16]


class RememberingClassifier(Classifier):
    """A frozen graph under a head that is fitted later. It computes no stored embedding again."""

    def __init__(self, graph: bytes, folder: Path) -> None:
        super().__init__(graph)
        self.head = LinearHead(np.zeros(self.width or 0, np.float32), 0.0)
        network = with_head(graph, self.head) + onnxruntime.__version__.encode()
        self._store = FeatureStore(folder, bytes_digest(network))

    def embed(self, examples: Sequence[Example]) -> Embeddings:
        def compute(missing: Sequence[Example]) -> Iterator[Embeddings]:
            return self.map(lambda example: self._computed(example.inputs()), missing)

        return self._store.embed(examples, compute)

    def run(self, inputs: GraphInputs) -> Outputs:
        [stored] = self._store.get([key_of(inputs)])
        embedding = self._computed(inputs) if stored is None else stored
        return Outputs(float(self.head.logits(embedding)), embedding)

    def _computed(self, inputs: GraphInputs) -> Embeddings:
        return np.asarray(super().run(inputs).embedding)
