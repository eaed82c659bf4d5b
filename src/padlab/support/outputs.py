"""Checking that an output path may be written, before any work starts."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from padlab.support.errors import PadlabError
from padlab.support.options import option

_SYSTEM_FILES = (".DS_Store", "Thumbs.db")


def check_file(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Raise an error if writing this file would replace something that must be kept."""
    if path.exists():
        _refuse_inputs([path], inputs)
    _refuse_in_use(path, path.exists() and not overwrite)


@contextmanager
def locked_file(path: Path) -> Iterator[None]:
    """Keep other commands from writing a file. The system frees the lock if this process dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(path.resolve().with_name(f".{path.resolve().name}.lock"), timeout=0)
    try:
        held = lock.acquire()
    except Timeout:
        raise PadlabError(
            f"Another padlab command is writing {path}. Wait for it, or choose another "
            f"{option('out')}.",
            "output_busy",
        ) from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows cannot remove an open file, and filelock does later.
                Path(lock.lock_file).unlink()


def check_folder(
    path: Path,
    writes: Collection[str],
    *,
    overwrite: bool,
    inputs: Iterable[Path] = (),
    replaced_as: str | None = None,
) -> None:
    """Raise an error if writing into this folder would replace something that must be kept.

    `writes` lists the names that will be put in the folder. Give `replaced_as`, such as "a
    detector", if the whole folder will be replaced. The folder must then hold no other files.
    """
    if path.exists() and not path.is_dir():
        raise PadlabError(
            f"{path} is a file, and a folder is needed. Choose another {option('out')}.",
            "bad_output",
        )
    _refuse_inputs([path] if replaced_as else [path / name for name in writes], inputs)
    held = sorted(found.name for found in path.glob("*"))
    foreign = [name for name in held if name not in (*writes, *_SYSTEM_FILES)]
    if replaced_as and foreign:
        raise PadlabError(
            f"{path} holds {foreign[0]}, which is not part of {replaced_as} and would be deleted. "
            f"Choose another {option('out')}.",
            "bad_output",
        )
    _refuse_in_use(path, bool(held) and not overwrite)


def _refuse_inputs(replaced: Iterable[Path], inputs: Iterable[Path]) -> None:
    existing = [path for path in replaced if path.exists()]
    for given in inputs if existing else ():
        places = [place for place in (given, *given.resolve().parents) if place.exists()]
        if any(place.samefile(path) for place in places for path in existing):
            raise PadlabError(
                f"Writing the output would replace the input {given}. Choose another output path.",
                "bad_output",
            )


def _refuse_in_use(path: Path, taken: bool) -> None:
    for place in (path.resolve(), *path.resolve().parents):
        if place.name == "detector" and (place.parent / "run.json").is_file():
            raise PadlabError(
                f"{place} is the detector that a run's scores and report describe, so it must not "
                f"be changed. Choose another {option('out')}.",
                "bad_output",
            )
    if taken:
        raise PadlabError(
            f"{path} already exists. Choose another name, or pass {option('overwrite', True)}.",
            "output_exists",
        )
