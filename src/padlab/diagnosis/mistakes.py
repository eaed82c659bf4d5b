"""The misjudged and undecided rows of a score table, and which of them a page shows."""

from collections.abc import Sequence

import polars as pl

from padlab.scoring.thresholds import log_odds
from padlab.tables.labels import ATTACK, BONA_FIDE

KIND, POSITION = "_kind", "_position"
ACCEPTED, REJECTED, UNDECIDED = MISTAKES = ("Attacks accepted", "Bona fide rejected", "No decision")
UNLABELLED = "Unlabelled, nearest the threshold first"
KINDS = (*MISTAKES, UNLABELLED)


def with_kinds(scores: pl.DataFrame) -> pl.DataFrame:
    """Add each row's position and its kind of mistake, which is null if the decision is right."""
    decision, label = pl.col("decision"), pl.col("label")
    kind = (
        pl.when(decision == "no_decision")
        .then(pl.lit(UNDECIDED))
        .when(label.is_null())
        .then(pl.lit(UNLABELLED))
        .when(decision == BONA_FIDE, label == ATTACK)
        .then(pl.lit(ACCEPTED))
        .when(decision == ATTACK, label == BONA_FIDE)
        .then(pl.lit(REJECTED))
    )
    return scores.with_columns(kind.cast(pl.Enum(KINDS)).alias(KIND)).with_row_index(POSITION)


def worst_first(
    scores: pl.DataFrame, threshold: pl.Expr, by: Sequence[str], limit: int
) -> pl.DataFrame:
    """Choose at most `limit` rows to show, with the worst mistakes first.

    The kinds of mistake and the groups take turns, so that none crowds the others out.
    """
    margin = (log_odds(pl.col("score")) - log_odds(threshold)).abs()
    margin = pl.when(pl.col(KIND) == UNLABELLED).then(-margin).otherwise(margin)
    # Of the captures with no decision, live ones come first, since a real person was turned away.
    is_live = pl.col("label") == BONA_FIDE
    ordered = scores.drop_nulls(KIND).sort(
        margin.fill_null(0), is_live.fill_null(False), descending=True, maintain_order=True
    )
    ordered = ordered.with_row_index("_rank")
    # Unlabelled captures do not take turns by group: the score alone says which to label next.
    groups = [pl.when(pl.col(KIND) != UNLABELLED).then(name).alias(f"_{name}") for name in by]
    for peers in ([pl.col(KIND), pl.col("code"), *groups], [pl.col(KIND)]):
        ordered = ordered.sort(pl.int_range(pl.len()).over(peers), maintain_order=True)
    return ordered.head(limit).sort(KIND, "_rank")
