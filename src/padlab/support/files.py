"""Hashing files, and writing outputs either completely or not at all."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from padlab.support.errors import PadlabError
from padlab.support.options import option

LOCK_NAME = ".padlab.lock"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def bytes_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _sibling(path: Path, purpose: str) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.{purpose}")


def remove_with_leftovers(path: Path) -> None:
    """Remove an output, and any temporary copies of it that a killed command left behind."""
    staged = [
        p for end in ("partial", "previous") for p in path.parent.glob(f".{path.name}.*.{end}")
    ]
    for found in (path, *staged):
        if found.is_dir() and not found.is_symlink():
            shutil.rmtree(found)
        else:
            found.unlink(missing_ok=True)


@contextmanager
def staged_file(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yield a temporary file that replaces `path` if the block ends without an exception.

    With `private`, only the file's owner can read it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = _sibling(path, "partial")
    try:
        scratch.touch(mode=0o600 if private else 0o666)
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_file(path: Path, content: bytes | str, *, private: bool = False) -> None:
    with staged_file(path, private=private) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def write_json(path: Path, value: object, *, private: bool = False) -> None:
    write_file(path, as_json(value), private=private)


@contextmanager
def staged_folder(path: Path) -> Iterator[Path]:
    """Yield a temporary folder that replaces `path` if the block ends without an exception.

    Everything that `path` held before is then deleted.
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100 - "." has no name, and links must stay
    scratch, previous = _sibling(path, "partial"), _sibling(path, "previous")
    scratch.mkdir(parents=True)
    try:
        yield scratch
        if path.exists():
            path.replace(previous)
        scratch.replace(path)
        shutil.rmtree(previous, ignore_errors=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def locked_folder(path: Path) -> Iterator[None]:
    """Keep other commands out of a folder. The system frees the lock if this process dies."""
    from filelock import FileLock, Timeout

    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / LOCK_NAME, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise PadlabError(
            f"Another padlab command is writing {path}. Wait for it, or choose another "
            f"{option('out')}.",
            "output_busy",
        ) from None
    try:
        yield
    finally:
        lock.release()
