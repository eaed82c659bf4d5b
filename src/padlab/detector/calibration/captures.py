"""The calibration captures as the detector sees them, and the folds that they are checked in."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from padlab.data.samples import DIGEST, FRAME
from padlab.data.splitting.stratified import deal
from padlab.data.splitting.units import find_units
from padlab.detector.classifier import Outputs
from padlab.detector.heads import LinearHead, score_with
from padlab.tables.labels import BONA_FIDE

_MOST_FOLDS = 5


@dataclass(frozen=True)
class Captures:
    """Each row has the outputs of at least one region, the largest first."""

    table: pl.DataFrame
    outputs: tuple[list[Outputs], ...]

    @property
    def bona_fide(self) -> NDArray[np.bool_]:
        return (self.table["label"] == BONA_FIDE).to_numpy()

    @property
    def embeddings(self) -> NDArray[np.float32]:
        return np.array([regions[0].embedding for regions in self.outputs], np.float32)

    def scores(self, head: LinearHead | None = None) -> NDArray[np.float64]:
        return np.array([score_with(head, regions) for regions in self.outputs], np.float64)

    def where(self, keep: NDArray[np.bool_]) -> "Captures":
        outputs = tuple(self.outputs[position] for position in np.flatnonzero(keep))
        return Captures(self.table.filter(keep), outputs)


@dataclass(frozen=True)
class Folds:
    of_row: NDArray[np.int64]
    by_subject: bool

    def held_out(self) -> list[NDArray[np.bool_]]:
        return [self.of_row == fold for fold in np.unique(self.of_row)]


def make_folds(captures: Captures) -> Folds:
    """Whole subjects where there are several, else whole videos, else stretches of captures.

    Each class has rows outside every fold, provided that it has two rows.
    """
    table = captures.table
    for tied in (table, table.drop("subject", strict=False)):
        units = find_units(tied)[0]
        count = min(_MOST_FOLDS, *(len(set(units[rows])) for rows in _classes(captures)))
        # With nothing to tie them, neighbouring frames would land on both sides.
        named = "subject" in tied.columns or "video" in tied.columns
        if count >= 2 and (named or len(set(units)) < table[DIGEST].n_unique()):
            folds = deal(table, units, [1.0] * count, seed=0)
            if all(len(set(folds[rows])) >= 2 for rows in _classes(captures)):
                return Folds(folds, "subject" in tied.columns and not tied["subject"].has_nulls())
    return Folds(_stretches(captures), by_subject=False)


def _classes(captures: Captures) -> list[NDArray[np.bool_]]:
    return [rows for rows in (captures.bona_fide, ~captures.bona_fide) if rows.any()]


def _stretches(captures: Captures) -> NDArray[np.int64]:
    """Each class in the order of its names, which is usually that of the recording."""
    table = captures.table
    order = [pl.col("path").str.len_chars(), pl.col("path")]
    order += [pl.col(FRAME).cast(pl.Int64, strict=False)] if FRAME in table.columns else []
    place = pl.arg_sort_by(order).arg_sort().over("label")
    folds = table.select(place * _MOST_FOLDS // pl.len().over("label"))
    return folds.to_series().to_numpy().astype(np.int64)
