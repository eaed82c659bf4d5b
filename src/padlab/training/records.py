"""A file of equally shaped arrays, each stored under a key. It holds cached crops or features."""

import hashlib
import os
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import ArrayLike, DTypeLike, NDArray

from padlab.support.errors import PadlabError

_KEY = 16
_ENTRY = 2 * _KEY
_MOST_WAITING = 256


def short_digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:_KEY]


class RecordFile:
    """An append-only file that processes can share. Only its owner can read it.

    A `.keys` file beside it lists each record's key and the hash of its value. A key is written
    after its record, so a killed process never leaves a key without a record.
    """

    def __init__(self, path: Path, kind: DTypeLike) -> None:
        self.path, self._kind = path, np.dtype(kind)
        self._index = path.with_name(f"{path.name}.keys")
        self._processes = FileLock(path.with_name(f"{path.name}.lock"), mode=0o600)
        self._threads = threading.RLock()
        self._positions: dict[bytes, int] = {}
        self._digests: list[bytes] = []
        self._waiting: dict[bytes, tuple[bytes, bytes]] = {}
        for file in (self.path, self._index):
            file.touch(mode=0o600)
        with self._processes:
            self._read_index()

    def find(self, key: bytes) -> "Record | None":
        """Return the record under a key, or None. A new record is found only after `flush`."""
        position = self._positions.get(key)
        return None if position is None else Record(self, position, self._digests[position])

    def read(self, positions: Sequence[int], out: NDArray[Any] | None = None) -> NDArray[Any]:
        values = np.empty(len(positions), self._kind) if out is None else out
        size = self._kind.itemsize
        raw = values.reshape(-1).view(np.uint8).reshape(-1, size)
        with self.path.open("rb", buffering=0) as file:
            for position, value in zip(positions, raw, strict=True):
                file.seek(position * size)
                if file.readinto(value.data) != size:
                    raise self._truncated()
        return values

    def add(self, key: bytes, value: ArrayLike) -> None:
        content = np.asarray(value, self._kind.base).tobytes()
        assert len(content) == self._kind.itemsize
        entry = content, short_digest(content)
        with self._threads:
            self._waiting[key] = entry
            if len(self._waiting) >= _MOST_WAITING:
                self.flush()

    def flush(self) -> None:
        with self._threads:
            if not self._waiting:
                return
            with self._processes:
                self._read_index()
                new = {k: entry for k, entry in self._waiting.items() if k not in self._positions}
                count = len(self._digests)
                # Keys whose records were lost are dropped, or they would point to the new records.
                os.truncate(self._index, count * _ENTRY)
                _write_at(self.path, count * self._kind.itemsize, (c for c, _ in new.values()))
                _write_at(self._index, count * _ENTRY, (k + d for k, (_, d) in new.items()))
                self._read_index()
            self._waiting = {}

    def _read_index(self) -> None:
        """Read the entries that any process has added to the `.keys` file since the last call."""
        known = len(self._digests)
        whole = self.path.stat().st_size // self._kind.itemsize
        if whole < known:
            raise self._truncated()
        with self._index.open("rb") as file:
            file.seek(known * _ENTRY)
            entries = file.read((whole - known) * _ENTRY)
        for start in range(0, len(entries) - _ENTRY + 1, _ENTRY):
            self._digests.append(entries[start + _KEY : start + _ENTRY])
            self._positions[entries[start : start + _KEY]] = len(self._digests) - 1

    def _truncated(self) -> PadlabError:
        return PadlabError(
            f"The cache file {self.path} was cut short while padlab was using it. Run the same "
            "command again to rebuild what is missing.",
            "bad_file",
        )


@dataclass(frozen=True, slots=True)
class Record:
    file: RecordFile
    position: int
    digest: bytes
    """The hash of the record's value."""

    def read(self) -> Any:
        return self.file.read([self.position])[0]


def _write_at(path: Path, offset: int, parts: Iterable[bytes]) -> None:
    with path.open("r+b") as file:
        file.seek(offset)
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())
