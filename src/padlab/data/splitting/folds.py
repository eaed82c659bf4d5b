"""Folds that keep people apart, for predictions on rows that a model is also fitted on."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from padlab.data.samples import Samples
from padlab.data.splitting.stratified import class_strata, stratified_group_split
from padlab.data.splitting.units import UNIT, find_units
from padlab.metrics.rates import Codes, Mask
from padlab.tables.columns import DIGEST, FOLD, FRAME, is_given
from padlab.tables.labels import is_bona_fide

MOST_FOLDS = 5
_FEW_UNITS = 50


def group_folds(table: pl.DataFrame, units: NDArray[np.int64], seed: int) -> Codes | None:
    """Each row's fold. None unless every class has rows outside every fold."""
    classes = [rows for rows in (is_bona_fide(table), ~is_bona_fide(table)) if rows.any()]
    count = min(MOST_FOLDS, *(len(set(units[rows])) for rows in classes))
    folds = stratified_group_split(units, class_strata(table), [1.0] * count, seed)
    return folds if all(len(set(folds[rows])) >= 2 for rows in classes) else None


def with_folds(samples: Samples, seed: int) -> Samples:
    """Pool train and dev into folds, if there are too few subjects for a dev set of their own."""
    table = samples.table
    pooled = table["split"].is_in(["train", "dev"])
    rows = table.filter(pooled)
    few = 0 < rows[UNIT].n_unique() < _FEW_UNITS
    folds = group_folds(rows, rows[UNIT].to_numpy(), seed) if few else None
    if folds is None:
        return samples
    table = table.with_columns(
        table[FOLD].clone().scatter(pooled.arg_true(), pl.Series(folds).cast(pl.String)),
        split=pl.when(pooled).then(pl.lit("train")).otherwise("split"),
    )
    return samples.changed(
        table,
        f"Subjects are few, so dev is {len(set(folds))} folds of out-of-group predictions: each "
        "training capture is scored by a head fitted without its fold. The final head is fitted "
        "on all.",
    )


def dev_rows(table: pl.DataFrame) -> pl.DataFrame:
    """The rows that the threshold is chosen on."""
    return table.filter(pl.col(FOLD).is_not_null() | (pl.col("split") == "dev"))


@dataclass(frozen=True)
class Folds:
    of_row: Codes
    by_subject: bool

    def held_out(self) -> list[Mask]:
        return [self.of_row == fold for fold in np.unique(self.of_row)]


def best_folds(table: pl.DataFrame) -> Folds:
    """Whole subjects where there are several, else whole videos, else stretches of captures."""
    for tied in (table, table.with_columns(subject=pl.lit(None, pl.String))):
        units = find_units(tied)[0]
        # With nothing to tie them, neighbouring frames would land on both sides.
        named = is_given(tied, "subject") or is_given(tied, "video")
        grouped = named or len(set(units)) < table[DIGEST].n_unique()
        if grouped and (folds := group_folds(table, units, seed=0)) is not None:
            return Folds(folds, not tied["subject"].has_nulls())
    # The order of the names is usually that of the recording.
    order = [pl.col("path").str.len_chars(), "path", pl.col(FRAME).cast(pl.Int64, strict=False)]
    place = pl.arg_sort_by(order).arg_sort().over("label")
    stretches = table.select(place * MOST_FOLDS // pl.len().over("label")).to_series()
    return Folds(stretches.to_numpy().astype(np.int64), by_subject=False)
