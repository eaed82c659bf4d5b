"""Errors that a user can mend."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, TypeAlias

from padlab.keywords import for_caller

Code: TypeAlias = Literal[
    "no_face",
    "no_finger",
    "too_small",
    "too_close",
    "too_dark",
    "too_bright",
    "too_blurred",
    "no_colour",
    "false_colour",
    "upside_down",
    "blank",
    "face_covered",
    "still_picture",
    "bad_box",
    "no_score",
    "unreadable",
    "over_limit",
]
"""Why a capture gets no decision. Callers rely on these names."""


class PadlabError(Exception):
    """A mistake in the input. The message names the file, the row and the mend."""

    def __init__(self, message: str) -> None:
        super().__init__(for_caller(message))


class CaptureError(PadlabError):
    """One image or video cannot be judged. A batch records the reason and goes on."""

    def __init__(self, message: str, code: Code = "unreadable") -> None:
        super().__init__(message)
        self.code: Code = code


class OversizeError(CaptureError):
    """A capture is past a stated limit."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "over_limit")


def listing(values: Iterable[object], most: int = 8) -> str:
    """The first few values, for a message."""
    names = [str(value) for value in values]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


@contextmanager
def as_options() -> Iterator[None]:
    """Report a setting that fails validation under its option's name."""
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        option = f"--{first['loc'][0]}".replace("_", "-")
        if first["type"] == "extra_forbidden":
            raise PadlabError(f"There is no option {option}. Check its spelling.") from None
        raise PadlabError(f"{option} {first['input']!s}: {first['msg']}.") from None
