"""Pretrained files: from the folder in PADLAB_MODELS, the local cache, or their publisher."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from padlab.support.errors import PadlabError
from padlab.support.files import bytes_digest, file_digest, remove_with_leftovers, write_file
from padlab.support.progress import log

_PATIENCE_SECONDS, _LARGEST_DOWNLOAD = 60, 2**26


@dataclass(frozen=True)
class Pin:
    sha256: str
    revision: str | None = None
    """A commit of the hub's repository. Without one, the file is its main branch's."""


_recorded: ContextVar[dict[str, Pin] | None] = ContextVar("recorded", default=None)


@contextmanager
def recording() -> Iterator[dict[str, Pin]]:
    """The files that are fetched within the block, by their source, as they were found."""
    files: dict[str, Pin] = {}
    token = _recorded.set(files)
    try:
        yield files
    finally:
        _recorded.reset(token)


def fetch(
    repository: str,
    filename: str,
    pin: Pin | None,
    *,
    local_name: str | None = None,
    notice: str | None = None,
) -> Path:
    """From the Hugging Face hub. `local_name` is the file's name in the PADLAB_MODELS folder.

    `notice` is shown when the file is downloaded.
    """
    local_name, revision = local_name or filename, pin.revision if pin else None
    sha256, path = pin.sha256 if pin else None, _own_copy(local_name)
    found = None
    if path is None:
        path = _from_hub(repository, filename, revision, local_name, notice)
        found = file_digest(path)
        if sha256 and found != sha256:
            log.warning(f"The cached {filename} is damaged, and is downloaded again.")
            path = _from_hub(repository, filename, revision, local_name, None, again=True)
            found = None
        revision = path.parent.name  # the hub's cache names a snapshot after its commit
    return _checked(path, f"huggingface.co/{repository}/{filename}", sha256, revision, found)


def fetch_url(url: str, sha256: str) -> Path:
    """A small file, which is downloaded once and kept beside the hub's cache."""
    name = url.rpartition("/")[2]
    return _checked(_own_copy(name) or _from_url(url, name, sha256), url, sha256, None)


def built_once(name: str, sha256: str, build: Callable[[], bytes]) -> bytes:
    """A file that every machine builds alike, kept beside the hub's cache.

    It is written whole or not at all, and processes that start together build it once.
    """
    if own := _own_copy(name):
        return _checked(own, name, sha256, None).read_bytes()
    path = _asset(name, sha256)
    if content := _if_intact(path, sha256):
        return content
    with ExitStack() as stack:
        # Without a cache that can be written, as in some containers, each start builds it anew.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        if content := _if_intact(path, sha256):
            return content
        content = build()
        if bytes_digest(content) != sha256:
            raise PadlabError(
                f"The {name} that was built here is not the one that padlab was tested with "
                f"(SHA-256 {sha256}), so it is not used. Please report this, with the versions of "
                "numpy and onnx. Meanwhile, copy the file from another machine into a folder, and "
                "set PADLAB_MODELS to that folder."
            )
        try:
            remove_with_leftovers(path)
            write_file(path, content)
        except OSError as error:
            log.warning(
                f"{path} cannot be written ({error.strerror}). Set HF_HOME to a folder that can."
            )
        else:
            log.info(f"It is kept in {path}")
    return content


def _asset(name: str, sha256: str) -> Path:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE, "padlab", "default", sha256[:16], name)


def _if_intact(path: Path, sha256: str) -> bytes | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return content if bytes_digest(content) == sha256 else None


def _own_copy(name: str) -> Path | None:
    folder = os.environ.get("PADLAB_MODELS")
    return Path(folder, name) if folder and Path(folder, name).is_file() else None


def _checked(
    path: Path, source: str, sha256: str | None, revision: str | None, found: str | None = None
) -> Path:
    found = found or file_digest(path)
    if sha256 and found != sha256:
        raise PadlabError(f"{path} is not the expected file (SHA-256 {sha256}). Replace it.")
    if (files := _recorded.get()) is not None:
        files[source] = Pin(found, revision)
    return path


def _from_hub(
    repository: str,
    filename: str,
    revision: str | None,
    local_name: str,
    notice: str | None,
    again: bool = False,
) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # hf_hub_download would ask the hub about a newer version even when the file is cached.
    cached = try_to_load_from_cache(repository, filename, revision=revision)
    if isinstance(cached, str) and not again:
        return Path(cached)
    if notice:
        log.info(notice)
    with _downloading(f"{filename} from huggingface.co/{repository}", local_name):
        return Path(hf_hub_download(repository, filename, revision=revision, force_download=again))


def _from_url(url: str, name: str, sha256: str) -> Path:
    from urllib.request import urlopen

    path = _asset(name, sha256)
    if not _if_intact(path, sha256):
        log.info(f"Downloading {url}")
        with _downloading(url, name), urlopen(url, timeout=_PATIENCE_SECONDS) as answer:
            content = answer.read(_LARGEST_DOWNLOAD)
        if bytes_digest(content) != sha256:
            raise PadlabError(
                f"{url} is not the expected file (SHA-256 {sha256}). It was not kept."
            )
        write_file(path, content)
    return path


@contextmanager
def _downloading(what: str, local_name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the clients' errors share no narrower base
        raise PadlabError(
            f"Could not download {what} ({type(error).__name__}). Check the connection, or save "
            f"the file as {local_name} in the folder that PADLAB_MODELS names."
        ) from error
