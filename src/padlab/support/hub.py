"""Getting pretrained files from the PADLAB_MODELS folder, the local cache or their publisher."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError
from padlab.support.files import bytes_digest, file_digest, remove_with_leftovers, write_file
from padlab.support.progress import log

_TIMEOUT_SECONDS = 60
_REFUSALS = {
    401: "the server asks for a login (401). Run `hf auth login`, or unset an expired HF_TOKEN",
    403: "the server forbids it (403). Accept the model's terms on its page, or check your proxy",
    404: "the server has no such file (404). Check the name",
    429: "the server has had too many requests (429). Try again in a few minutes",
}


@dataclass(frozen=True)
class Pin:
    """A pin identifies one exact version of a published file."""

    sha256: str
    revision: str | None = None
    """A commit of the hub's repository. With None, the main branch is used."""


_recorded: ContextVar[dict[str, Pin] | None] = ContextVar("recorded", default=None)


@contextmanager
def recording() -> Iterator[dict[str, Pin]]:
    """Yield a dictionary that collects the source and pin of each file fetched in the block."""
    files: dict[str, Pin] = {}
    token = _recorded.set(files)
    try:
        yield files
    finally:
        _recorded.reset(token)


def is_recording() -> bool:
    return _recorded.get() is not None


def fetch(
    repository: str,
    filename: str,
    pin: Pin | None,
    *,
    local_name: str | None = None,
    notice: str | None = None,
) -> Path:
    """Return the local path of a file on the Hugging Face hub, downloading it if necessary.

    `local_name` is the file's name in the PADLAB_MODELS folder, which is looked in first. `notice`
    is shown when the file is downloaded.
    """
    local_name, revision = local_name or filename, pin.revision if pin else None
    sha256, path = pin.sha256 if pin else None, _local_copy(local_name)
    found = None
    if path is None:
        path = _from_hub(repository, filename, revision, local_name, notice)
        found = file_digest(path)
        if sha256 and found != sha256:
            log.warning(
                CodedWarning(
                    f"The cached {filename} is damaged, so it is being downloaded again.",
                    "model_cache",
                )
            )
            path = _from_hub(repository, filename, revision, local_name, None, again=True)
            found = None
        revision = path.parent.name  # The hub's cache names this folder after the commit.
    found = found or file_digest(path)
    if sha256 and found != sha256:
        raise _wrong_file(
            path, sha256, _hub_address(repository, filename, pin.revision if pin else None)
        )
    return _recorded_as(f"huggingface.co/{repository}/{filename}", path, Pin(found, revision))


def fetch_url(addresses: Mapping[str, str]) -> Path:
    """Return the local path of a small file, which is downloaded once and then cached.

    `addresses` maps each URL to the SHA-256 of the file there. The URLs are tried in order, and a
    copy of any of those files is accepted from the PADLAB_MODELS folder.
    """
    url, sha256 = next(iter(addresses.items()))
    name = url.rpartition("/")[2]
    kept = (
        _cache_path(name, own)
        for own in addresses.values()
        if _read_if_intact(_cache_path(name, own), own)
    )
    path = _local_copy(name) or next(kept, None) or _from_any_url(addresses, name)
    found = file_digest(path)
    if source := next((own for own, expected in addresses.items() if expected == found), None):
        return _recorded_as(source, path, Pin(found))
    raise _wrong_file(path, sha256, url)


def built_once(name: str, sha256: str, build: Callable[[], bytes]) -> bytes:
    """Return the content of a file that `build` makes, building it only if it is not cached.

    Every machine must build the same bytes, which `sha256` checks. The file is cached beside the
    hub's cache, and is written completely or not at all. If several processes start together, only
    one of them builds it.
    """
    if own := _local_copy(name):
        if content := _read_if_intact(own, sha256):
            _recorded_as(name, own, Pin(sha256))
            return content
        raise PadlabError(
            f"{own} is not the expected file (SHA-256 {sha256}). Delete it, and padlab will build "
            "the right one.",
            "wrong_checksum",
        )
    path = _cache_path(name, sha256)
    if content := _read_if_intact(path, sha256):
        return content
    with ExitStack() as stack:
        # If the cache is read-only, as in some containers, the file is built at every start.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        if content := _read_if_intact(path, sha256):
            return content
        content = build()
        if bytes_digest(content) != sha256:
            raise PadlabError(
                f"The {name} that was built here is not the one that padlab was tested with "
                f"(SHA-256 {sha256}), so it is not used. Please report this, with the versions of "
                "numpy and onnx. Meanwhile, copy the file from another machine into a folder, and "
                "set PADLAB_MODELS to that folder.",
                "wrong_checksum",
            )
        try:
            remove_with_leftovers(path)
            write_file(path, content)
        except OSError as error:
            log.warning(
                CodedWarning(
                    f"{path} cannot be written ({error.strerror}), so it will be built again at "
                    "every start. Set HF_HOME to a writable folder.",
                    "model_cache",
                )
            )
        else:
            log.info(f"Saved {name} for later use, as {path}")
    return content


def _cache_path(name: str, sha256: str) -> Path:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE, "padlab", "default", sha256[:16], name)


def _read_if_intact(path: Path, sha256: str) -> bytes | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return content if bytes_digest(content) == sha256 else None


def _local_copy(name: str) -> Path | None:
    folder = os.environ.get("PADLAB_MODELS")
    return Path(folder, name) if folder and Path(folder, name).is_file() else None


def _wrong_file(path: Path, sha256: str, address: str) -> PadlabError:
    return PadlabError(
        f"{path} is not the expected file (SHA-256 {sha256}). Replace it with {address}",
        "wrong_checksum",
    )


def _recorded_as(source: str, path: Path, pin: Pin) -> Path:
    if (files := _recorded.get()) is not None:
        files[source] = pin
    return path


def _hub_address(repository: str, filename: str, revision: str | None) -> str:
    return f"https://huggingface.co/{repository}/resolve/{revision or 'main'}/{filename}"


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
    with _downloading(_hub_address(repository, filename, revision), local_name):
        return Path(hf_hub_download(repository, filename, revision=revision, force_download=again))


def _from_any_url(addresses: Mapping[str, str], name: str) -> Path:
    failures = []
    for url, sha256 in addresses.items():
        try:
            return _from_url(url, name, sha256)
        except PadlabError as failure:
            failures.append(failure)
    raise failures[0]


def _from_url(url: str, name: str, sha256: str) -> Path:
    """Download with the hub's client, whose proxy, certificates and offline mode then apply."""
    from huggingface_hub import get_session

    log.info(f"Downloading {url}")
    with _downloading(url, name):
        answer = get_session().get(url, timeout=_TIMEOUT_SECONDS)
        answer.raise_for_status()
    if bytes_digest(answer.content) != sha256:
        raise PadlabError(
            f"{url} is not the expected file (SHA-256 {sha256}), so the download was discarded. "
            "Check whether a proxy changes it, or put a correct copy in the folder that "
            "PADLAB_MODELS names.",
            "wrong_checksum",
        )
    write_file(_cache_path(name, sha256), answer.content)
    return _cache_path(name, sha256)


@contextmanager
def _downloading(address: str, local_name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The client's errors have no common base class.
        raise PadlabError(
            f"Could not download {address}, because {_cause(error)}. You can also fetch it another "
            f"way, and save the file as {local_name} in the folder that PADLAB_MODELS names.",
            "download_failed",
        ) from error


def _cause(error: BaseException) -> str:
    """Say why a download failed and what to do. The hub often wraps the real cause."""
    from huggingface_hub.errors import OfflineModeIsEnabled

    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE forbids downloads. Unset it"
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return _REFUSALS.get(status, f"the server failed ({status}). Try again later")
    if error.__cause__:
        return _cause(error.__cause__)
    if isinstance(error, OSError) and error.filename:
        problem = f"{error.filename} cannot be written ({error.strerror})"
        return f"{problem}. Set HF_HOME to a writable folder"
    details = str(error) or type(error).__name__
    return f"the connection failed or was cut ({details}). Check your network and proxy"
