"""Naming an option as the caller typed it: a flag on the command line, a keyword in Python."""

import inspect
import json
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar, get_args

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

RENAMED = {
    "allow_origin": "allowed_origins",
    "column": "columns",
    "condition": "conditions",
    "decision_value": "decision_values",
    "group_contrast": "group_contrasts",
    "group_threshold": "group_thresholds",
    "ignore_column": "ignore_columns",
    "model_option": "model_options",
    "range": "value_range",
    "skip_check": "skip_checks",
}
"""The Python keyword of each flag (written with underscores), where the two differ."""

_FLAGS = {keyword: flag for flag, keyword in RENAMED.items()}
_on_command_line = False


@contextmanager
def command_line() -> Iterator[None]:
    """Make `option` return command-line flags within the block."""
    global _on_command_line
    _on_command_line = True
    try:
        yield
    finally:
        _on_command_line = False


def option(keyword: str, value: str | bool | Mapping[str, str] | None = None) -> str:
    """Return an option as the user would type it, for use in a message.

    For example, `option("roi", "none")` is `--roi none` on the command line and `roi="none"` in
    Python.
    """
    if not _on_command_line:
        return keyword if value is None else f"{keyword}={value!r}".replace("'", '"')
    flag = "--" + _FLAGS.get(keyword, keyword).replace("_", "-")
    if isinstance(value, Mapping):
        return " ".join(f"{flag} {_quoted(f'{name}={own}')}" for name, own in value.items())
    return f"{flag} {_quoted(value)}" if isinstance(value, str) else flag


def options(given: Iterable[tuple[str, str | tuple[str, str]]]) -> str:
    """Return repeatable options as the user would type them together.

    Each is a keyword with one of its values, or with one pair of its mapping.
    """
    values: dict[str, list[Any]] = {}
    for keyword, value in given:
        values.setdefault(keyword, []).append(value)
    whole = {key: own if isinstance(own[0], str) else dict(own) for key, own in values.items()}
    if not _on_command_line:
        return ", ".join(
            f"{key}={json.dumps(own, ensure_ascii=False)}" for key, own in whole.items()
        )
    return " ".join(
        option(keyword, value)
        for keyword, own in whole.items()
        for value in (own if isinstance(own, list) else [own])
    )


def _quoted(value: str) -> str:
    """Quote a value where necessary, so that the user can paste it into a shell."""
    return shlex.quote(value) if re.search(r"""[\s'"$&;<>()`!*?|#~{}[\]\\]""", value) else value


class _Default:
    def __repr__(self) -> str:
        return "..."


def with_keywords(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Make `help` and notebooks list each keyword of a function's `**options: Unpack[...]`."""
    *own, rest = inspect.signature(function).parameters.values()
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=_Default(), annotation=kind)
        for name, kind in get_args(rest.annotation)[0].__annotations__.items()
    ]
    vars(function)["__signature__"] = inspect.signature(function).replace(parameters=own + keywords)
    return function
