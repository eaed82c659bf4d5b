"""Read and write manifests: tables with one row for each capture."""

import os
from dataclasses import replace
from pathlib import Path

import polars as pl

from padlab.data.captures import is_video_row
from padlab.data.datasets.known import with_known_subjects
from padlab.data.labelling_tools import read_capture_list
from padlab.data.samples import DataSource, Samples
from padlab.support.errors import PadlabError
from padlab.support.files import bytes_digest
from padlab.tables.columns import (
    BOX_COLUMNS,
    FRAME,
    RESULTS,
    ROOT,
    visible_columns,
    with_optional_columns,
)
from padlab.tables.labels import USUAL_WORDS, parse_labels, parse_splits
from padlab.tables.other_names import with_own_names
from padlab.tables.path_labels import with_path_labels
from padlab.tables.read import Table, TableSource, read_table
from padlab.tables.values import parse_numbers, without_placeholders
from padlab.tables.write import write_table

MANIFEST_NAME = "manifest.csv"
"""If a folder holds a file of this name, padlab reads that manifest instead of the folder."""

_PROTOCOL = "official_protocol"
"""In this column, a saved manifest names its published protocol and its split's checksum."""


def read_manifest(manifest: TableSource, source: DataSource, *, labelled: bool = True) -> Samples:
    """Read a manifest file, or a data frame whose paths are relative to the working folder."""
    if not isinstance(manifest, str | os.PathLike):
        table = read_table(manifest, expect=("path",), columns=source.columns)
        return samples_of_table(table, Path(), source, labelled=labelled)
    table = read_capture_list(Path(manifest), source)
    # A plain list of paths may give its class in the file's name, as real.txt does.
    if list(table.headers) == ["path"] and source.label_words.label_of(Path(manifest).stem):
        table = with_path_labels(table, source.label_words)
        if "label" not in table.frame.columns:
            table = table.with_columns(pl.lit(Path(manifest).stem).alias("label"))
    return samples_of_table(table, Path(manifest).parent, source, labelled=labelled)


def samples_of_table(table: Table, folder: Path, source: DataSource, *, labelled: bool) -> Samples:
    """Validate a table of captures and return it as samples. Paths are relative to `folder`."""
    is_padlabs = ROOT in table.frame.columns
    if not is_padlabs:
        table = with_own_names(table)
    table = _with_result_columns_renamed(table)
    table.require("path")
    if table.frame.is_empty():
        raise PadlabError(
            f"{table.name} has a header but no rows. List one capture per row.", "no_rows"
        )
    table.refuse(pl.col("path").is_null(), "path", "names no file. Fill it in or delete the row.")
    if labelled or source.label_words != USUAL_WORDS:
        table = with_path_labels(table, source.label_words)
    if labelled or "label" in table.frame.columns:
        table = parse_labels(table, source.label_words)
    table = _with_numbers(parse_splits(table))
    table = table.with_frame(with_optional_columns(table.frame, ROOT)).with_columns(
        pl.col("path").str.replace_all("\\", "/", literal=True),
        pl.col(ROOT).fill_null(str(folder.absolute())),
    )
    table = table.with_columns(pl.selectors.float().cast(pl.String))
    attributes = [name for name in visible_columns(table.frame) if name not in ("path", ROOT)]
    frame = without_placeholders(table.frame, attributes)
    samples = Samples(frame, table.name, table.notes).with_one_spelling_each()
    if source.matching_names or (labelled and not is_padlabs):
        samples = samples.with_one_name_each(source.matching_names)
    return with_known_subjects(_with_saved_protocol(samples))


def _with_result_columns_renamed(table: Table) -> Table:
    """Rename the user's columns that scoring would overwrite, such as `score` to `own_score`.

    An earlier score table is left as it is, since its results are meant to be replaced.
    """
    columns = set(table.frame.columns)
    if {"score", "decision", "reason"} <= columns:
        return table
    names = {name: f"own_{name}" for name in RESULTS if name in columns}
    if taken := sorted(columns & set(names.values())):
        raise PadlabError(
            f"{table.name} has both '{taken[0]}' and '{taken[0][4:]}'. padlab needs both names, "
            f"since scoring adds a column '{taken[0][4:]}' and keeps yours as '{taken[0]}'. Rename "
            "one.",
            "ambiguous_column",
        )
    notes = [
        f"Scoring adds a column '{old}', so yours is renamed '{new}'." for old, new in names.items()
    ]
    return replace(table, frame=table.frame.rename(names), notes=(*table.notes, *notes))


def _with_numbers(table: Table) -> Table:
    if any(column in table.frame.columns for column in BOX_COLUMNS):
        table.require(*BOX_COLUMNS)
        for column in BOX_COLUMNS:
            table = table.with_columns(parse_numbers(table, column).fill_nan(None).cast(pl.String))
        has_box = pl.any_horizontal(pl.col(BOX_COLUMNS).is_not_null())
        for column in BOX_COLUMNS:
            table.refuse(
                has_box & pl.col(column).is_null(),
                column,
                "leaves the box incomplete. Fill in all four box columns, or none.",
                "bad_box",
            )
        for column in BOX_COLUMNS[2:]:
            too_small = pl.col(column).cast(pl.Float64) < 1
            table.refuse(too_small, column, "is under one pixel. Give boxes in pixels.", "bad_box")
    if FRAME in table.frame.columns:
        not_index = ~pl.col(FRAME).str.contains(r"^[0-9]{1,9}$")
        table.refuse(
            not_index & is_video_row(), FRAME, "is not a frame index. Count frames from 0."
        )
    return table


def save_manifest(samples: Samples, path: Path) -> None:
    """Write a manifest that reads back to these samples, with paths relative to it."""
    folder = os.path.realpath(path.parent)
    prefixes = {
        root: _prefix(os.path.realpath(root), folder) for root in samples.table[ROOT].unique()
    }
    own = pl.col("path")
    prefix = pl.col(ROOT).replace_strict(prefixes).str.strip_prefix("./")
    is_absolute = own.str.contains("^(?:[A-Za-z]:)?/")
    table = samples.table.with_columns(path=pl.when(is_absolute).then(own).otherwise(prefix + own))
    if samples.official_protocol:
        mark = f"{samples.official_protocol} #{_checksum(table)}"
        table = table.with_columns(pl.lit(mark).alias(_PROTOCOL))
    write_table(table.drop(ROOT), path)


def _prefix(root: str, folder: str) -> str:
    """Return the path from `folder` to `root`, with a closing slash.

    It is relative, unless the two are on different Windows drives.
    """
    drives = {os.path.splitdrive(place)[0].lower() for place in (root, folder)}
    way = os.path.relpath(root, folder) if len(drives) == 1 else root
    return way.replace(os.sep, "/").rstrip("/") + "/"


def _with_saved_protocol(samples: Samples) -> Samples:
    """Restore the published protocol that a saved manifest names, unless its split was edited."""
    table = samples.table
    if _PROTOCOL not in table.columns:
        return samples
    name, _, checksum = (table[_PROTOCOL][0] or "").rpartition(" #")
    official = name if checksum == _checksum(table) else None
    return replace(samples, table=table.drop(_PROTOCOL), official_protocol=official)


def _checksum(table: pl.DataFrame) -> str:
    cells = table.select(pl.col("path", "label", "subject", "video", "split").str.to_lowercase())
    return bytes_digest(cells.sort(cells.columns).write_csv().encode())[:12]
