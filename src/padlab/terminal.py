"""Tables in a terminal."""

from collections.abc import Collection, Sequence

from padlab.progress import printable


def terminal_table(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> str:
    """Aligned columns. Those at the positions in `right` are aligned right."""
    from rich.cells import cell_len

    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
    count = max(map(len, cells))
    widths = [max(cell_len(row[n]) for row in cells if n < len(row)) for n in range(count)]

    def padded(position: int, cell: str) -> str:
        space = " " * (widths[position] - cell_len(cell))
        return space + cell if position in right else cell + space

    return "\n".join("  ".join(map(padded, range(count), row)).rstrip() for row in cells)
