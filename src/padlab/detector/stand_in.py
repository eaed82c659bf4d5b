"""Scoring with a faster twin of a detector's classifier, and proving on a sample that it is one."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from padlab.detector.classifier import Classifies
from padlab.detector.detector import Detector
from padlab.detector.heads import LinearHead
from padlab.detector.scoring import score_rows
from padlab.detector.thresholds import log_odds, nearest_first

_NEAREST, _RANDOM = 100, 100
_TOLERANCE = 1e-3
"""Of the log odds, or of 1 where they are smaller."""
_SURE = 25
"""Beyond these log odds, a score is too close to 1 to give them back."""


@dataclass
class StandIn:
    """`classifier` computes what the fp32 graph does, in batches on a GPU."""

    classifier: Classifies
    compared: int = 0
    matches: bool = True

    def score(
        self,
        detector: Detector,
        rows: pl.DataFrame,
        description: str,
        *,
        fold_heads: Sequence[LinearHead] = (),
        cut_to: float | None = None,
    ) -> pl.DataFrame:
        """As `score_rows`. After one mismatch, the detector itself scores all."""

        def scored(by: Detector, own: pl.DataFrame, step: str = description) -> pl.DataFrame:
            return score_rows(by, own, step, fold_heads=fold_heads, cut_to=cut_to)

        if not self.matches or detector.spec.precision != "fp32":
            return scored(detector, rows)
        twin = copy.copy(detector)
        twin.classifier = self.classifier
        scores = scored(twin, rows)
        nearest, rest = np.split(nearest_first(scores, detector.spec.threshold), [_NEAREST])
        sample = np.concatenate([nearest, np.random.default_rng(0).permutation(rest)[:_RANDOM]])
        self.matches = _same(scores[sample], scored(detector, rows[sample], "Checking a sample"))
        self.compared += len(sample)
        return scores if self.matches else scored(detector, rows)

    @property
    def notes(self) -> list[str]:
        if not self.matches:
            return ["The GPU's scores differed from the exported graph's, so the graph gave them."]
        matched = (
            f"Scores in fp32 were computed in batches on the GPU. The exported graph gave "
            f"{self.compared:,} of them again, with the same decisions and log odds within "
            f"{_TOLERANCE:g}."
        )
        return [matched] * bool(self.compared)


def _same(ours: pl.DataFrame, exported: pl.DataFrame) -> bool:
    odds = log_odds(pl.col("score")).clip(-_SURE, _SURE)
    own, right = (table.select(odds).to_numpy() for table in (ours, exported))
    close = np.allclose(own, right, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True)
    return close and ours["decision"].equals(exported["decision"])
