"""Computes one cell's metrics as papers print them, with each non-response as an error."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from padlab.auditing.deployed import audit_as_deployed, own_table
from padlab.auditing.rows import Rows, per_video
from padlab.auditing.selection import select_rows
from padlab.auditing.summary import CurveFigures
from padlab.data.datasets.layout import EVERY_ROW
from padlab.metrics.intervals import Estimate
from padlab.runtime.spec import DetectorSpec
from padlab.tables.header import column_name
from padlab.tables.labels import ATTACK
from padlab.tables.names import value_key

FPR = 0.01


@dataclass(frozen=True)
class Figures:
    """One cell's metrics, as shares from 0 to 1. They count videos if the data has any.

    A metric is None if the test set lacks a class that it needs.
    """

    hter: float | None
    """The HTER at the detector's own threshold, where the next four are taken too."""
    apcer: float | None
    apcer_worst_type: float | None
    bpcer: float | None
    acer: float | None
    hter_at_test_eer: float | None
    auc: float | None
    tpr_at_fpr: float | None
    no_decision: float
    """The share of captures, of both classes together, that got no decision."""


def held_out_rows(scores: pl.DataFrame, conditions: Sequence[str]) -> pl.Expr:
    """Return a filter for the test rows of the held-out values, without those of other values.

    If the held-out rows lack a class, it is taken from the rows that have no value. For example,
    bona fide rows have no attack type, and a held-out attack type is measured against them.
    """
    if not conditions:
        return EVERY_ROW
    matches, blanks = [], []
    for typed_column, _, value in (condition.partition("=") for condition in conditions):
        cells = scores[column_name(typed_column)]
        spellings = [v for v in cells.drop_nulls().unique() if value_key(v) == value_key(value)]
        matches.append(cells.is_in(spellings).fill_null(False))
        blanks.append(cells.is_null())
    own = pl.any_horizontal(matches)
    lacking = ~pl.col("label").is_in(scores.filter(own)["label"].unique().to_list())
    return own | (pl.all_horizontal(blanks) & lacking)


def figures_of(spec: DetectorSpec, scores: pl.DataFrame) -> Figures:
    """Return the metrics of a score table.

    A capture with no decision gets the worst score for its class, so it is always an error.
    """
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
    """Return the threshold-free metrics, with each video scored by the mean of its frames.

    Papers use the mean, whereas a detector takes the median.
    """
    tested = select_rows([own_table(scores)]).test
    rows = Rows.of(per_video(tested, {}, "mean") or tested, {})
    shown = rows.presentations(threshold=0.5)  # Any threshold gives the same curve.
    return CurveFigures.of(shown) if shown.has_both_classes else None


def _value(estimate: Estimate | None) -> float | None:
    return estimate.value if estimate else None
