"""Formatting tables for a terminal."""

import sys
from collections.abc import Collection, Sequence

from padlab.support.progress import printable


def terminal_table(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> str:
    """Format rows as aligned columns. `right` holds the positions of the right-aligned ones."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 2))
    for position in range(max(map(len, rows))):
        table.add_column(justify="right" if position in right else "left", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(printable(cell).replace("\n", " ")) for cell in row))
    lines = Console(width=sys.maxsize).render_lines(table, pad=False)
    return "\n".join("".join(part.text for part in line).rstrip() for line in lines)
