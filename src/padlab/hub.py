"""Pretrained files: from the folder in PADLAB_MODELS, the local cache, or their publisher."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from padlab.errors import PadlabError
from padlab.files import bytes_digest, file_digest, write_file
from padlab.progress import say

_PATIENCE_SECONDS, _LARGEST_DOWNLOAD = 60, 2**26


def fetch(
    repository: str,
    filename: str,
    *,
    local_name: str | None = None,
    sha256: str | None = None,
    notice: str | None = None,
) -> Path:
    """From the Hugging Face hub. `local_name` is the file's name in the PADLAB_MODELS folder.

    `notice` is shown when the file is downloaded.
    """
    local_name = local_name or filename
    return _checked(
        _own_copy(local_name) or _from_hub(repository, filename, local_name, notice), sha256
    )


def fetch_url(url: str, sha256: str) -> Path:
    """A small file, which is downloaded once and kept beside the hub's cache."""
    name = url.rpartition("/")[2]
    return _checked(_own_copy(name) or _from_url(url, name, sha256), sha256)


def _own_copy(name: str) -> Path | None:
    folder = os.environ.get("PADLAB_MODELS")
    return Path(folder, name) if folder and Path(folder, name).is_file() else None


def _checked(path: Path, sha256: str | None) -> Path:
    if sha256 and file_digest(path) != sha256:
        raise PadlabError(f"{path} is not the expected file (SHA-256 {sha256}). Download it again.")
    return path


def _from_hub(repository: str, filename: str, local_name: str, notice: str | None) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # hf_hub_download would ask the hub about a newer version even when the file is cached.
    if isinstance(cached := try_to_load_from_cache(repository, filename), str):
        return Path(cached)
    if notice:
        say(notice)
    with _downloading(f"{filename} from huggingface.co/{repository}", local_name):
        return Path(hf_hub_download(repository, filename))


def _from_url(url: str, name: str, sha256: str) -> Path:
    from urllib.request import urlopen

    from huggingface_hub import cached_assets_path

    path = cached_assets_path("padlab", subfolder=sha256[:16]) / name
    if not path.is_file():
        say(f"Downloading {url}")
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
            f"Could not download {what} ({type(error).__name__}). Check the name and the "
            f"connection, or save the file as {local_name} in a folder and set PADLAB_MODELS to "
            "that folder."
        ) from error
