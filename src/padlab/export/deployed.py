"""Finishing a detector: choosing its precision, then fixing its threshold on its own dev scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from padlab.data.splitting.folds import dev_rows
from padlab.data.splitting.splits import fitted_rows
from padlab.export import Precision
from padlab.export.precision import ChosenForm, choose_form, sample_rows
from padlab.graphs.heads import LinearHead
from padlab.graphs.quantisation.int8 import OBSERVED_CAPTURES
from padlab.metrics.rates import Scores
from padlab.ready.names import DEFAULT_DETECTOR
from padlab.runtime.judge import Judge
from padlab.runtime.spec import StoredDetector
from padlab.scoring.rows import graph_inputs, score_rows
from padlab.scoring.thresholds import (
    attack_quantiles,
    decided_at,
    log_odds,
    point_of,
    threshold_from_scores,
)
from padlab.support.progress import log
from padlab.tables.columns import FOLD, is_given
from padlab.tables.labels import is_bona_fide

_COMPARED_OF_A_CLASS = 200


@dataclass(frozen=True)
class Exported:
    detector: StoredDetector
    dev_scores: pl.DataFrame
    notes: tuple[str, ...]


def export(
    stored: StoredDetector,
    form: ChosenForm | Precision,
    table: pl.DataFrame,
    fold_heads: Sequence[LinearHead],
    *,
    per_group: bool,
) -> Exported:
    """Choose the precision, score the dev rows and fix the threshold. No test row is read.

    `stored` must hold the fp32 graph, unless `form` is a graph that is already chosen. A detector
    that was adapted from padlab-face keeps its threshold, which its run chooses under a guard.
    """
    form = _choose(stored, form, fitted_rows(table)) if isinstance(form, str) else form
    log.info("\n".join(form.notes))
    stored = replace(stored, classifier=form.graph)
    judge = Judge(stored, classifier=form.classifier).for_choosing_threshold()
    dev = dev_rows(table).with_columns(split=pl.lit("dev"))
    scores = score_rows(judge, dev, "Scoring dev", fold_heads=fold_heads)
    threshold = stored.spec.threshold.model_copy(update={"attack_scores": attack_quantiles(scores)})
    point = point_of(threshold.operating_point)
    if point and stored.spec.model != DEFAULT_DETECTOR:
        threshold = threshold_from_scores(scores, point, describe_dev(dev), per_group=per_group)
    spec = stored.spec.model_copy(update={"threshold": threshold, "precision": form.precision})
    return Exported(replace(stored, spec=spec), decided_at(scores, threshold), form.notes)


def describe_dev(dev: pl.DataFrame) -> str:
    """Return a threshold's `chosen_on` text, with {} in place of the number of scores."""
    return "{} cross-validated scores" if is_given(dev, FOLD) else "{} dev captures"


def _choose(stored: StoredDetector, precision: Precision, fitted: pl.DataFrame) -> ChosenForm:
    """Choose the precision by comparing scores on dev, and on train too if dev is small."""
    dev_first = sample_rows(fitted, fitted.height).sort("split", maintain_order=True)
    sample = dev_first.filter(pl.int_range(pl.len()).over("label") < _COMPARED_OF_A_CLASS)

    def log_odds_of(graph: bytes) -> Scores:
        judge = Judge(replace(stored, classifier=graph)).for_choosing_threshold()
        return score_rows(judge, sample).select(log_odds(pl.col("score"))).to_series().to_numpy()

    return choose_form(
        stored.classifier,
        precision,
        lambda: graph_inputs(Judge(stored), sample_rows(fitted, OBSERVED_CAPTURES)),
        log_odds_of,
        is_bona_fide(sample),
    )
