"""One reader for manifests and score tables."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from padlab.support.errors import Code, PadlabError, listing
from padlab.support.options import option
from padlab.tables import formats
from padlab.tables.columns import ROW, visible_columns
from padlab.tables.formulas import unescape_formulas
from padlab.tables.header import column_name as column_name

TableSource: TypeAlias = str | os.PathLike[str] | pl.DataFrame
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".xlsx", ".parquet", *_JSON_SUFFIXES})


@dataclass(frozen=True)
class Table:
    """A table that was read from a file or a data frame, with its name for messages.

    Cells are trimmed text, or null where empty. Only `score` may already be a number.
    """

    frame: pl.DataFrame
    name: str
    notes: tuple[str, ...] = ()
    """Warnings that say what the reader had to assume, such as the encoding."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Each column's header as the user typed it, under its normalised name."""

    def renamed(self, names: Mapping[str, str]) -> "Table":
        headers = {names.get(name, name): typed for name, typed in self.headers.items()}
        return replace(self, frame=self.frame.rename(dict(names)), headers=headers)

    def filter(self, keep: pl.Expr) -> "Table":
        return replace(self, frame=self.frame.filter(keep))

    def with_frame(self, frame: pl.DataFrame) -> "Table":
        return replace(self, frame=frame)

    def with_columns(self, *columns: pl.Expr | pl.Series) -> "Table":
        return replace(self, frame=self.frame.with_columns(*columns))

    def require(self, *columns: str) -> None:
        for column in columns:
            if column not in self.frame.columns:
                raise PadlabError(
                    f"{self.name} has no column '{column}'; it has "
                    f"{listing(visible_columns(self.frame), 20)}. Rename the column, or pass "
                    f"{option('columns', {column: 'YOUR_NAME'})}.",
                    "missing_column",
                )

    def refuse(
        self, faulty: pl.Expr | pl.Series, column: str, problem: str, code: Code = "bad_value"
    ) -> None:
        """Raise an error for the first faulty row, if any.

        In the message, `problem` follows the column's name and the cell's value.
        """
        rows = self.frame.filter(faulty)
        if rows.height:
            value = rows[column][0]
            cell = f"an empty {column}" if value is None else f"{column} '{value}'"
            others = f" ({rows.height:,} rows in all.)" if rows.height > 1 else ""
            raise PadlabError(f"{self.name}, row {rows[ROW][0]}: {cell} {problem}{others}", code)


def read_table(
    source: TableSource,
    *,
    expect: Sequence[str],
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a file, or a Polars or pandas data frame.

    `expect` lists columns that help to tell the header from a title above it. `columns` maps
    padlab's column names to the user's; each must be there.
    """
    ours = {column_name(theirs): column_name(own) for own, theirs in (columns or {}).items()}
    if len(set(ours.values())) < len(columns or {}):
        pairs = listing(f"{own}={theirs}" for own, theirs in (columns or {}).items())
        raise PadlabError(
            f"{option('columns')} uses a column twice: {pairs}. Map each one once.",
            "conflicting_options",
        )
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        (header, series, first_row), notes = _read_file(Path(source), [*expect, *ours], encoding)
    else:
        name = "the data frame"
        (header, series, first_row), notes = _from_frame(source), ()
    names = _names(name, header, series, first_row)
    missing = [theirs for theirs in ours if theirs not in names]
    if missing:
        raise PadlabError(
            f"{option('columns')} names '{missing[0]}', but {name} has no such column. It has "
            f"{listing(filter(None, names), 20)}.",
            "missing_column",
        )
    # A column that a mapped one replaces is kept under another name.
    displaced = {own: f"original_{own}" for theirs, own in ours.items() if theirs in names}
    kept = [
        (ours.get(own) or displaced.get(own, own), typed or own, column)
        for own, typed, column in zip(names, header, series, strict=True)
        if own
    ]
    frame = pl.DataFrame(_typed(column, own) for own, _, column in kept)
    headers = {own: typed for own, typed, _ in kept}
    return Table(_data_rows(frame, names, first_row), name, notes, headers)


_Cells: TypeAlias = tuple[Sequence[str | None], list[pl.Series], int]
"""The header as typed, the tidied columns below it, and the number of their first row."""


def _read_file(
    path: Path, expect: Sequence[str], encoding: str | None
) -> tuple[_Cells, tuple[str, ...]]:
    if not path.is_file():
        problem = "is a folder, not a table" if path.is_dir() else "does not exist"
        raise PadlabError(f"{path} {problem}. Check the path.", "missing_file")
    if path.stat().st_size > formats.MAX_TABLE_BYTES:
        raise PadlabError(
            f"{path} is larger than the limit of 4 GiB. Split it, or drop columns.", "too_large"
        )
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise PadlabError(
            f"{path} is in a format that padlab does not read. Save it as .xlsx.", "bad_file"
        )
    if suffix == ".parquet":
        return _from_frame(formats.read_parquet(path)), ()
    if suffix in _JSON_SUFFIXES:
        return _from_frame(formats.read_json(path, expect, encoding)), ()
    if suffix == ".xlsx":
        grid = formats.read_workbook(path, expect)
    else:
        grid = formats.read_delimited(path, expect, encoding)
    if grid.cells.is_empty():
        raise PadlabError(
            f"{path} is empty. A table needs a header row, and rows below it.", "no_rows"
        )
    columns = [
        own if grid.is_clean else _tidy(unescape_formulas(own)) for own in grid.cells.get_columns()
    ]
    return ([c[0] for c in columns], [c[1:] for c in columns], grid.header_row + 1), grid.notes


def _from_frame(frame: Any) -> _Cells:
    if hasattr(frame, "table"):  # This is a `Samples`, or a pandas frame with such a column.
        frame = frame if hasattr(frame, "notna") else frame.to_frame()
    if isinstance(frame, pl.DataFrame):
        columns = [column for column in frame if not column.name.startswith("_")]
    elif hasattr(frame, "notna"):  # This is pandas. Polars would need PyArrow to convert it.
        columns = [
            pl.Series(str(name), cells.to_numpy(object, na_value=None).tolist(), strict=False)
            for name, cells in frame.items()
        ]
    else:
        raise PadlabError(f"A table is a path or a data frame, not {type(frame).__name__}.")
    columns = [c for c in columns if not (c.dtype.is_nested() or c.dtype in (pl.Binary, pl.Object))]
    return [column.name for column in columns], [_tidy(column) for column in columns], 1


def _tidy(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.cast(pl.Float64).fill_nan(None)
    if cells.null_count() == len(cells):
        return cells.cast(pl.String)
    cells = cells.cast(pl.String)
    # Most columns need no trimming, which each cell's first and last bytes show quickly.
    edges = (cells.cast(pl.Binary).bin.get(end, null_on_oob=True) for end in (0, -1))
    untidy = any(not edge.is_between(ord("!"), ord("~")).all() for edge in edges)
    return (cells.str.strip_chars() if untidy else cells).replace("", None)


def _typed(cells: pl.Series, name: str) -> pl.Series:
    if cells.dtype.is_float() and name != "score":
        # pandas turns whole numbers into floats as soon as one is missing.
        cells = cells.cast(pl.String).str.strip_suffix(".0")
    return cells.alias(name)


def _names(
    table: str, header: Sequence[str | None], columns: list[pl.Series], first_row: int
) -> list[str]:
    """Return each column's normalised name, which is empty if it has no header and no values."""
    names = [column_name(typed or "") for typed in header]
    if not any(names):
        raise PadlabError(
            f"{table} is empty. A table needs a header row, and rows below it.", "no_rows"
        )
    last_named = max(position for position, name in enumerate(names) if name)
    for position, cells in enumerate(columns):
        if names[position] or cells.null_count() == len(cells):
            continue
        if position > last_named:
            row = cells.is_not_null().arg_true()[0]
            raise PadlabError(
                f"{table}, row {row + first_row}: '{cells[row]}' is under no header. Name its "
                "column, or put quotes around a cell that holds the separator, such as a number "
                "with a decimal comma.",
                "malformed_row",
            )
        names[position] = f"column_{position + 1}"
    repeated = [name for name in names if name and names.count(name) > 1]
    if repeated:
        raise PadlabError(
            f"{table} has two columns called '{repeated[0]}'. Rename one of them.",
            "ambiguous_column",
        )
    return names


def _data_rows(frame: pl.DataFrame, names: list[str], first_row: int) -> pl.DataFrame:
    """Number the rows, then drop blank ones and the repeated headers of concatenated files."""
    kept = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    typed = [name for name in names if name]
    if len(typed) > 1 and all(dtype == pl.String for dtype in frame.dtypes[:2]):
        # Comparing lengths first is far faster than comparing the text of every row.
        short = (frame[:, 0].str.len_bytes() == len(typed[0].encode())).arg_true()
        starts = [frame[:, n].gather(short).str.to_lowercase() == typed[n] for n in range(2)]
        kept = kept.scatter(short.filter(starts[0] & starts[1]), False)
    frame = frame.with_row_index(ROW, offset=first_row)
    return frame if kept.all() else frame.filter(kept)
