"""Warnings that say more to the person who ran a command than a report should."""

from collections.abc import Iterable

from padlab.support.errors import listing


class Advised(str):
    """A warning with a shorter form, its `fact`, which is all that a report prints.

    Reports are passed on. Their readers have no use for advice on padlab's options, and should
    not learn the names of people or of their files.
    """

    __slots__ = ("fact",)
    fact: str

    def __new__(cls, fact: str, advice: str = "", *, whole: str | None = None) -> "Advised":
        warning = super().__new__(cls, whole or f"{fact} {advice}".strip())
        warning.fact = fact
        return warning


def with_names(fact: str, names: Iterable[object], most: int = 3) -> Advised:
    """`fact` has no full stop. The first few people or files that it concerns follow it."""
    return Advised(f"{fact}.", whole=f"{fact}: {listing(names, most)}.")


def fact_of(warning: str) -> str:
    return warning.fact if isinstance(warning, Advised) else warning


def facts(warnings: Iterable[str]) -> list[str]:
    return [fact_of(warning) for warning in warnings]


def prefixed(prefix: str, warning: str) -> str:
    return Advised(prefix + fact_of(warning), whole=prefix + warning)
