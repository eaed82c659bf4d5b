"""A report's tables as CSV and as LaTeX."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from padlab.files import write_file
from padlab.report.latex import latex_table
from padlab.report.latex import latex_text as latex_text
from padlab.tables.write import write_table


def write_csv(header: Sequence[str], rows: Sequence[Sequence[str]], path: Path) -> None:
    names: list[str] = []
    for typed in header:
        # write_table leaves out names that start with an underscore.
        name = " " * typed.startswith("_") + typed
        names.append(f"{name} ({len(names) + 1})" if name in names else name)
    cells = [[cell.replace("\n", "; ") or None for cell in row] for row in rows]
    write_table(pl.DataFrame(cells, dict.fromkeys(names, pl.String), orient="row"), path)


def write_latex(
    caption: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    path: Path,
    *,
    compact: bool = False,
) -> None:
    write_file(path, latex_table(caption, header, rows, compact=compact))
