"""Finding the key that joins scores to labels, if the two tables name or write it differently."""

from dataclasses import replace

import polars as pl

from padlab.tables.read import Table


def with_shared_key(table: Table, other: Table, rest: str) -> Table:
    """Rename to `path` the unnamed column whose values also occur in the other table.

    If exactly one unnamed column is then left, it is renamed to `rest`.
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
    """List the unnamed columns whose values are all different.

    `label` is a candidate too. In a file with no header, the reader gives that name to the column
    beside the scores, though it may hold the captures' names.
    """
    guessed = ["label"] if {"label", "score"} <= set(table.frame.columns) else []
    names = (*_numbered_columns(table), *guessed)
    return [name for name in names if table.frame[name].is_unique().all()]


def without_folder_prefix(paths: pl.Series, theirs: pl.Series) -> pl.Series:
    """Strip from the labels' paths a leading folder that the scores' paths, `theirs`, lack.

    A manifest that was saved away from its captures has such a prefix on every path.
    """
    paths, theirs = (own.str.replace_all("\\", "/", literal=True) for own in (paths, theirs))
    if not theirs.count() or theirs.head(1000).is_in(paths.implode()).any():
        return paths
    first = f"/{theirs.drop_nulls()[0]}"
    folders = paths.filter(paths.str.ends_with(first)).str.strip_suffix(first[1:]).unique()
    if len(folders) != 1 or not paths.str.starts_with(folders[0]).all():
        return paths
    return paths.str.strip_prefix(folders[0])
