"""Reading labels from the folder names in a table's paths, if the table has no `label` column."""

from itertools import takewhile

import polars as pl

from padlab.support.options import option
from padlab.tables.labels import LabelWords, split_of
from padlab.tables.read import Table


def with_path_labels(table: Table, named: LabelWords) -> Table:
    """Add `label`, and the attack type and split, if any path lies in a class folder."""
    if "label" in table.frame.columns or "path" not in table.frame.columns:
        return table
    folder = table.frame["path"].str.replace_all("\\", "/", literal=True).str.replace("[^/]*$", "")
    parts = {name: name.split("/") for name in folder.drop_nulls().unique()}
    # A folder above the whole set, such as /data/spoof, says nothing about one capture.
    levels = zip(*parts.values(), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    if any(named.label_of(part) for own in parts.values() for part in own[shared:]):
        parts = {name: own[shared:] for name, own in parts.items()}
    classes = {name: [part for part in own if named.label_of(part)] for name, own in parts.items()}
    if not any(classes.values()):
        return table

    def column(values: dict[str, str | None]) -> pl.Series:
        return folder.replace_strict(values, default=None, return_dtype=pl.String)

    def label(words: list[str]) -> str | None:
        if len(set(map(named.label_of, words))) != 1:
            return None
        return next((word for word in reversed(words) if named.attack_type_of(word)), words[-1])

    labels = column({name: label(words) for name, words in classes.items()})
    table.refuse(
        labels.is_null(),
        "path",
        "is in no class folder, such as live or spoof, or in one of each class, and there is no "
        f"column 'label'. Add that column, or name the folders with {option('bona_fide_label')} "
        f"and {option('attack_label')}.",
    )
    splits = {name: next(filter(None, map(split_of, own)), None) for name, own in parts.items()}
    if "split" not in table.frame.columns and all(splits.values()) and len({*splits.values()}) > 1:
        table = table.with_columns(column(splits).alias("split"))
    return table.with_columns(labels.alias("label"))
