"""An offline HTML page made of sentences, tables and plots."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from padlab.files import write_file
from padlab.progress import printable

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.figure import Figure as Plot

PAGE_NAME = "report.html"
TONES = {"differs": "bad", "not met": "bad", "not shown": "open", "met": "good"}
"""The verdicts that stand out in a table's cell."""
_RIGHT_TO_LEFT_END = re.compile(r"(?<=[\u0590-\u08ff])(?=[,;:.] | \()")
_LISTED_FILE = re.compile(
    r'<meta name="padlab-file" content="((?:plots|tables)/[\w-]+(?:\.compact)?\.\w+)">'
)


@dataclass(frozen=True)
class TextTable:
    name: str
    """Names the files that the table is also saved as."""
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
    """Names the file that the plot is also saved as."""
    caption: str
    plot: "Plot"


@dataclass(frozen=True)
class Answer:
    question: str
    lines: Sequence[tuple[str, str]]
    """Each is a lead in bold, which may be empty, and its text."""


Block: TypeAlias = str | TextTable | Matrices | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    title: str
    sections: Sequence[Section]
    warnings: Sequence[str] = ()
    """Shown first, since they change how everything else should be read."""
    findings: Sequence[str] = ()
    answers: Sequence[Answer] = ()
    opening: Sequence[Block] = ()
    """What stands beside the answers on the first page."""
    notes: Sequence[str] = ()
    """Lesser warnings, which follow the answers."""

    @property
    def blocks(self) -> list[Block]:
        return [*self.opening, *(block for section in self.sections for block in section.blocks)]


def write_page(page: Page, folder: Path) -> Path:
    """Write report.html into a folder, beside plots/ and tables/, and return its path."""
    from padlab.report.pdf import plot_pdf
    from padlab.report.plotting import as_svg
    from padlab.report.table_files import write_csv, write_latex

    files: list[str] = []
    images = {}
    for block in page.blocks:
        if isinstance(block, Figure):
            svg, stem = as_svg(block.plot), _free_stem("plots", block.name, files)
            images[id(block.plot)] = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
            write_file(folder / f"{stem}.svg", svg)
            write_file(folder / f"{stem}.pdf", plot_pdf(svg))
            files += [f"{stem}.svg", f"{stem}.pdf"]
        elif not isinstance(block, str):
            table = block.as_table() if isinstance(block, Matrices) else block
            stem = _free_stem("tables", table.name, files)
            write_csv(table.header, table.rows, folder / f"{stem}.csv")
            for name, compact in ((f"{stem}.tex", False), (f"{stem}.compact.tex", True)):
                write_latex(table.caption, table.header, table.rows, folder / name, compact=compact)
            files += [f"{stem}.csv", f"{stem}.tex", f"{stem}.compact.tex"]
    templates = html_templates()
    templates.filters["data_url"] = lambda plot: images[id(plot)]
    templates.globals["tones"] = TONES
    html = templates.get_template("page.html").render(page=page, files=files)
    path = folder / PAGE_NAME
    for stale in listed_files(folder) - set(files):
        (folder / stale).unlink(missing_ok=True)
    write_file(path, html)
    return path


def listed_files(folder: Path) -> set[str]:
    """A page lists its own files, so that stale ones can go and nobody else's do."""
    path = folder / PAGE_NAME
    return set(_LISTED_FILE.findall(path.read_text("utf-8", "replace") if path.is_file() else ""))


def _free_stem(folder: str, name: str, files: Sequence[str]) -> str:
    """A file name that is safe everywhere, whatever a user called the column or the detector."""
    plain = re.sub(r"\W+", "-", name.lower()).strip("-")[:50] or "unnamed"
    taken, stem, number = {file.rpartition(".")[0] for file in files}, f"{folder}/{plain}", 1
    while stem in taken:
        number += 1
        stem = f"{folder}/{plain}-{number}"
    return stem


def displayed(text: str) -> str:
    """A figure that follows a right-to-left name would be drawn before it, but for the mark."""
    return _RIGHT_TO_LEFT_END.sub("\N{LEFT-TO-RIGHT MARK}", printable(text))


def html_templates() -> "Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader("padlab.report"),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: displayed(value) if type(value) is str else value,
    )
