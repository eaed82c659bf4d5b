"""Read folders that keep their labels in a table beside the pictures, as data set hubs do."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from padlab.data.manifest import samples_of_table
from padlab.data.samples import DataSource, Samples
from padlab.tables.labels import split_of
from padlab.tables.other_names import with_own_names
from padlab.tables.read import Table, read_table

_ONE_HOT = "_classes.csv"
_NAMES = ("metadata.csv", "metadata.jsonl", "metadata.parquet", _ONE_HOT)
"""Hugging Face's ImageFolder writes the first three, and Roboflow the last."""


def label_files(root: Path) -> list[Path]:
    """Return the label files in the folder itself, or else those in its split folders."""
    own = [root / name for name in _NAMES if (root / name).is_file()]
    splits = sorted(folder for folder in root.iterdir() if split_of(folder.name))
    return own[:1] or [file for folder in splits if folder.is_dir() for file in label_files(folder)]


def read_label_files(
    root: Path, files: Sequence[Path], source: DataSource, *, labelled: bool
) -> Samples | None:
    """Read samples from label files, or return None if those lack a path or label column."""
    tables = [_read(root, file, source) for file in files]
    if not tables or any({"path", "label"} - set(table.frame.columns) for table in tables):
        return None
    frame = pl.concat((table.frame for table in tables), how="diagonal")
    whole = Table(frame, str(root), tuple(note for table in tables for note in table.notes))
    return samples_of_table(whole, root, source, labelled=labelled)


def _read(root: Path, file: Path, source: DataSource) -> Table:
    table = read_table(file, expect=("path",), columns=source.columns, encoding=source.encoding)
    table = with_own_names(table)
    if "path" not in table.frame.columns:
        return table
    table = _with_one_label(table) if file.name == _ONE_HOT else table
    folder = file.parent.relative_to(root).as_posix()
    if split := split_of(posixpath.basename(folder)):
        table = table.with_columns(
            pl.lit(split).alias("split"), (f"{folder}/" + pl.col("path")).alias("path")
        )
    return table


def _with_one_label(table: Table) -> Table:
    """Turn one-hot class columns, which hold 1 in the rows of their class, into `label`."""
    classes = [name for name in table.headers if name != "path"]
    marked = [pl.when(pl.col(name) == "1").then(pl.lit(name)) for name in classes]
    count = pl.sum_horizontal(mark.is_not_null() for mark in marked)
    table.refuse(count != 1, "path", "must have a 1 under exactly one class. Fix the row.")
    return table.with_frame(table.frame.with_columns(label=pl.coalesce(marked)).drop(classes))
