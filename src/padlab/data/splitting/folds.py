"""Make cross-validation folds that keep people apart, for out-of-fold predictions."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from padlab.data.samples import Samples
from padlab.data.splitting.stratified import class_strata, stratified_group_split
from padlab.data.splitting.units import UNIT, connected_rows, find_units
from padlab.metrics.rates import Codes, Mask
from padlab.tables.columns import DATASET, FOLD, FRAME, is_given
from padlab.tables.labels import is_bona_fide

MOST_FOLDS = 5
_MOST_SITE_FOLDS = 10
_LEAST_SHARE_LEFT, _ENOUGH_ROWS_LEFT = 0.2, 40
"""Folds by site must leave this share of the rows, or this many, outside the largest fold."""
_FEW_UNITS = 50


def group_folds(table: pl.DataFrame, units: NDArray[np.int64], seed: int) -> Codes | None:
    """Return each row's fold, or None if a class would lie wholly in one fold."""
    count = min(MOST_FOLDS, _fewest_in_a_class(table, units))
    folds = stratified_group_split(units, class_strata(table), [1.0] * count, seed)
    return folds if _fewest_in_a_class(table, folds) >= 2 else None


def site_column(table: pl.DataFrame) -> str | None:
    """Return the column that best says where, or with what camera, each capture was taken."""
    named = [name for name in ("site", "device", "camera", DATASET) if name in table.columns]
    given = [name for name in named if is_given(table, name)]
    return next((name for name in given if table[name].n_unique() > 1), next(iter(given), None))


def _site_folds(rows: pl.DataFrame, column: str, seed: int) -> Codes | None:
    """Make a fold of each site, or return None if the sites are too few or too uneven.

    Sites that share a person go into one fold, so that nobody is both fitted on and scored.
    """
    sites = rows[column].fill_null("")
    tied = pl.DataFrame({"site": sites, "tie": connected_rows([sites, rows[UNIT]])})
    ranks = tied.select(pl.col("site").min().over("tie").rank("dense") - 1)
    folds = ranks.to_series().to_numpy().astype(np.int64)
    if folds.max() >= _MOST_SITE_FOLDS:
        folds = stratified_group_split(folds, class_strata(rows), [1.0] * _MOST_SITE_FOLDS, seed)
    left = folds.size - np.bincount(folds).max()
    enough = left >= min(_LEAST_SHARE_LEFT * folds.size, _ENOUGH_ROWS_LEFT)
    return folds if enough and _fewest_in_a_class(rows, folds) >= 2 else None


def _fewest_in_a_class(table: pl.DataFrame, parts: Codes) -> int:
    live = is_bona_fide(table)
    return min(np.unique(parts[rows]).size for rows in (live, ~live) if rows.any())


def with_folds(samples: Samples, seed: int) -> Samples:
    """Pool train and dev into folds, if that gives better evidence than a separate dev set."""
    table = samples.table
    pooled = table["split"].is_in(["train", "dev"])
    rows = table.filter(pooled)
    if rows.is_empty():
        return samples
    column = site_column(rows)
    folds = _site_folds(rows, column, seed) if column else None
    left_out = f"its {column}"
    if folds is None and (rows[UNIT].n_unique() < _FEW_UNITS or is_bona_fide(rows).all()):
        folds, left_out = group_folds(rows, rows[UNIT].to_numpy(), seed), "its subject"
    if folds is None:
        return samples
    table = table.with_columns(
        table[FOLD].clone().scatter(pooled.arg_true(), pl.Series(folds).cast(pl.String)),
        split=pl.when(pooled).then(pl.lit("train")).otherwise("split"),
    )
    return samples.changed(
        table,
        f"Dev comes from {len(set(folds))}-fold cross-validation: each training capture is "
        f"scored by a head that was fitted without {left_out}. The final head is fitted on all "
        "training captures.",
    )


def dev_rows(table: pl.DataFrame) -> pl.DataFrame:
    """Return the rows that the threshold is chosen on."""
    return table.filter(pl.col(FOLD).is_not_null() | (pl.col("split") == "dev"))


@dataclass(frozen=True)
class Folds:
    of_row: Codes
    by_subject: bool

    def held_out(self) -> list[Mask]:
        return [self.of_row == fold for fold in np.unique(self.of_row)]


def best_folds(table: pl.DataFrame) -> Folds:
    """Make folds of whole subjects if possible, else whole videos, else runs of captures."""
    anonymous = table.with_columns(subject=pl.lit(None, pl.String))
    for tied in (table, anonymous):
        units, by_folder = find_units(tied)
        # Comparing pictures links only some neighbouring frames. Without a subject, video or folder
        # to group by, the others would land in different folds.
        grouped = by_folder or is_given(tied, "subject") or is_given(tied, "video")
        if grouped and (folds := group_folds(table, units, seed=0)) is not None:
            return Folds(folds, not tied["subject"].has_nulls())
    # The order of the names is usually that of the recording.
    order = [pl.col("path").str.len_chars(), "path", pl.col(FRAME).cast(pl.Int64, strict=False)]
    place = pl.arg_sort_by(order).arg_sort().over("label")
    stretch = place * MOST_FOLDS // pl.len().over("label")
    # Runs of captures that share a copy or a recording are joined, if that leaves enough folds.
    units = find_units(anonymous.with_columns(video=pl.format("{} {}", "label", stretch)))[0]
    stretches = table.select(stretch).to_series().to_numpy().astype(np.int64)
    unit_spans_folds = len(set(zip(units, stretches, strict=True))) > len(set(units))
    folds = group_folds(table, units, seed=0) if unit_spans_folds else None
    return Folds(stretches if folds is None else folds, by_subject=False)
