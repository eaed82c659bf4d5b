"""Tables written as CSV that is safe to open in a spreadsheet."""

from pathlib import Path

import polars as pl

from padlab.support.errors import PadlabError
from padlab.support.files import staged_file
from padlab.tables.columns import visible
from padlab.tables.formulas import guarded


def require_csv_name(path: Path) -> None:
    if path.is_dir() or path.suffix.lower() not in (".csv", ".txt", ""):
        raise PadlabError(f"Tables are written as CSV, so {path} will not do. Name a .csv file.")


def write_table(frame: pl.DataFrame, path: Path) -> None:
    require_csv_name(path)
    frame = visible(frame)
    frame = frame.with_columns(guarded(pl.selectors.string()).name.keep())
    names = pl.DataFrame({"name": frame.columns}).select(guarded(pl.col("name")))
    frame.columns = names.to_series().to_list()
    with staged_file(path) as scratch, scratch.open("wb") as file:
        frame.write_csv(file)
