"""Warnings with two forms: a full one for the terminal, and a shorter one for reports."""

from collections.abc import Iterable

from padlab.support.errors import listing


class DetailedWarning(str):
    """A warning with a shorter form, its `fact`, which is all that a report prints.

    Reports are passed on. Their readers have no use for advice on padlab's options, and should
    not learn the names of people or of their files.
    """

    __slots__ = ("fact",)
    fact: str

    def __new__(cls, fact: str, advice: str = "", *, whole: str | None = None) -> "DetailedWarning":
        warning = super().__new__(cls, whole or f"{fact} {advice}".strip())
        warning.fact = fact
        return warning


def with_names(fact: str, names: Iterable[object], most: int = 3) -> DetailedWarning:
    """Return a warning that lists the first few people or files that it concerns.

    Reports print only `fact`, without the names. Pass `fact` without a full stop.
    """
    return DetailedWarning(f"{fact}.", whole=f"{fact}: {listing(names, most)}.")


def fact_of(warning: str) -> str:
    """Return the part of a warning that a report may print."""
    return warning.fact if isinstance(warning, DetailedWarning) else warning


def facts(warnings: Iterable[str]) -> list[str]:
    return [fact_of(warning) for warning in warnings]


def prefixed(prefix: str, warning: str) -> str:
    """Put `prefix` in front of both the full warning and its `fact`."""
    return DetailedWarning(prefix + fact_of(warning), whole=prefix + warning)
