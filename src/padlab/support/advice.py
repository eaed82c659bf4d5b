"""Warnings that end in advice on padlab's options."""

from collections.abc import Iterable


class Advised(str):
    """A fact followed by advice. A report prints only the fact, since its reader ran no command."""

    __slots__ = ("advice", "fact")
    fact: str
    advice: str

    def __new__(cls, fact: str, advice: str = "") -> "Advised":
        warning = super().__new__(cls, f"{fact} {advice}".strip())
        warning.fact, warning.advice = fact, advice
        return warning


def facts(warnings: Iterable[str]) -> list[str]:
    """The warnings without their advice."""
    return [warning.fact if isinstance(warning, Advised) else warning for warning in warnings]


def prefixed(prefix: str, warning: str) -> str:
    if isinstance(warning, Advised):
        return Advised(prefix + warning.fact, warning.advice)
    return prefix + warning
