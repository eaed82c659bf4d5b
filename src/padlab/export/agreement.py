"""Whether two forms of a classifier decide alike."""

import math
from dataclasses import dataclass

import polars as pl

from padlab.detector.spec import Threshold
from padlab.detector.thresholds import decided_at, fix_threshold, point_of
from padlab.metrics.curves import error_curve
from padlab.tables.columns import FOLD, is_given
from padlab.tables.labels import ATTACK, BONA_FIDE

MOST_CHANGED, MOST_EER_RISE = 0.005, 0.005


@dataclass(frozen=True)
class Decided:
    """A score table of dev and train rows, decided at the threshold that its dev rows give."""

    scores: pl.DataFrame
    threshold: Threshold

    @property
    def dev(self) -> pl.DataFrame:
        return self.scores.filter(split="dev")

    @property
    def eer(self) -> float:
        """NaN where dev has no attacks."""
        dev = self.dev.drop_nulls("score")
        if dev["label"].n_unique() < 2:
            return math.nan
        return error_curve(
            *(dev.filter(label=c)["score"].to_numpy() for c in (BONA_FIDE, ATTACK))
        ).eer


@dataclass(frozen=True)
class Agreement:
    changed: dict[str, tuple[int, int]]
    """By split: the decisions that changed, and those that fp32 made."""
    eer_before: float
    eer_after: float

    @property
    def keeps_decisions(self) -> bool:
        few = all(changed <= MOST_CHANGED * total for changed, total in self.changed.values())
        return few and not self.eer_after - self.eer_before > MOST_EER_RISE + 1e-12

    def __str__(self) -> str:
        counts = (f"{n:,} of {total:,} {split}" for split, (n, total) in self.changed.items())
        eer = f"dev EER went from {self.eer_before:.2%} to {self.eer_after:.2%}"
        return f"{' and '.join(counts)} decisions changed, and " + (
            "dev has no attacks" if math.isnan(self.eer_before) else eer
        )


def decide(scores: pl.DataFrame, wanted: Threshold, *, per_group: bool) -> Decided:
    """At the operating point of `wanted`, or at its value where that is fixed."""
    threshold = wanted
    if point := point_of(wanted.operating_point):
        source = "{} out-of-group predictions" if is_given(scores, FOLD) else "{} dev captures"
        threshold = fix_threshold(scores.filter(split="dev"), point, source, per_group=per_group)
    return Decided(decided_at(scores, threshold), threshold)


def agreement(fp32: Decided, other: Decided) -> Agreement:
    rows = fp32.scores.with_columns(changed=pl.col("decision") != other.scores["decision"])
    counts = rows.group_by("split").agg(pl.col("changed").sum(), pl.col("score").count())
    changed = {split: (count, total) for split, count, total in counts.sort("split").rows()}
    return Agreement(changed, fp32.eer, other.eer)
