"""Choosing a detector's threshold from scores, and applying it to scores."""

import polars as pl

from padlab.data.splitting.folds import site_column
from padlab.metrics.thresholds import OperatingPoint
from padlab.metrics.weighted_thresholds import Weighted, weighted_threshold
from padlab.runtime.spec import FIXED, Threshold
from padlab.runtime.versions import INSTALLED_VERSION
from padlab.tables.columns import FOLD, PROCESSED_AS, is_given
from padlab.tables.labels import ATTACK, BONA_FIDE

_WEIGHT = "_threshold_weight"
_FULL_SITE = 20
"""A site with fewer captures of a class than this gets less weight.

Otherwise a single capture could count as much as a whole site.
"""


def point_of(name: str) -> OperatingPoint | None:
    """Parse an operating point.

    Return None for a fixed threshold, which is not chosen on scores.
    """
    return None if name == FIXED else OperatingPoint.parse(name)


def threshold_from_scores(
    scores: pl.DataFrame, point: OperatingPoint, chosen_on: str, *, per_group: bool = False
) -> Threshold:
    """Choose the threshold that reaches an operating point on these scores.

    `chosen_on` describes the scores, with {} in place of their number.
    """

    def of(rows: pl.DataFrame) -> float:
        def weighted(own: pl.DataFrame) -> Weighted:
            return Weighted.of(own["score"].to_numpy(), own[_WEIGHT].to_numpy())

        rows = rows.with_columns(_site_weights(rows).alias(_WEIGHT))
        typed = rows.filter(label=ATTACK).partition_by("attack_type", as_dict=True)
        attacks = {kind: weighted(own) for (kind,), own in typed.items()}
        return weighted_threshold(weighted(rows.filter(label=BONA_FIDE)), attacks, point)

    scores = scores.drop_nulls("score").with_columns(pl.col("attack_type").fill_null(ATTACK))
    groups = scores.sort(PROCESSED_AS).partition_by(PROCESSED_AS, as_dict=True) if per_group else {}
    return Threshold(
        value=of(scores),
        operating_point=str(point),
        chosen_on=chosen_on.format(f"{scores.height:,}"),
        runtime=INSTALLED_VERSION,
        by_group={g: of(own) for (g,), own in groups.items() if own["label"].n_unique() == 2},
        attack_scores=attack_quantiles(scores),
    )


def _site_weights(rows: pl.DataFrame) -> pl.Expr:
    """Return weights that make each site count equally within a class, in cross-validation.

    A dev set that was drawn or given is not weighted, as the published protocols require.
    """
    column = site_column(rows) if is_given(rows, FOLD) else None
    if column is None:
        return pl.repeat(1.0, pl.len())
    return 1 / pl.len().over("label", column).clip(_FULL_SITE)


def attack_quantiles(scores: pl.DataFrame, most: int = 50) -> dict[str, tuple[float, ...]]:
    """Return evenly spaced quantiles of each attack type's scores, for a threshold to store."""
    count = pl.min_horizontal(pl.len(), most)
    places = (2 * pl.int_range(count) + 1) * pl.len() // (2 * count)
    attacks = scores.drop_nulls("score").filter(label=ATTACK)
    typed = attacks.group_by(pl.col("attack_type").fill_null(ATTACK))
    rows = typed.agg(pl.col("score").sort().gather(places)).rows()
    return {kind: tuple(own) for kind, own in sorted(rows)}


def row_threshold(threshold: Threshold) -> pl.Expr:
    """Return an expression for each row's threshold, which may depend on the row's group."""
    if not threshold.by_group:
        return pl.lit(threshold.value)
    return pl.col(PROCESSED_AS).replace_strict(threshold.by_group, default=threshold.value)


def log_odds(probability: pl.Expr) -> pl.Expr:
    inside = probability.clip(1e-300, 1 - 1e-16)
    return inside.log() - (1 - inside).log()


def decided_at(scores: pl.DataFrame, threshold: Threshold) -> pl.DataFrame:
    accepted = pl.col("score") >= row_threshold(threshold)
    decision = pl.when(accepted).then(pl.lit(BONA_FIDE)).when(~accepted).then(pl.lit(ATTACK))
    return scores.with_columns(decision=decision.otherwise("decision"))
