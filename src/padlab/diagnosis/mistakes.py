"""The misjudged and undecided rows of a score table, and which of them a page shows."""

from collections.abc import Sequence

import polars as pl

from padlab.scoring.thresholds import log_odds
from padlab.tables.labels import ATTACK, BONA_FIDE

KIND, POSITION = "_kind", "_position"
ACCEPTED, REJECTED, UNDECIDED = KINDS = ("Attacks accepted", "Bona fide rejected", "No decision")


def with_kinds(scores: pl.DataFrame) -> pl.DataFrame:
    """A row's kind of mistake is null where its decision is right."""
    decision, label = pl.col("decision"), pl.col("label")
    kind = (
        pl.when(decision == "no_decision")
        .then(pl.lit(UNDECIDED))
        .when(decision == BONA_FIDE, label == ATTACK)
        .then(pl.lit(ACCEPTED))
        .when(decision == ATTACK, label == BONA_FIDE)
        .then(pl.lit(REJECTED))
    )
    return scores.with_columns(kind.cast(pl.Enum(KINDS)).alias(KIND)).with_row_index(POSITION)


def worst_first(
    scores: pl.DataFrame, threshold: pl.Expr, by: Sequence[str], limit: int
) -> pl.DataFrame:
    """At most `limit` rows. Kinds and groups take turns, so that none crowds the others out."""
    margin = (log_odds(pl.col("score")) - log_odds(threshold)).abs()
    is_live = pl.col("label") == BONA_FIDE  # turning a live person away is the worse non-decision
    ordered = scores.drop_nulls(KIND).sort(
        margin.fill_null(0), is_live, descending=True, maintain_order=True
    )
    ordered = ordered.with_row_index("_rank")
    for peers in ([KIND, "code", *by], [KIND]):
        ordered = ordered.sort(pl.int_range(pl.len()).over(peers), maintain_order=True)
    return ordered.head(limit).sort(KIND, "_rank")
