"""One cell's figures as papers print them, counted so that a non-response can improve none."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from padlab.auditing.rows import Rows, per_video
from padlab.auditing.score_tables import ScoreTableOptions
from padlab.auditing.selection import select_rows
from padlab.auditing.summary import CurveFigures
from padlab.metrics.intervals import Estimate
from padlab.runtime.spec import DetectorSpec
from padlab.scoring.thresholds import audit_as_deployed
from padlab.tables.header import column_name
from padlab.tables.labels import ATTACK
from padlab.tables.names import value_key

FPR = 0.01


@dataclass(frozen=True)
class Figures:
    """Shares, of videos where there are any. None where a class that one needs is absent."""

    hter: float | None
    """At the detector's own threshold, as are the next four."""
    apcer: float | None
    apcer_worst_type: float | None
    bpcer: float | None
    acer: float | None
    hter_at_test_eer: float | None
    auc: float | None
    tpr_at_fpr: float | None
    no_decision: float
    """Of captures, of both classes."""


def held_out_rows(scores: pl.DataFrame, conditions: Sequence[str]) -> pl.DataFrame:
    """Without the rows of values that were trained on, which a test set may hold too.

    A class that the value lacks comes from rows with no value, as bona fide have no attack type.
    """
    if not conditions:
        return scores
    matches, blanks = [], []
    for typed_column, _, value in (condition.partition("=") for condition in conditions):
        cells = scores[column_name(typed_column)]
        spellings = [v for v in cells.drop_nulls().unique() if value_key(v) == value_key(value)]
        matches.append(cells.is_in(spellings).fill_null(False))
        blanks.append(cells.is_null())
    own = pl.any_horizontal(matches)
    lacking = ~pl.col("label").is_in(scores.filter(own)["label"].unique().to_list())
    return scores.filter(own | (pl.all_horizontal(blanks) & lacking))


def figures_of(spec: DetectorSpec, scores: pl.DataFrame) -> Figures:
    """A capture with no decision gets the worst score for its class, so it is always an error."""
    score = pl.col("score").cast(pl.Float64).fill_nan(None)
    worst = (pl.col("label") == ATTACK).cast(pl.Float64)
    charged = scores.with_columns(score.fill_null(worst)).drop("decision", strict=False)
    deployed = audit_as_deployed(spec, charged)
    fixed = deployed.videos.overall if deployed.videos else deployed.overall
    curve = _curve_of_mean_scores(charged)
    missed = curve.bpcer_at_pooled_apcer[FPR].rate.rate if curve else None
    return Figures(
        hter=_value(fixed.acer_pooled),
        apcer=fixed.apcer_pooled.rate,
        apcer_worst_type=fixed.apcer_max.rate,
        bpcer=fixed.bpcer.rate,
        acer=_value(fixed.acer),
        hter_at_test_eer=curve.eer.value if curve else None,
        auc=curve.auc.value if curve else None,
        tpr_at_fpr=None if missed is None else 1 - missed,
        no_decision=scores.select(score.is_null().mean()).item(),
    )


def _curve_of_mean_scores(scores: pl.DataFrame) -> CurveFigures | None:
    """Papers average a video's frames, where a detector takes their median."""
    tested = select_rows(scores, None, ScoreTableOptions(is_padlabs=True), 1.0, on_dev=False).test
    rows = Rows.of(per_video(tested, {}, "mean") or tested, {})
    shown = rows.presentations(threshold=0.5)  # no figure of a curve depends on it
    return CurveFigures.of(shown) if shown.has_both_classes else None


def _value(estimate: Estimate | None) -> float | None:
    return estimate.value if estimate else None
