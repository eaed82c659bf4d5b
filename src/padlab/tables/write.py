"""Tables written as CSV that is safe to open in a spreadsheet."""

from pathlib import Path

import polars as pl

from padlab.support.errors import PadlabError
from padlab.support.files import staged_file
from padlab.support.progress import printable
from padlab.tables.columns import visible
from padlab.tables.formulas import escape_formulas


def require_csv_name(path: Path) -> None:
    if path.is_dir() or path.suffix.lower() not in (".csv", ".txt", ""):
        raise PadlabError(
            f"Tables are written as CSV, but {path} is a folder or has another extension. Name a "
            ".csv file.",
            "bad_output",
        )


def write_report_table(frame: pl.DataFrame, path: Path, *, private: bool) -> None:
    """Write a table for people to read, with its control characters shown as escape sequences."""
    texts = [column for column in frame if column.dtype == pl.String]
    shown = [own.replace({w: printable(w) for w in own.drop_nulls().unique()}) for own in texts]
    write_table(frame.with_columns(shown).rename(printable), path, always_bom=True, private=private)


def write_table(
    frame: pl.DataFrame, path: Path, *, always_bom: bool = False, private: bool = True
) -> None:
    """Write a table as CSV. By default only its owner can read it, since it may name people.

    A file with non-ASCII text gets a byte-order mark, without which Excel garbles it. With
    `always_bom`, every file gets one.
    """
    require_csv_name(path)
    frame = visible(frame)
    frame = frame.with_columns(escape_formulas(pl.selectors.string()).name.keep())
    names = pl.DataFrame({"name": frame.columns}).select(escape_formulas(pl.col("name")))
    frame.columns = names.to_series().to_list()
    texts = [pl.Series(frame.columns), *(own for own in frame if own.dtype == pl.String)]
    bom = always_bom or any((own.str.len_bytes() > own.str.len_chars()).any() for own in texts)
    with staged_file(path, private=private) as scratch, scratch.open("wb") as file:
        frame.write_csv(file, include_bom=bom)
