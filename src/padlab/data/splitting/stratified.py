"""Dealing whole units into parts that each get their share of every class and attack type."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from padlab.tables.labels import BONA_FIDE


def deal(
    table: pl.DataFrame, units: NDArray[np.int64], shares: Sequence[float], seed: int
) -> NDArray[np.int64]:
    """Each row's part, as a position in `shares`. With too few units, earlier parts come first."""
    if table.is_empty():
        return np.empty(0, np.int64)
    _, unit_of_row = np.unique(units, return_inverse=True)
    holds = _strata_held(table, unit_of_row)
    weights = np.asarray(shares, float) / sum(shares)
    units_with = holds.sum(axis=0)
    wanted = np.outer(weights, units_with)
    have = np.zeros_like(wanted)
    left = units_with.copy()
    rarest = np.where(holds, units_with, np.inf).argmin(axis=1)
    shuffled = np.random.default_rng(seed).permutation(len(holds))
    part_of_unit = np.empty(len(holds), np.int64)
    for unit in shuffled[np.argsort(units_with[rarest[shuffled]], kind="stable")]:
        stratum = rarest[unit]
        lacking = (have[:, stratum] == 0) & (weights > 0)
        if lacking.any() and left[stratum] <= lacking.sum():
            part = lacking.argmax()  # the last units of a stratum go where there is none of it
        else:
            part = _neediest(wanted - have, holds[unit], stratum, weights > 0)
        part_of_unit[unit] = part
        have[part] += holds[unit]
        left -= holds[unit]
    return part_of_unit[unit_of_row]


def _neediest(
    deficit: NDArray[np.float64], held: NDArray[np.bool_], stratum: int, open_: NDArray[np.bool_]
) -> np.intp:
    # The unit's rarest stratum decides, and its other strata break ties.
    need = deficit[:, stratum] + 1e-6 * deficit[:, held].sum(axis=1)
    return np.where(open_, need, -np.inf).argmax()


def _strata_held(table: pl.DataFrame, unit_of_row: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Units × strata. Attacks as a whole are a stratum beside each of their types."""
    bona_fide = (table["label"] == BONA_FIDE).to_numpy()
    kind = table["attack_type"].fill_null("").rank("dense").to_numpy().astype(np.int64)
    stratum = np.where(bona_fide, 0, kind + 1)
    holds = np.zeros((unit_of_row.max() + 1, stratum.max() + 2), bool)
    holds[unit_of_row, stratum] = True
    holds[unit_of_row[~bona_fide], 1] = True
    return holds[:, holds.any(axis=0)]
