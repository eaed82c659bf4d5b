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
        counts = (
            f"from {self.unspoilt.errors:,} to {self.spoilt.errors:,} of the {self.spoilt.total:,}"
        )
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

    @property
    def cause(self) -> str:
        return CONDITIONS[self.condition].in_words(self.severity)

    @property
    def effect(self) -> str:
        worst = f", and {self.worst_group}" if self.worst_group else ""
        return f"The count goes {self.everyone}{worst}."

    def __str__(self) -> str:
        return f"The mildest change that breaks it is {self.cause}. {self.effect}"


def breaks_of(rates: pl.DataFrame, fewest_people: int = FEWEST_PEOPLE) -> list[Break]:
    """Find, for each measure, the mildest change that makes it clearly worse.

    Among equally mild changes, the one with the largest rise for everyone is chosen.
    """
    rise = (pl.col("errors") - pl.col("unspoilt")) / pl.col("total")
    is_broken = (rise >= LEAST_RISE - 1e-9) & (pl.col("people") >= fewest_people)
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
    proven = {own.measure: own for own in breaks}
    possible = {own.measure: own for own in breaks_of(rates, fewest_people=1)}
    lines = []
    for measure in MEASURES:
        sure, unsure = proven.get(measure), possible.get(measure)
        sentences = [str(sure)] if sure else []
        if unsure and not (sure and sure.severity <= unsure.severity):
            sentences.append(
                f"It may {'already ' if sure else ''}break with {unsure.cause}, but those errors "
                f"come from too few people to be sure. {unsure.effect}"
            )
        if measure not in rates["measure"]:
            sentences = ["This was not measured, since there are no such captures."]
        lines.append((f"{measure}:", " ".join(sentences) or "No change that was tried breaks it."))
    return lines
