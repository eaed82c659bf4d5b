"""Joining two lists that have no header, by the column whose values they share."""

from dataclasses import replace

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
