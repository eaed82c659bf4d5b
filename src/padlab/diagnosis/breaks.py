"""A stress test's rates, and the mildest change that makes each of them clearly worse."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from padlab.data.synthetic.conditions import CONDITIONS
from padlab.metrics.rates import Rate
from padlab.tables.columns import CONDITION, LAB_FAILURE, SEVERITY
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.tables.ranges import in_ranges

UNSPOILT = "none"
MEASURES = {
    "Live captures called attacks": (BONA_FIDE, ATTACK),
    "Attacks let in": (ATTACK, BONA_FIDE),
    "Live captures declined": (BONA_FIDE, "no_decision"),
}
"""Each counts the captures of one class that got one decision."""
LEAST_RISE, FEWEST_PEOPLE = 0.1, 3


def stress_rates(scores: pl.DataFrame, changes: int, by: Sequence[str]) -> pl.DataFrame:
    """`scores` has so many rows for each capture in turn, the unspoilt one first.

    `column` and `group` are null for everyone. `people` counts those with a new error.
    """
    capture = pl.int_range(pl.len()) // changes
    rows = scores.with_columns(
        _before=pl.col("decision").gather(capture * changes),
        _person=pl.coalesce("subject", "video", capture.cast(pl.String)),
        _is_lost=(pl.col("code") == LAB_FAILURE).fill_null(False),
    )
    # A pair that lacks either answer through the laboratory's fault says nothing.
    rows = rows.filter(~pl.col("_is_lost") & ~pl.col("_is_lost").gather(capture * changes))
    parts = []
    for column in (None, *by):
        group = pl.lit(in_ranges(rows[column])) if column else pl.lit(None, pl.String)
        grouped = rows.with_columns(_group=group)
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


@dataclass(frozen=True)
class Change:
    """One rate under one condition, for everyone or for one group."""

    column: str | None
    group: str | None
    spoilt: Rate
    unspoilt: Rate

    def __str__(self) -> str:
        counts = f"from {self.unspoilt.errors:,} to {self.spoilt.errors:,} of {self.spoilt.total:,}"
        whom = f"the {self.column.replace('_', ' ')} “{self.group}”" if self.column else "everyone"
        return f"{counts} for {whom}"


@dataclass(frozen=True)
class Break:
    measure: str
    condition: str
    severity: int
    everyone: Change
    worst_group: Change | None

    def __str__(self) -> str:
        cause = CONDITIONS[self.condition].in_words(self.severity)
        worst = f", and {self.worst_group}" if self.worst_group else ""
        return f"The mildest change that breaks it is {cause}: {self.everyone}{worst}."


def breaks_of(rates: pl.DataFrame) -> list[Break]:
    """Among equally mild changes, the one with the largest rise for everyone comes first."""
    rise = (pl.col("errors") - pl.col("unspoilt")) / pl.col("total")
    is_broken = (rise >= LEAST_RISE - 1e-9) & (pl.col("people") >= FEWEST_PEOPLE)
    overall = rise.filter(pl.col("column").is_null()).first()
    rates = rates.with_columns(_overall=overall.over("measure", CONDITION, SEVERITY))
    broken = rates.filter(is_broken).sort(SEVERITY, -pl.col("_overall"), -rise, maintain_order=True)
    found = []
    for measure in MEASURES:
        for first in broken.filter(measure=measure).head(1).to_dicts():
            same = {name: first[name] for name in ("measure", CONDITION, SEVERITY)}
            everyone = _changes(rates.filter(pl.col("column").is_null(), **same))[0]
            groups = _changes(broken.filter(pl.col("column").is_not_null(), **same))
            change = first[CONDITION], first[SEVERITY]
            found.append(Break(measure, *change, everyone, next(iter(groups), None)))
    return found


def _changes(rates: pl.DataFrame) -> list[Change]:
    rows = rates["column", "group", "errors", "unspoilt", "total"].rows()
    return [
        Change(c, g, Rate(now, total), Rate(before, total)) for c, g, now, before, total in rows
    ]


def break_lines(rates: pl.DataFrame, breaks: Sequence[Break]) -> list[tuple[str, str]]:
    """A lead and a sentence for each measure."""
    found = {own.measure: str(own) for own in breaks}
    usual = {True: "No change that was tried breaks it.", False: "There are no such captures."}
    return [(f"{m}:", found.get(m, usual[m in rates["measure"]])) for m in MEASURES]
