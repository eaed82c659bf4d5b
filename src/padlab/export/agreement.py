"""Fixing a threshold on dev scores, and whether two forms of a classifier decide alike."""

from dataclasses import dataclass

import polars as pl

from padlab.detector.scoring import PROCESSED_AS
from padlab.detector.spec import Threshold
from padlab.metrics.curves import error_curve
from padlab.metrics.rates import Scores
from padlab.metrics.thresholds import OperatingPoint, choose_threshold
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.training.job import FOLD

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
        dev = self.dev.drop_nulls("score")
        return error_curve(_bona_fide(dev), dev.filter(label=ATTACK)["score"].to_numpy()).eer


@dataclass(frozen=True)
class Agreement:
    changed: dict[str, tuple[int, int]]
    """By split: the decisions that changed, and those that fp32 made."""
    eer_before: float
    eer_after: float

    @property
    def keeps_decisions(self) -> bool:
        few = all(changed <= MOST_CHANGED * total for changed, total in self.changed.values())
        return few and self.eer_after - self.eer_before <= MOST_EER_RISE + 1e-12

    def __str__(self) -> str:
        counts = (f"{n:,} of {total:,} {split}" for split, (n, total) in self.changed.items())
        return (
            f"{' and '.join(counts)} decisions changed, and dev EER went from "
            f"{self.eer_before:.2%} to {self.eer_after:.2%}"
        )


def decide(scores: pl.DataFrame, point: OperatingPoint, *, per_group: bool) -> Decided:
    threshold = _fix_threshold(scores.filter(split="dev").drop_nulls("score"), point, per_group)
    accepted = pl.col("score") >= own_threshold(threshold)
    decision = pl.when(accepted).then(pl.lit(BONA_FIDE)).otherwise(pl.lit(ATTACK))
    decision = pl.when(pl.col("score").is_null()).then("decision").otherwise(decision)
    return Decided(scores.with_columns(decision=decision), threshold)


def own_threshold(threshold: Threshold) -> pl.Expr:
    if not threshold.by_group:
        return pl.lit(threshold.value)
    return pl.col(PROCESSED_AS).replace_strict(threshold.by_group, default=threshold.value)


def agreement(fp32: Decided, other: Decided) -> Agreement:
    rows = fp32.scores.with_columns(changed=pl.col("decision") != other.scores["decision"])
    counts = rows.group_by("split").agg(pl.col("changed").sum(), pl.col("score").count())
    changed = {split: (count, total) for split, count, total in counts.sort("split").rows()}
    return Agreement(changed, fp32.eer, other.eer)


def _fix_threshold(dev: pl.DataFrame, point: OperatingPoint, per_group: bool) -> Threshold:
    by_group = {}
    for group in dev[PROCESSED_AS].unique().sort() if per_group else ():
        own = dev.filter(pl.col(PROCESSED_AS) == group)  # the rows that it will decide
        if _attacks(own) and _bona_fide(own).size:
            by_group[group] = choose_threshold(_bona_fide(own), _attacks(own), point)
    source = "out-of-group predictions" if FOLD in dev.columns else "dev captures"
    return Threshold(
        value=choose_threshold(_bona_fide(dev), _attacks(dev), point),
        operating_point=str(point),
        chosen_on=f"{dev.height:,} {source}",
        by_group=by_group,
    )


def _bona_fide(scores: pl.DataFrame) -> Scores:
    return scores.filter(label=BONA_FIDE)["score"].to_numpy()


def _attacks(scores: pl.DataFrame) -> dict[str, Scores]:
    by_type = scores.filter(label=ATTACK).partition_by("attack_type", as_dict=True)
    return {str(kind or ATTACK): rows["score"].to_numpy() for (kind,), rows in by_type.items()}
