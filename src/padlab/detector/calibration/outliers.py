"""Keeping any one capture from deciding a threshold."""

from dataclasses import dataclass

import polars as pl

from padlab.auditing.columns import recordings
from padlab.detector.spec import Threshold
from padlab.detector.thresholds import fix_threshold
from padlab.metrics.thresholds import OperatingPoint
from padlab.tables.columns import DIGEST
from padlab.tables.labels import ATTACK, BONA_FIDE

_MOST_INFLUENCE = 1 / 3
"""The share of the way to 0, or for an attack to 1, that one capture may move the threshold."""
_CANDIDATES = 8
"""Of each class. Only its worst captures can move a threshold far."""


@dataclass(frozen=True)
class Outlier:
    rows: pl.DataFrame
    """One photo, or the sampled frames of one video."""
    threshold_with: float
    threshold_without: float

    def __str__(self) -> str:
        first = self.rows.row(0, named=True)
        return (
            f"{first['video'] or first['path']} alone would move the threshold from "
            f"{self.threshold_without:.4g} to {self.threshold_with:.4g}"
        )


def robust_threshold(
    scores: pl.DataFrame, point: OperatingPoint, chosen_on: str
) -> tuple[Threshold, list[Outlier]]:
    """Set aside the most influential capture of each class, where it moves the threshold far."""
    outliers = []
    for label in (BONA_FIDE, ATTACK):
        if found := _most_influential(scores, point, label):
            outlier, scores = found
            outliers.append(outlier)
    return fix_threshold(scores, point, chosen_on), outliers


def _most_influential(
    scores: pl.DataFrame, point: OperatingPoint, label: str
) -> tuple[Outlier, pl.DataFrame] | None:
    """The outlier, and the scores without it."""
    captures = scores.select(
        "label", "score", name=pl.coalesce(recordings(scores).cast(pl.String), DIGEST)
    )
    worst_first = captures.filter(label=label).sort("score", descending=label == ATTACK)
    names = worst_first["name"].unique(maintain_order=True)
    if names.len() < 2:
        return None
    moved, extreme = fix_threshold(scores, point, "").value, float(label == ATTACK)
    found, farthest = None, abs(moved - extreme) / (1 - _MOST_INFLUENCE)
    for name in names.head(_CANDIDATES):
        is_own = (captures["name"] == name) & (captures["label"] == label)
        others = scores.filter(~is_own)
        without = fix_threshold(others, point, "").value
        if abs(without - extreme) > farthest:
            found = Outlier(scores.filter(is_own), moved, without), others
            farthest = abs(without - extreme)
    return found
