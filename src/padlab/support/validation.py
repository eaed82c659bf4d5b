"""Turning Pydantic's errors into messages that a user can act on."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from padlab.support.errors import Code, PadlabError
from padlab.support.options import option

_PLAINER = {
    "extra_forbidden": "There is no such key",
    "string_pattern_mismatch": "Write a name in lower-case letters, digits, - and _",
}


def first_fault(faults: Sequence[Mapping[str, Any]]) -> str:
    """Describe the first validation error: which field it concerns, and what is wrong."""
    place = ".".join(str(part) for part in faults[0]["loc"] if part != "[key]")
    problem = _PLAINER.get(faults[0]["type"], faults[0]["msg"].removeprefix("Value error, "))
    return f"{place}: {problem}" if place else problem


@contextmanager
def validating(problem: str, advice: str = "", code: Code = "bad_file") -> Iterator[None]:
    """Turn a validation error in the block into a PadlabError: "problem (details). advice"."""
    try:
        yield
    except ValidationError as error:
        raise PadlabError(
            f"{problem} ({first_fault(error.errors())}). {advice}".strip(), code
        ) from None


@contextmanager
def as_options() -> Iterator[None]:
    """Turn a validation error in the block into a PadlabError that names the option."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        name = option(str(first["loc"][0]))
        if first["type"] == "extra_forbidden":
            raise PadlabError(
                f"There is no option {name}. Check its spelling.", "unknown_name"
            ) from None
        raise PadlabError(f"{name} {first['input']!s}: {first['msg']}.", "bad_option") from None
