"""Tables written as CSV that is safe to open in a spreadsheet."""

from pathlib import Path

import polars as pl

from padlab.support.errors import PadlabError
from padlab.support.files import staged_file
from padlab.support.progress import printable
from padlab.tables.columns import visible
from padlab.tables.formulas import guarded


def require_csv_name(path: Path) -> None:
    if path.is_dir() or path.suffix.lower() not in (".csv", ".txt", ""):
        raise PadlabError(f"Tables are written as CSV, so {path} will not do. Name a .csv file.")


def write_report_table(frame: pl.DataFrame, path: Path, *, private: bool) -> None:
    """For people to read, so control characters are spelt out."""
    texts = [column for column in frame if column.dtype == pl.String]
    shown = [own.replace({w: printable(w) for w in own.drop_nulls().unique()}) for own in texts]
    write_table(frame.with_columns(shown).rename(printable), path, marked=True, private=private)


def write_table(
    frame: pl.DataFrame, path: Path, *, marked: bool = False, private: bool = True
) -> None:
    """Text beyond ASCII gets a byte-order mark, without which Excel garbles it.

    With `marked`, the file has the mark in any case. A table of captures names people, so by
    default only its owner can read it.
    """
    require_csv_name(path)
    frame = visible(frame)
    frame = frame.with_columns(guarded(pl.selectors.string()).name.keep())
    names = pl.DataFrame({"name": frame.columns}).select(guarded(pl.col("name")))
    frame.columns = names.to_series().to_list()
    texts = [pl.Series(frame.columns), *(own for own in frame if own.dtype == pl.String)]
    marked = marked or any((own.str.len_bytes() > own.str.len_chars()).any() for own in texts)
    with staged_file(path, private=private) as scratch, scratch.open("wb") as file:
        frame.write_csv(file, include_bom=marked)
