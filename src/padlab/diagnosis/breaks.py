"""A stress test's rates, and the changes that make them clearly worse."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from padlab.data.synthetic.conditions import CONDITIONS
from padlab.metrics.rates import Rate
from padlab.report.wording import group_in_words, joined
from padlab.scoring.function import NO_DECISION, TIMEOUT
from padlab.tables.columns import CONDITION, LAB_FAILURE, SEVERITY
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.tables.ranges import in_ranges

UNSPOILT = "none"
CALLED_ATTACKS, LET_IN = "Live captures called attacks", "Attacks let in"
DECLINED = "Live captures declined"
MEASURES = {
    CALLED_ATTACKS: (BONA_FIDE, ATTACK),
    LET_IN: (ATTACK, BONA_FIDE),
    DECLINED: (BONA_FIDE, NO_DECISION),
}
"""Each measure counts the captures with one label that got one decision."""
LEAST_RISE, FEWEST_PEOPLE = 0.1, 3

_RISE = (pl.col("errors") - pl.col("unspoilt")) / pl.col("total")
IS_RISE = _RISE.ge(LEAST_RISE - 1e-9)
IS_BREAK = IS_RISE & (pl.col("people") >= FEWEST_PEOPLE)
IS_LOST = pl.col("code").is_in([LAB_FAILURE, TIMEOUT]).fill_null(False)
"""Selects the pictures on which a user's function raised an exception or ran out of time."""
_WHOSE = ("measure", "column", "group")


def stress_rates(scores: pl.DataFrame, changes: int, by: Sequence[str]) -> pl.DataFrame:
    """Count each measure's errors for each group, condition and severity.

    `scores` has `changes` consecutive rows for each capture, with the unspoilt one first. In the
    result, `column` and `group` are null in the rows for everyone, and `people` counts those who
    have an error that they did not have when unspoilt.
    """
    capture = pl.int_range(pl.len()) // changes
    rows = scores.with_columns(
        _before=pl.col("decision").gather(capture * changes),
        _person=pl.coalesce("subject", "video", capture.cast(pl.String)),
    )
    # If the user's function failed on either picture, the two cannot be compared.
    is_kept = ~IS_LOST & ~IS_LOST.gather(capture * changes)
    parts = []
    for column in (None, *by):
        group = pl.lit(in_ranges(rows[column])) if column else pl.lit(None, pl.String)
        grouped = rows.with_columns(_group=group).filter(is_kept)
        grouped = grouped.drop_nulls("_group") if column else grouped
        for measure, (label, decision) in MEASURES.items():
            now, before = (pl.col(name) == decision for name in ("decision", "_before"))
            counts = grouped.filter(label=label).group_by(
                pl.col("_group").alias("group"), CONDITION, SEVERITY, maintain_order=True
            )
            parts.append(
                counts.agg(
                    errors=now.sum(),
                    unspoilt=before.sum(),
                    total=pl.len(),
                    people=pl.col("_person").filter(now & ~before).n_unique(),
                ).select(
                    pl.lit(measure).alias("measure"),
                    pl.lit(column, pl.String).alias("column"),
                    pl.all(),
                )
            )
    return pl.concat(parts).cast({pl.UInt32: pl.Int64})


def failing_unspoilt(rates: pl.DataFrame) -> pl.DataFrame:
    """Return the label, column and group wherever most unspoilt captures are already errors."""
    label = pl.col("measure").replace({measure: own for measure, (own, _) in MEASURES.items()})
    groups = rates.filter(condition=UNSPOILT).group_by(
        label.alias("label"), "column", "group", maintain_order=True
    )
    counts = groups.agg(pl.sum("errors"), pl.first("total"))
    return counts.filter(2 * pl.col("errors") > pl.col("total"))


def whom(column: str | None, group: str | None) -> str:
    return "overall" if column is None or group is None else group_in_words(column, group)


@dataclass(frozen=True)
class RateChange:
    """A rate before and after one condition was applied, for everyone or for one group."""

    column: str | None
    group: str | None
    spoilt: Rate
    unspoilt: Rate

    def __str__(self) -> str:
        counts = f"{self.unspoilt.errors:,} to {self.spoilt.errors:,} of {self.spoilt.total:,}"
        return f"from {counts} {whom(self.column, self.group)}"


@dataclass(frozen=True)
class Break:
    """A change that makes one measure clearly worse."""

    measure: str
    condition: str
    severity: int
    rises: Sequence[RateChange]
    """The rates for which this is the mildest such change: everyone's, some groups', or both."""

    @property
    def cause(self) -> str:
        return CONDITIONS[self.condition].in_words(self.severity)

    @property
    def effect(self) -> str:
        return joined([str(rise) for rise in self.rises], len(self.rises))

    def __str__(self) -> str:
        return f"With {self.cause}, {self.measure.lower()} rise {self.effect}."


def breaks_of(rates: pl.DataFrame) -> list[Break]:
    """Find the mildest change that breaks each measure, for everyone and for each group."""
    return _mildest(rates, IS_BREAK)


def possible_breaks(rates: pl.DataFrame) -> list[Break]:
    """Find the rises that come from too few people, in the rates that no change breaks."""
    return _mildest(rates, IS_RISE & ~IS_BREAK.any().over(_WHOSE))


def _mildest(rates: pl.DataFrame, is_chosen: pl.Expr) -> list[Break]:
    """Of equally mild changes, the one with the largest rise for everyone is chosen."""
    change, is_group = ("measure", CONDITION, SEVERITY), pl.col("column").is_not_null()
    rates = rates.with_columns(_overall=_RISE.filter(~is_group).first().over(change))
    order = (
        pl.col("measure").cast(pl.Enum(list(MEASURES))),
        SEVERITY,
        -pl.col("_overall"),
        is_group,
    )
    ordered = rates.filter(is_chosen).sort(*order, -_RISE, maintain_order=True)
    mildest = ordered.unique(_WHOSE, keep="first", maintain_order=True)
    return [
        Break(measure, condition, severity, _rate_changes(own))
        for (measure, condition, severity), own in mildest.group_by(change, maintain_order=True)
    ]


def _rate_changes(rates: pl.DataFrame) -> list[RateChange]:
    rows = rates["column", "group", "errors", "unspoilt", "total"].rows()
    return [
        RateChange(c, g, Rate(now, total), Rate(before, total)) for c, g, now, before, total in rows
    ]
