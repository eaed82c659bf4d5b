"""Writing a page as report.html, beside the files of its plots and tables."""

import base64
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import polars as pl

from padlab.report.latex import latex_table
from padlab.report.output import listed_files
from padlab.report.page import PAGE_NAME, Figure, Matrices, Page, TextTable, html_templates
from padlab.report.pdf import plot_pdf
from padlab.report.plotting import as_svg
from padlab.support.files import write_file
from padlab.tables.write import write_report_table


def write_page(page: Page, folder: Path) -> Path:
    """Write report.html into a folder, beside plots/ and tables/, and return its path."""

    write = partial(write_file, private=page.private)
    files: list[str] = []
    images = {}
    for block in page.blocks:
        if isinstance(block, Figure):
            svg, stem = as_svg(block.plot), _free_stem("plots", block.name, files)
            images[id(block.plot)] = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
            write(folder / f"{stem}.svg", svg)
            write(folder / f"{stem}.pdf", plot_pdf(svg))
            files += [f"{stem}.svg", f"{stem}.pdf"]
        elif not isinstance(block, str) and block.name:
            table = block.as_table() if isinstance(block, Matrices) else block
            stem = _free_stem("tables", table.name, files)
            _write_csv(table, folder / f"{stem}.csv", private=page.private)
            write(folder / f"{stem}.tex", latex_table(table.caption, table.header, table.rows))
            files += [f"{stem}.csv", f"{stem}.tex"]
    templates = html_templates()
    templates.filters["data_url"] = lambda plot: images[id(plot)]
    html = templates.get_template("page.html").render(page=page, files=files)
    path = folder / PAGE_NAME
    for stale in listed_files(folder) - set(files):
        (folder / stale).unlink(missing_ok=True)
    write(path, html)
    page.say_if_private()
    return path


def _free_stem(folder: str, name: str, files: Sequence[str]) -> str:
    """Return an unused file name that is safe on any system, whatever `name` holds."""
    plain = re.sub(r"\W+", "-", name.lower()).strip("-")[:50] or "unnamed"
    taken, stem, number = {file.rpartition(".")[0] for file in files}, f"{folder}/{plain}", 1
    while stem in taken:
        number += 1
        stem = f"{folder}/{plain}-{number}"
    return stem


def _write_csv(table: TextTable, path: Path, *, private: bool) -> None:
    names: list[str] = []
    for typed in table.header:
        # write_report_table leaves out names that start with an underscore.
        name = " " * typed.startswith("_") + typed
        names.append(f"{name} ({len(names) + 1})" if name in names else name)
    cells = [[cell.replace("\n", "; ") or None for cell in row] for row in table.rows]
    write_report_table(
        pl.DataFrame(cells, dict.fromkeys(names, pl.String), orient="row"), path, private=private
    )
