"""Split whole units into parts, so that each part gets its share of each stratum."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from padlab.tables.labels import ATTACK


def class_strata(table: pl.DataFrame, within: str | None = None) -> list[pl.Series]:
    """Return strata for the two classes and each attack type, per value of `within` if given."""
    attack = (pl.col("label") == ATTACK).fill_null(False)
    strata = [attack, pl.when(attack).then(pl.col("attack_type").fill_null(""))]
    if within:
        group = pl.col(within).fill_null("")
        strata = [pl.concat_str(group, stratum, separator="\n") for stratum in strata]
    return [table.select(stratum).to_series() for stratum in strata]


def stratified_group_split(
    units: NDArray[np.int64],
    strata: Sequence[pl.Series],
    shares: Sequence[float],
    seed: int,
    *,
    by_rows: bool = False,
) -> NDArray[np.int64]:
    """Return each row's part, as an index into `shares`.

    With too few units, the earlier parts are filled first. Each distinct value of each series in
    `strata` is a stratum, and a null belongs to none. The shares count units. With `by_rows` they
    count rows, which suits units of very different sizes.
    """
    if not units.size:
        return np.empty(0, np.int64)
    _, unit_of_row = np.unique(units, return_inverse=True)
    counts = np.hstack([_strata_counts(values, unit_of_row) for values in strata])
    holds = counts > 0
    sizes = counts if by_rows else holds.astype(np.int64)
    weights = np.asarray(shares, float) / sum(shares)
    units_with = holds.sum(axis=0)
    wanted = np.outer(weights, sizes.sum(axis=0))
    have = np.zeros_like(wanted)
    left = units_with.copy()
    rarest = np.where(holds, units_with, np.inf).argmin(axis=1)
    shuffled = np.random.default_rng(seed).permutation(len(holds))
    part_of_unit = np.empty(len(holds), np.int64)
    # A unit that would overfill a small part goes first, while the large part has room.
    large = by_rows & (sizes > wanted[weights > 0].min(axis=0)).any(axis=1)
    order = np.lexsort((-(large * sizes.max(axis=1))[shuffled], units_with[rarest[shuffled]]))
    for unit in shuffled[order]:
        stratum = rarest[unit]
        lacking = (have[:, stratum] == 0) & (weights > 0)
        if lacking.any() and left[stratum] <= lacking.sum():
            # The last units of a stratum go to the parts that have none of it yet.
            part = lacking.argmax()
        else:
            part = _neediest(wanted - have, holds[unit], stratum, weights > 0)
        part_of_unit[unit] = part
        have[part] += sizes[unit]
        left -= holds[unit]
    return part_of_unit[unit_of_row]


def _neediest(
    deficit: NDArray[np.float64], held: NDArray[np.bool_], stratum: int, open_: NDArray[np.bool_]
) -> np.intp:
    # The unit's rarest stratum decides, and its other strata break ties.
    need = deficit[:, stratum] + 1e-6 * deficit[:, held].sum(axis=1)
    return np.where(open_, need, -np.inf).argmax()


def _strata_counts(values: pl.Series, unit_of_row: NDArray[np.intp]) -> NDArray[np.int64]:
    """Count the rows of each unit in each stratum, as an array of units × strata."""
    stratum = values.rank("dense").fill_null(0).to_numpy()
    counts = np.zeros((unit_of_row.max() + 1, stratum.max() + 1), np.int64)
    np.add.at(counts, (unit_of_row, stratum), 1)
    return counts[:, 1:]
