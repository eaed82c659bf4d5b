"""Out-of-group folds, which stand in for dev where subjects are few."""

import numpy as np
import polars as pl

from padlab.data.samples import Samples
from padlab.data.splitting.splits import UNIT
from padlab.data.splitting.stratified import deal
from padlab.training.job import FOLD, is_bona_fide

_FEW_UNITS = 50
MOST_FOLDS = 5


def with_folds(samples: Samples, seed: int) -> Samples:
    """Pool train and dev into folds, if there are too few subjects for a dev set of their own."""
    table = samples.table
    pooled = table["split"].is_in(["train", "dev"]).to_numpy()
    rows = table.filter(pooled)
    bona_fide, units = is_bona_fide(rows), rows[UNIT].to_numpy()
    # Every fold needs both classes, in it and outside it.
    count = min(MOST_FOLDS, len(set(units[bona_fide])), len(set(units[~bona_fide])))
    if len(set(units)) >= _FEW_UNITS or count < 2:
        return samples
    folds = np.zeros(table.height, np.int64)
    folds[pooled] = deal(rows, units, [1.0] * count, seed)
    is_pooled = pl.Series(pooled)
    table = table.with_columns(
        pl.when(is_pooled).then(pl.Series(folds).cast(pl.String)).alias(FOLD),
        pl.when(is_pooled).then(pl.lit("train")).otherwise("split").alias("split"),
    )
    return samples.changed(
        table,
        f"Subjects are few, so dev is {count} folds of out-of-group predictions: each training "
        "capture is scored by a head fitted without its fold. The final head is fitted on all.",
    )


def dev_rows(table: pl.DataFrame) -> pl.DataFrame:
    """The rows that the threshold is chosen on."""
    if FOLD in table.columns:
        return table.filter(pl.col(FOLD).is_not_null())
    return table.filter(pl.col("split") == "dev")
