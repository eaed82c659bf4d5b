"""A stress test's rates, and the mildest change that makes each of them clearly worse."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from padlab.data.synthetic.conditions import CONDITIONS
from padlab.metrics.rates import Rate
from padlab.report.wording import group_in_words
from padlab.tables.columns import CONDITION, LAB_FAILURE, SEVERITY
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.tables.ranges import in_ranges

UNSPOILT = "none"
MEASURES = {
    "Live captures called attacks": (BONA_FIDE, ATTACK),
    "Attacks let in": (ATTACK, BONA_FIDE),
    "Live captures declined": (BONA_FIDE, "no_decision"),
}
"""Each measure counts the captures with one label that got one decision."""
LEAST_RISE, FEWEST_PEOPLE = 0.1, 3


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
        _is_lost=(pl.col("code") == LAB_FAILURE).fill_null(False),
    )
    # If the user's function raised an exception on either picture, the two cannot be compared.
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
class RateChange:
    """A rate before and after one condition was applied, for everyone or for one group."""

    column: str | None
    group: str | None
    spoilt: Rate
    unspoilt: Rate

    def __str__(self) -> str:
        counts = f"from {self.unspoilt.errors:,} to {self.spoilt.errors:,} of {self.spoilt.total:,}"
        if self.column is None or self.group is None:
            return f"{counts} overall"
        return f"{counts} {group_in_words(self.column, self.group)}"


@dataclass(frozen=True)
class Break:
    """The mildest change that makes one measure clearly worse."""

    measure: str
    condition: str
    severity: int
    everyone: RateChange
    worst_group: RateChange | None

    def __str__(self) -> str:
        cause = CONDITIONS[self.condition].in_words(self.severity)
        worst = f", and {self.worst_group}" if self.worst_group else ""
        return (
            f"The mildest change that breaks it is {cause}. The count goes {self.everyone}{worst}."
        )


def breaks_of(rates: pl.DataFrame) -> list[Break]:
    """Find, for each measure, the mildest change that makes it clearly worse.

    Among equally mild changes, the one with the largest rise for everyone is chosen.
    """
    rise = (pl.col("errors") - pl.col("unspoilt")) / pl.col("total")
    is_broken = (rise >= LEAST_RISE - 1e-9) & (pl.col("people") >= FEWEST_PEOPLE)
    overall = rise.filter(pl.col("column").is_null()).first()
    rates = rates.with_columns(_overall=overall.over("measure", CONDITION, SEVERITY))
    broken = rates.filter(is_broken).sort(SEVERITY, -pl.col("_overall"), -rise, maintain_order=True)
    found = []
    for measure in MEASURES:
        for first in broken.filter(measure=measure).head(1).to_dicts():
            same = {name: first[name] for name in ("measure", CONDITION, SEVERITY)}
            everyone = _rate_changes(rates.filter(pl.col("column").is_null(), **same))[0]
            groups = _rate_changes(broken.filter(pl.col("column").is_not_null(), **same))
            change = first[CONDITION], first[SEVERITY]
            found.append(Break(measure, *change, everyone, next(iter(groups), None)))
    return found


def _rate_changes(rates: pl.DataFrame) -> list[RateChange]:
    rows = rates["column", "group", "errors", "unspoilt", "total"].rows()
    return [
        RateChange(c, g, Rate(now, total), Rate(before, total)) for c, g, now, before, total in rows
    ]


def break_lines(rates: pl.DataFrame, breaks: Sequence[Break]) -> list[tuple[str, str]]:
    """Return a line for each measure, as its name and a sentence on what breaks it."""
    found = {own.measure: str(own) for own in breaks}
    lines = []
    for measure in MEASURES:
        if measure in rates["measure"]:
            text = found.get(measure, "No change that was tried breaks it.")
        else:
            text = "This was not measured, since there are no such captures."
        lines.append((f"{measure}:", text))
    return lines
