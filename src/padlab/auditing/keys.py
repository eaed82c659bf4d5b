"""Finding what to join scores and labels on, where they do not write it alike."""

from dataclasses import replace

import polars as pl

from padlab.tables.read import Table


def with_shared_key(table: Table, other: Table, rest: str) -> Table:
    """Name `path` the numbered column that holds the other table's captures.

    If one numbered column is then left, it is named `rest`.
    """
    if "path" in table.frame.columns:
        return table
    theirs = ["path"] if "path" in other.frame.columns else _unique_columns(other)
    keys = [
        ours
        for ours in _unique_columns(table)
        if any(table.frame[ours].is_in(other.frame[name].implode()).any() for name in theirs)
    ]
    if len(keys) != 1:
        return table
    if keys == ["label"]:
        table = replace(table, headers={**table.headers, "label": "path"})
    table = table.renamed({keys[0]: "path"})
    left = _numbered_columns(table)
    is_certain = len(left) == 1 and rest not in table.frame.columns
    return table.renamed({left[0]: rest}) if is_certain else table


def _numbered_columns(table: Table) -> list[str]:
    return [name for name in table.frame.columns if name.startswith("column_")]


def _unique_columns(table: Table) -> list[str]:
    """The reader calls the column beside the scores `label`, though it may hold names."""
    guessed = ["label"] if {"label", "score"} <= set(table.frame.columns) else []
    names = (*_numbered_columns(table), *guessed)
    return [name for name in names if table.frame[name].is_unique().all()]


def from_the_same_folder(paths: pl.Series, theirs: pl.Series) -> pl.Series:
    """The labels' paths as the scores write them, where the labels start from a folder higher up.

    A manifest that was saved elsewhere has the way to its captures in front of every path.
    """
    paths, theirs = (own.str.replace_all("\\", "/", literal=True) for own in (paths, theirs))
    if not theirs.count() or theirs.head(1000).is_in(paths.implode()).any():
        return paths
    first = f"/{theirs.drop_nulls()[0]}"
    folders = paths.filter(paths.str.ends_with(first)).str.strip_suffix(first[1:]).unique()
    if len(folders) != 1 or not paths.str.starts_with(folders[0]).all():
        return paths
    return paths.str.strip_prefix(folders[0])
