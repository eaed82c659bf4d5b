"""Errors that a user can fix."""

from collections.abc import Iterable
from typing import TypeAlias

Code: TypeAlias = str
"""A stable name for a kind of error, warning or declined capture, such as `too_dark`.

Programs rely on the codes, so a released one is never renamed. The sentences may change.
"""

_ADVICE = {
    "bad_box": "Give the box in pixels of the upright picture.",
    "unreadable": "Check the file, or capture again.",
    "over_limit": "Send a smaller or shorter capture.",
}


class PadlabError(Exception):
    """An error in the input that the user can fix.

    The message says what is wrong, names the file and row if there is one, and says what to do.
    On the command line, padlab prints that message and exits with status 2. A single capture
    that cannot be judged does not raise this error: it gets the decision "no_decision".

    Attributes
    ----------
    code : str
        A stable name for the kind of error, such as "repeated_row". A program should test the
        code, since the message may be reworded. It is "bad_input" if no narrower code applies.

    Examples
    --------
    >>> import padlab
    >>> try:
    ...     padlab.Detector.load("missing")
    ... except padlab.PadlabError as error:
    ...     print(error)
    missing is not a detector folder: it has no detector.json. ...
    """

    def __init__(self, message: str, code: Code = "bad_input") -> None:
        super().__init__(message)
        self.code = code


class CaptureError(PadlabError):
    """One image or video cannot be judged. A batch records the reason and continues."""

    def __init__(self, problem: str, code: Code = "unreadable", advice: str | None = None) -> None:
        super().__init__(problem, code)
        self.advice = advice or _ADVICE[code]

    def detached(self) -> "CaptureError":
        """Return a copy to keep. A raised error's traceback would keep whole pictures in memory."""
        return CaptureError(str(self), self.code, self.advice)

    @property
    def reason(self) -> str:
        """Return the problem and the advice, in words for a person."""
        return f"{str(self).rstrip('.')}. {self.advice}"


class OversizeError(CaptureError):
    """A capture exceeds a limit on bytes, pixels or duration."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem, "over_limit")


def listing(values: Iterable[object], most: int = 8) -> str:
    """Join the first `most` values with commas, and say how many more there are."""
    names = [str(value) for value in values]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
