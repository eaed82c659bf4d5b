"""The questions about a table, which are all asked in one message."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import polars as pl

from padlab.support.errors import PadlabError, listing
from padlab.support.options import option, options

Answer: TypeAlias = tuple[str, str | tuple[str, str]]
"""An option's keyword, with its value or with one pair of its mapping."""


@dataclass(frozen=True)
class Question:
    about: str
    """What is undeclared, and then the condition under which `answers` is right."""
    answers: Sequence[Answer] = ()
    """The strictest reading that fits the table, so that pasting it hides no breach.

    It is empty if no reading is safe. `about` then gives the choices.
    """


class UndeclaredError(PadlabError):
    """A table needs declarations. `answers` holds those that the message suggests."""

    def __init__(self, message: str, answers: Iterable[Answer] = ()) -> None:
        super().__init__(message, "undeclared")
        self.answers = list(answers)


def examples(cells: pl.Series) -> str:
    values = cells.drop_nulls().unique(maintain_order=True)
    shown = (f"'{value[:40]}'" for value in values.head(4))
    return listing([*shown, *[""] * (len(values) - 4)], 4)


def ask(name: str, questions: Iterable[Question]) -> None:
    """Raise one error with all the questions, if there are any."""
    asked = list({str(own.answers or own.about): own for own in questions}.values())
    if not asked:
        return
    lines = [": ".join(filter(None, (f"- {own.about}", options(own.answers)))) for own in asked]
    answers = dict.fromkeys(answer for question in asked for answer in question.answers)
    keywords = {keyword for keyword, _ in answers}
    if answers:
        choices = "" if all(own.answers for own in asked) else "make your choices, and also "
        lines.append(f"If all of that is right, {choices}add: {options(answers)}")
    if keywords & {"by", "columns", "ignore_columns", "failure_code"}:
        lines.append(
            f"Otherwise, give a column its role with {option('columns', {'ROLE': 'COLUMN'})}, "
            "where ROLE is a name such as attack_type, instrument, video or transaction. Use "
            f"{option('by', 'COLUMN')} for a group, and {option('ignore_columns', 'COLUMN')} only "
            "for a column that has no bearing on the test. If one person's attacks were retries, "
            "the table must say so."
        )
    if keywords & {"decision_values", "failure_code"}:
        lines.append(
            f"A word takes another meaning with {option('decision_values', {'WORD': 'MEANING'})}. "
            "A decision means bona_fide, attack or no_decision, and a status that leaves the "
            "answer standing means answered. Name a reason for which the product itself declines "
            f"a capture with {option('declined', 'WORD')}."
        )
    opening = f"{name} has columns or words whose meaning padlab will not guess."
    raise UndeclaredError("\n".join([opening, *lines]), answers)
