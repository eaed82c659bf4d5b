"""Find the units: the groups of rows that must stay on one side of a split."""

from collections import defaultdict

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from padlab.data.copies.groups import COPY, RECORDING, SCENE
from padlab.data.folders import source_folder
from padlab.tables.columns import DATASET, DIGEST, is_given

UNIT = "_unit"
"""The column with each row's unit."""

_FOLDERS_PER_CLASS = 3  # Train, dev and test need one each.


def find_units(table: pl.DataFrame) -> tuple[NDArray[np.int64], bool]:
    """Return each row's unit, and whether folders were used to group any rows.

    Rows are in one unit if they share a subject, video, file or picture. Rows with no subject are
    also grouped by their folder if there are enough folders to split, and otherwise by their scene.
    The units' numbers do not depend on the order of the rows.
    """
    subjects, videos = table["subject"], table["video"]
    folders = _source_folders(table, subjects.is_null())
    by_folder = folders.null_count() < table.height
    alike = (COPY, RECORDING) if by_folder else (COPY, RECORDING, SCENE)
    ties = [
        *(table[column] for column in alike if column in table.columns),
        subjects,
        videos,
        folders,
        table[DIGEST],
        table[DATASET].fill_null("") + "/" + table["path"],
    ]
    components = connected_rows(ties)
    first_path = pl.col("path").min().over("component")
    ranked = pl.DataFrame({"path": ties[-1], "component": components}).select(
        first_path.rank("dense") - 1
    )
    units = ranked.to_series().to_numpy().astype(np.int64)
    return units, by_folder


def _source_folders(table: pl.DataFrame, anonymous: pl.Series) -> pl.Series:
    rows = zip(table["path"], table["attack_type"], anonymous, strict=True)
    folders = [source_folder(path, kind) if nameless else None for path, kind, nameless in rows]
    by_label = defaultdict(set)
    for label, folder in zip(table["label"], folders, strict=True):
        if folder is not None:
            by_label[label].add(folder)
    # Folders named after the user's splits say nothing about who is in them, so a given split needs
    # twice as many folders.
    needed = _FOLDERS_PER_CLASS * (2 if is_given(table, "split") else 1)
    enough = all(len(names) >= needed for names in by_label.values())
    return pl.Series(folders if enough else [None] * table.height, dtype=pl.String)


def connected_rows(ties: list[pl.Series]) -> NDArray[np.int32]:
    """Number the connected components of the rows. An equal value in any column links two rows."""
    count = len(ties[0])
    rows, firsts = [], []
    for values in ties:
        tied = pl.DataFrame({"value": values}).with_row_index("row").drop_nulls()
        rows.append(tied["row"].to_numpy())
        firsts.append(tied.select(pl.col("row").min().over("value")).to_series().to_numpy())
    edges = (np.concatenate(rows), np.concatenate(firsts))
    graph = coo_array((np.ones(edges[0].size, bool), edges), shape=(count, count))
    components: NDArray[np.int32] = connected_components(graph, directed=False)[1]
    return components
