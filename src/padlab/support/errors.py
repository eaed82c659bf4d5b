"""Errors that a user can mend."""

from collections.abc import Iterable
from typing import TypeAlias

Code: TypeAlias = str
"""Why a capture gets no decision, such as `too_dark`. Callers rely on these names."""

_ADVICE = {
    "bad_box": "Give the box in pixels of the upright picture.",
    "unreadable": "Check the file, or capture again.",
    "over_limit": "Send a smaller or shorter capture.",
}


class PadlabError(Exception):
    """A mistake in the input. The message names the file, the row and the mend."""


class CaptureError(PadlabError):
    """One image or video cannot be judged. A batch records the reason and goes on."""

    def __init__(self, problem: str, code: Code = "unreadable", advice: str | None = None) -> None:
        super().__init__(problem)
        self.code, self.advice = code, advice or _ADVICE[code]


class OversizeError(CaptureError):
    """A capture is past a stated limit."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem, "over_limit")


def listing(values: Iterable[object], most: int = 8) -> str:
    """The first few values, for a message."""
    names = [str(value) for value in values]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
