"""The input files and the call that produced a result, which its PDF must name.

A PDF is passed on, and a folder's name may be that of a person or of another client. So it names
files without their folders.
"""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from padlab.support.errors import PadlabError
from padlab.support.files import file_digest

_TABLES = ("scores", "attack_scores", "dev", "labels")


@dataclass(frozen=True)
class Input:
    """One input of an audit. It is hashed only on request, since few audits become PDFs."""

    name: str
    path: Path | None = None
    """The file that was read, or None for a data frame or a pipe."""
    size_and_mtime: tuple[int, int] | None = None

    @classmethod
    def of(cls, source: object) -> "Input":
        if not isinstance(source, str | os.PathLike):
            return cls("a data frame")
        path = Path(source).expanduser().absolute()
        return cls(str(source), path, _size_and_mtime(path)) if path.is_file() else cls(str(source))

    def digest(self) -> str | None:
        if self.path is None:
            return None
        if not self.path.is_file() or _size_and_mtime(self.path) != self.size_and_mtime:
            raise PadlabError(
                f"{self.name} has changed since it was audited. Audit it again.", "input_changed"
            )
        return file_digest(self.path)


def _size_and_mtime(path: Path) -> tuple[int, int]:
    found = path.stat()
    return found.st_size, found.st_mtime_ns


@dataclass(frozen=True)
class Origin:
    command: str = ""
    inputs: tuple[Input, ...] = ()

    @classmethod
    def of(cls, command: str, sources: Iterable[object]) -> "Origin":
        return cls(command, tuple(dict.fromkeys(map(Input.of, sources))))

    def with_input(self, source: object) -> "Origin":
        return Origin(self.command, (*self.inputs, Input.of(source)))

    def without_folders(self, word: str) -> str:
        """Shorten a path, alone or after `--flag=`, to its last part. Other text is left as it is.

        If another input has the same name, enough of the path is kept to tell the two apart.
        """
        flag, equals, typed = word.partition("=") if word.startswith("--") else ("", "", word)
        # Unlike those of pathlib, these functions do not raise on text that is no path.
        path = Path(os.path.expanduser(typed))  # noqa: PTH111
        if len(path.parts) < 2 or not os.path.isdir(path.parts[0]):  # noqa: PTH112
            return word
        parts = path.absolute().parts
        others = {own.path.parts for own in self.inputs if own.path} - {parts}
        kept = next(n for n in count(1) if all(own[-n:] != parts[-n:] for own in others))
        return flag + equals + "/".join(parts[-kept:])


def origin_of_call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Origin:
    given = inspect.signature(function).bind(*arguments, **keywords).arguments
    origin = Origin.of("", _tables(given))
    return replace(origin, command=f"padlab.{function.__name__}({_keywords(given, origin)})")


def _own_fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _tables(given: Mapping[str, Any]) -> Iterator[object]:
    for detector in given.get("detectors", ()):
        yield from _tables(_own_fields(detector) if is_dataclass(detector) else {"dev": detector})
    yield from (given[name] for name in _TABLES if given.get(name) is not None)


def _keywords(given: Mapping[str, Any], origin: Origin) -> str:
    return ", ".join(
        f"{name}={_code(value, origin)}" for name, value in given.items() if value is not None
    )


def _code(value: Any, origin: Origin) -> str:
    if is_dataclass(value):
        return f"{type(value).__name__}({_keywords(_own_fields(value), origin)})"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_code(own, origin) for own in value)}]"
    if hasattr(value, "columns"):
        return "<data frame>"
    return repr(
        origin.without_folders(str(value)) if isinstance(value, str | os.PathLike) else value
    )
