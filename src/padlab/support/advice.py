"""Warnings that say more to the person who ran a command than a report should."""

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
    """`fact` has no full stop. The first few people or files that it concerns follow it."""
    return DetailedWarning(f"{fact}.", whole=f"{fact}: {listing(names, most)}.")


def fact_of(warning: str) -> str:
    return warning.fact if isinstance(warning, DetailedWarning) else warning


def facts(warnings: Iterable[str]) -> list[str]:
    return [fact_of(warning) for warning in warnings]


def prefixed(prefix: str, warning: str) -> str:
    return DetailedWarning(prefix + fact_of(warning), whole=prefix + warning)
