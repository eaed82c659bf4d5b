"""Warnings that results carry: each has a stable code, and a shorter form for reports."""

from collections.abc import Iterable

from padlab.support.errors import Code, listing

UNCODED = "other"
"""The code of a warning that is plain text, such as one that an earlier release stored."""


class CodedWarning(str):
    """A warning's text, with a stable `code` and a shorter form, its `fact`.

    A report prints only the fact. Reports are passed on: their readers have no use for advice on
    padlab's options, and should not learn the names of people or of their files. The full text is
    `whole` if that is given, and otherwise the fact followed by the `advice`.
    """

    __slots__ = ("code", "fact")
    code: Code
    fact: str

    def __new__(
        cls, fact: str, code: Code, advice: str = "", whole: str | None = None
    ) -> "CodedWarning":
        warning = super().__new__(cls, whole or (f"{fact} {advice}" if advice else fact))
        warning.code, warning.fact = code, str(fact)
        return warning

    def __reduce__(self) -> tuple[type["CodedWarning"], tuple[str, ...]]:
        return CodedWarning, (self.fact, self.code, "", str(self))


def with_names(fact: str, names: Iterable[object], most: int = 3, *, code: Code) -> CodedWarning:
    """Return a warning that lists the first few people or files that it concerns.

    Reports print only `fact`, without the names. Pass `fact` without a full stop.
    """
    return CodedWarning(f"{fact}.", code, whole=f"{fact}: {listing(names, most)}.")


def coded(warning: str) -> CodedWarning:
    """Return the warning, with the code `UNCODED` if it is plain text."""
    return warning if isinstance(warning, CodedWarning) else CodedWarning(warning, UNCODED)


def code_of(warning: str) -> Code:
    return coded(warning).code


def codes(warnings: Iterable[str]) -> list[Code]:
    return [code_of(warning) for warning in warnings]


def fact_of(warning: str) -> str:
    """Return the part of a warning that a report may print, with the same code."""
    return CodedWarning(coded(warning).fact, code_of(warning))


def facts(warnings: Iterable[str]) -> list[str]:
    return [fact_of(warning) for warning in warnings]


def prefixed(prefix: str, warning: str) -> str:
    """Put `prefix` in front of both the full warning and its `fact`."""
    return CodedWarning(prefix + fact_of(warning), code_of(warning), whole=prefix + warning)


def labelled(warning: str) -> str:
    """Return a warning as the terminal prints it."""
    return f"Warning [{code_of(warning)}]: {warning}"
