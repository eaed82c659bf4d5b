"""Readers for each file format. Text files and workbooks are read from the header row down."""

import contextlib
import csv
import io
import itertools
import json
import re
import zipfile
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables import lists
from padlab.tables.header import SEARCHED_ROWS, column_name, header_likeness
from padlab.tables.text import UNICODE, as_utf8

MAX_TABLE_BYTES = 4 * 2**30
MAX_SHEET_BYTES = 2**30
MAX_COLUMNS = 1000

_NOT_SPACE = re.compile(r"\S")
_SEPARATORS = ",;\t|"
_PADDING = b" \t\v\f\"'"
# A row may end in a few more separators than the header does. Text in those cells is an error.
_SPARE_COLUMNS = 4


@dataclass(frozen=True)
class RawTable:
    cells: pl.DataFrame
    """The first row of the cells is the header."""
    header_row: int
    """Rows count from 1. This is 0 if the file has no header, and padlab named the columns."""
    notes: tuple[str, ...] = ()
    is_clean: bool = False
    """Whether a quick scan showed that no cell needs trimming, unquoting or unescaping."""


def read_delimited(path: Path, expect: Collection[str], encoding: str | None) -> RawTable:
    text, found = as_utf8(path, encoding)
    if text.startswith(b"<?xml"):
        raise PadlabError(
            f"{path} is XML, and not a table. If CVAT exported it, save it as a table with "
            "`padlab inspect annotations.xml --manifest labels.csv`.",
            "bad_file",
        )
    fact = f"is not UTF-8, and was read as {found}."
    whole = f"{path} {fact} If names look wrong, state its encoding with {option('encoding')}."
    guess = CodedWarning(f"{path.name} {fact}", "guessed_encoding", whole=whole)
    notes = () if encoding or found in UNICODE else (guess,)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    top = text[: 2**16].split(b"\n")[:SEARCHED_ROWS]
    lines = [line.decode(errors="ignore") for line in top]
    readings = [(n, s, _cells(line, s)) for n, line in enumerate(lines) for s in _SEPARATORS]
    number, separator, header = max(readings, key=lambda r: header_likeness(r[2], expect))
    filled = [line for line in lines[: SEARCHED_ROWS - 1] if line.strip() and line[0] != "#"]
    has_header = not filled or not all(map(lists.is_data, filled))
    has_header |= header_likeness(header, expect)[0] > 1
    has_header |= any(column_name(cell) in expect for cell in header)
    spaced = [(n, " ", line.split()) for n, line in enumerate(lines)]
    if has_header:
        by_spaces = max(spaced, key=lambda r: header_likeness(r[2], expect))
        if len(header) == 1 and header_likeness(by_spaces[2], expect)[0] > 1:
            number, separator, header = by_spaces
    else:
        number = 0
        separator = separator if all(separator in line for line in filled) else " "
        # If every line ends in something like 0,5, the comma is a decimal mark and not a separator.
        if all(re.fullmatch(r"(\S+ )*-?[0-9]+,[0-9]+ *", line) for line in filled):
            separator = " "
    _require_narrow(path, max(len(header), len(lines[number].split()) * (separator == " ")))
    body = text[sum(len(line) + 1 for line in top[:number]) :]
    del text
    if separator == " ":
        rows = lists.split_at_spaces(body.decode())
        _require_narrow(path, max(rows.list.len().unique()))
        cells = lists.as_columns(rows)
    else:
        cells = _separated(path, body, separator, len(header), number)
    padding = _PADDING.replace(separator.encode(), b"")
    is_clean = separator != " " and body.isascii() and not any(byte in body for byte in padding)
    if has_header:
        return RawTable(cells, number + 1, notes, is_clean)
    return RawTable(lists.with_header(cells, expect), 0, notes)


def _separated(path: Path, body: bytes, separator: str, named: int, above: int) -> pl.DataFrame:
    width = named + _SPARE_COLUMNS
    # Files that were typed by hand may have a space before a quoted cell.
    if b'"' in body and f'{separator} "'.encode() in body:
        body = _rewritten(path, body, separator, width, above)
    # Spare columns double the parsing time, so the first try is without them.
    for columns in (named, width):
        with contextlib.suppress(pl.exceptions.PolarsError):
            return _parse(body, separator, columns)
    return _parse(_rewritten(path, body, separator, width, above), separator, width)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _parse(body: bytes, separator: str, width: int) -> pl.DataFrame:
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    return pl.read_csv(
        body, separator=separator, has_header=False, schema=schema, missing_columns="insert"
    )


def _rewritten(path: Path, body: bytes, separator: str, width: int, rows_above: int) -> bytes:
    """Rewrite loose CSV as strict CSV with Python's slower reader, which can name a faulty row."""
    rows = csv.reader(io.StringIO(body.decode()), delimiter=separator, skipinitialspace=True)
    strict = io.StringIO()
    writer = csv.writer(strict, delimiter=separator, lineterminator="\n")
    number = rows_above
    try:
        for row in rows:
            if any(row[width:]) or any("\n" in cell and separator in cell for cell in row):
                raise csv.Error
            writer.writerow(row[:width])
            number += 1
    except csv.Error:
        raise PadlabError(
            f"{path}, row {number + 1}: there are more cells than the header has, or a quote is "
            "never closed. Fix that row.",
            "malformed_row",
        ) from None
    return strict.getvalue().encode()


def read_workbook(path: Path, expect: Collection[str]) -> RawTable:
    """Read the one sheet of an .xlsx file that has the expected columns."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_SHEET_BYTES:
                raise PadlabError(
                    f"{path} unpacks to over 1 GiB. Save it as CSV or Parquet.", "too_large"
                )
            parts = (name for name in archive.namelist() if "worksheets/" in name)
            merges = any(b"mergeCell " in archive.read(name) for name in parts)
        with path.open("rb") as file:
            # openpyxl's fast read-only mode does not report merged cells.
            sheets = openpyxl.load_workbook(file, read_only=not merges, data_only=True).worksheets
            return _read_best_sheet(path, sheets, expect)
    except (PadlabError, PermissionError):
        raise
    except Exception as error:  # openpyxl passes on its zip and XML readers' own errors.
        raise PadlabError(
            f"{path} is not a readable .xlsx file. Save it again.", "bad_file"
        ) from error


def _read_best_sheet(path: Path, sheets: list[Any], expect: Collection[str]) -> RawTable:
    headers = []
    for sheet in sheets:
        if sheet.parent.read_only:
            # Some programs store wrong dimensions, which would cut the table short.
            sheet.reset_dimensions()
        top = [_row_text(row) for row in itertools.islice(sheet.iter_rows(), SEARCHED_ROWS)]
        likeness = [header_likeness(row, expect) for row in top] or [(0, 0)]
        headers.append((max(likeness)[0], likeness.index(max(likeness)), sheet))
    best = max(known for known, _, _ in headers)
    likely = [(number, sheet) for known, number, sheet in headers if known == best]
    if best and len(likely) > 1:
        raise PadlabError(
            f"{path} has a table on each of the sheets {listing(s.title for _, s in likely)}. "
            "Save the one you mean as a file of its own.",
            "ambiguous_column",
        )
    number, sheet = likely[0]
    if not sheet.parent.read_only:
        _fill_merged_cells(sheet, below=number + 1)
    rows = []
    for row in sheet.iter_rows(min_row=number + 1):
        rows.append(_row_text(row))
        _require_narrow(path, len(rows[-1]))
    columns = itertools.zip_longest(*rows)
    series = [pl.Series(str(n), cells, pl.String) for n, cells in enumerate(columns)]
    return RawTable(pl.DataFrame(series), number + 1)


def _fill_merged_cells(sheet: Any, below: int) -> None:
    """Copy the value of a cell that spans several rows into each of those rows."""
    for span in [span for span in sheet.merged_cells.ranges if span.min_row > below]:
        sheet.unmerge_cells(span.coord)
        first = sheet.cell(span.min_row, span.min_col)
        for row in range(span.min_row + 1, span.max_row + 1):
            sheet.cell(row, span.min_col, first.value).number_format = first.number_format


def _row_text(row: Any) -> list[str | None]:
    cells = [_cell_text(cell) for cell in row]
    while cells and cells[-1] is None:
        cells.pop()
    return cells


def _cell_text(cell: Any) -> str | None:
    value = cell.value
    if type(value) in (int, float) and value == int(value):
        # Excel shows the number 7 in the format 000 as 007.
        digits = len(cell.number_format) if re.fullmatch("0+", cell.number_format or "") else 1
        return f"{int(value):0{digits}}"
    return None if value is None else str(value)


def read_parquet(path: Path) -> pl.DataFrame:
    try:
        with path.open("rb") as file:
            return pl.read_parquet(file)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise PadlabError(
            f"{path} is not a readable Parquet file. Save it again.", "bad_file"
        ) from error


def read_json(path: Path, expect: Collection[str], encoding: str | None) -> pl.DataFrame:
    """Read a file's records, which may be the one list of records within a single object."""
    records = json_records(path, encoding)
    if len(records) == 1 and not any(column_name(key) in expect for key in records[0]):
        inner = dict(_record_lists(records[0]))
        if len(inner) > 1:
            raise PadlabError(
                f"{path} holds several lists of records: {listing(inner)}. Save the one you mean "
                "as a file of its own.",
                "ambiguous_column",
            )
        records = _as_records(path, next(iter(inner.values()), records))
    rows = [dict(flattened(record)) for record in records]
    names = list(dict.fromkeys(name for row in rows for name in row))
    _require_narrow(path, len(names))
    return pl.DataFrame(pl.Series(n, [row.get(n) for row in rows], pl.String) for n in names)


def _record_lists(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from _record_lists(value, f"{prefix}{key}.")
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield prefix + key, value


def json_records(path: Path, encoding: str | None) -> list[dict[str, Any]]:
    """Read a JSON list of objects, or one object on each line."""
    text = as_utf8(path, encoding)[0].decode()
    decoder, records = json.JSONDecoder(parse_float=str), []
    position = 0
    try:
        while start := _NOT_SPACE.search(text, position):
            found, position = decoder.raw_decode(text, start.start())
            records += found if isinstance(found, list) else [found]
    except (ValueError, RecursionError) as error:
        raise PadlabError(
            f"{path} is not valid JSON ({error}). Save it again.", "bad_file"
        ) from None
    return _as_records(path, records)


def _as_records(path: Path, records: list[Any]) -> list[dict[str, Any]]:
    if not all(isinstance(record, dict) for record in records):
        raise PadlabError(f"{path} must hold one JSON object for each row.", "bad_file")
    return records


def flattened(record: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    """Yield a record's cells as text. The nested keys of `{"a": {"b": 1}}` give the name `a_b`."""
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}_")
        else:
            is_empty = value is None or (isinstance(value, list) and not value)
            yield f"{prefix}{key}", None if is_empty else str(value)


def _require_narrow(path: Path, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise PadlabError(
            f"{path} has over {MAX_COLUMNS:,} columns. Keep those that you need.", "too_large"
        )
