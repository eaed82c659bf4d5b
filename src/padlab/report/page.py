"""The contents of a report: sentences, tables and plots, to be written as HTML or PDF."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from padlab.support.advice import fact_of, facts
from padlab.support.errors import listing
from padlab.support.progress import log, printable
from padlab.tables.sharing import FEWEST_SHARERS

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.figure import Figure as Plot

PAGE_NAME = "report.html"
_RIGHT_TO_LEFT_END = re.compile(r"(?<=[\u0590-\u08ff])(?=[,;:.] | \()")


class Bad(str):
    """A table cell with a failing verdict, which is highlighted.

    The type marks the cell, and not its text, since a user's group may be called "not met".
    """

    tone = "bad"


class Good(str):
    tone = "good"


class Unproven(str):
    tone = "open"


class Command(str):
    """A line of an answer that is a command to type. It never holds a user's text."""

    is_command = True


@dataclass(frozen=True)
class TextTable:
    name: str
    """The table is also saved in files of this name. If the name is empty, it is only shown."""
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    """What follows a line break in a cell is shown in smaller type."""


@dataclass(frozen=True)
class Matrices:
    """Small tables of counts with the same rows and columns, shaded by each row's shares."""

    name: str
    caption: str
    rows: Sequence[str]
    columns: Sequence[str]
    counts: dict[str, Sequence[Sequence[int]]]

    def as_table(self) -> TextTable:
        rows = [
            (title, row, *map(str, counts))
            for title, matrix in self.counts.items()
            for row, counts in zip(self.rows, matrix, strict=True)
        ]
        return TextTable(self.name, self.caption, ("Group", "Class", *self.columns), rows)


@dataclass(frozen=True)
class Figure:
    name: str
    """The plot is also saved in files of this name."""
    caption: str
    plot: "Plot"


Line: TypeAlias = tuple[str, str]
"""A lead in bold, which may be empty, and the text that follows it."""


@dataclass(frozen=True)
class QuestionAndAnswer:
    question: str
    lines: Sequence[Line]


Block: TypeAlias = str | TextTable | Matrices | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]

    def __post_init__(self) -> None:
        blocks = [fact_of(own) if isinstance(own, str) else own for own in self.blocks]
        object.__setattr__(self, "blocks", blocks)


@dataclass(frozen=True)
class Page:
    title: str
    sections: Sequence[Section]
    warnings: Sequence[str] = ()
    """The warnings that are shown first, since they change how everything else should be read."""
    findings: Sequence[str] = ()
    answers: Sequence[QuestionAndAnswer] = ()
    opening: Sequence[Block] = ()
    """The table and the plot that go with the answers on the first page."""
    notes: Sequence[str] = ()
    """Lesser warnings, which follow the answers."""
    details: Sequence[tuple[str, str]] = ()
    """Labels and values under the title, such as the client."""
    personal_columns: Sequence[str] = ()
    """The page prints values of these columns that may name people: see `tables.sharing`."""

    def __post_init__(self) -> None:
        for name in ("warnings", "findings", "notes"):
            object.__setattr__(self, name, facts(getattr(self, name)))

    @property
    def private(self) -> bool:
        """Return whether only the owner may read the page's files."""
        return bool(self.personal_columns)

    def say_if_private(self) -> None:
        """Warn the user, since a file's permissions do not travel with a copy of it."""
        if self.private:
            log.info(
                "Only you can read this report, because it may name people. It prints values of "
                f"{listing(self.personal_columns)} that fewer than {FEWEST_SHARERS} named subjects "
                "share. Check them before you pass it on."
            )

    @property
    def blocks(self) -> list[Block]:
        return [*self.opening, *(block for section in self.sections for block in section.blocks)]


def displayed(text: str) -> str:
    """Make text safe to show.

    A left-to-right mark is added after a right-to-left name. Without it, a number that follows the
    name would be drawn before it.
    """
    return _RIGHT_TO_LEFT_END.sub("\N{LEFT-TO-RIGHT MARK}", printable(text))


def html_templates() -> "Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader("padlab.report"),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: displayed(value) if type(value) is str else value,
    )
