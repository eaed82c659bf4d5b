"""A stress test's report."""

import math
from collections.abc import Iterator, Sequence

import polars as pl
from matplotlib.figure import Figure as Plot

from padlab.auditing.cautions import SYNTHETIC
from padlab.data.synthetic.conditions import CONDITIONS
from padlab.diagnosis.breaks import (
    FEWEST_PEOPLE,
    IS_LOST,
    IS_RISE,
    LEAST_RISE,
    MEASURES,
    UNSPOILT,
)
from padlab.diagnosis.fitting import fitting_warnings
from padlab.diagnosis.stress_opening import stress_answers
from padlab.report.page import Block, Figure, Page, Section, TextTable
from padlab.report.plotting import COLOURS, short_label, styled
from padlab.report.wording import NOTHING, column_in_words, counted, name_in_words
from padlab.support.advice import CodedWarning
from padlab.tables.columns import CONDITION, FITTED, SEVERITY
from padlab.tables.ranges import in_order
from padlab.tables.sharing import personal_columns

_METHOD = (
    f"A change breaks the detector where it raises a rate by {100 * LEAST_RISE:g} points or more, "
    "for everyone or for a group, compared with the same captures unspoilt. The new errors must "
    f"come from at least {FEWEST_PEOPLE} people. A detector is meant to decline a poor capture, "
    "and that only asks the person to try again. Each total includes the captures that were "
    "declined. padlab's own detectors are trained on some of the same simulations, so they may do "
    "better here than in real use. Distance is simulated by shrinking the whole picture, so no new "
    "surroundings come into view."
)
_BY_SEVERITY = ("Condition", "Severity 1", "Severity 2", "Severity 3")
_PANELS_ACROSS = 3
_PLOT_WIDTH = 5.0
"""In inches. A wider plot would not fit on a phone."""


def stress_page(
    scores: pl.DataFrame,
    rates: pl.DataFrame,
    detector: str,
    warnings: Sequence[str] = (),
    *,
    synthetic: bool = False,
) -> Page:
    sections = [Section("With no change", [_unspoilt_table(rates)])] if rates.height else []
    sections += [
        Section(measure, list(_blocks(measure, rates.filter(measure=measure))))
        for measure in MEASURES
        if measure in rates["measure"]
    ]
    return Page(
        f"Stress test of {detector}",
        [*sections, Section("Method", [_METHOD, _severities(scores)])],
        [*_warnings(scores), *warnings, *[SYNTHETIC] * synthetic],
        answers=stress_answers(rates, is_complete=scores.filter(IS_LOST).is_empty()),
        personal_columns=personal_columns(scores, rates["column"].unique(maintain_order=True)),
    )


def _warnings(scores: pl.DataFrame) -> Iterator[str]:
    if lost := scores.filter(IS_LOST).height:
        yield (
            CodedWarning(
                "This test is incomplete. The function failed, or gave no answer in time, on "
                f"{lost:,} of {scores.height:,} pictures. No count includes those.",
                "function_failed",
            )
        )
    if FITTED in scores.columns:
        yield from fitting_warnings(scores.filter(condition=UNSPOILT))
    if scores["subject"].has_nulls():
        yield (
            CodedWarning(
                "Some captures name no subject. Each of those photos or videos is taken for "
                "another person, so a break may come from fewer people than it seems.",
                "unnamed_subjects",
            )
        )


def _group_name(column: str | None, group: str | None) -> str:
    return f"{column_in_words(column)}: {group}" if column else "everyone"


def _unspoilt_table(rates: pl.DataFrame) -> TextTable:
    cells: dict[str, dict[str, str]] = {}
    unspoilt = rates.filter(condition=UNSPOILT)["measure", "column", "group", "errors", "total"]
    for measure, column, group, errors, total in unspoilt.rows():
        cells.setdefault(_group_name(column, group), {})[measure] = f"{errors:,} of {total:,}"
    rows = [(name, *(own.get(m, NOTHING) for m in MEASURES)) for name, own in cells.items()]
    return TextTable("", "Errors on the captures as they are.", ("Group", *MEASURES), rows)


def _rises_table(rates: pl.DataFrame) -> TextTable:
    rows = [
        (
            f"{CONDITIONS[own[CONDITION]].in_words(own[SEVERITY])}\n"
            + _group_name(own["column"], own["group"]),
            f"{own['unspoilt']:,} of {own['total']:,}",
            f"{own['errors']:,} of {own['total']:,}\n{counted(own['people'], 'subject')}",
        )
        for own in rates.filter(IS_RISE).sort(SEVERITY, CONDITION, maintain_order=True).to_dicts()
    ]
    caption = (
        f"Every rise of {100 * LEAST_RISE:g} points or more, mildest first, with the number of "
        "subjects that the new errors come from."
    )
    return TextTable("", caption, ("Change", "Unspoilt", "Spoilt"), rows)


def _conditions(rates: pl.DataFrame) -> list[str]:
    return [name for name in CONDITIONS if name in rates[CONDITION]]


def _severities(rates: pl.DataFrame) -> TextTable:
    rows = [
        (name_in_words(name), *(CONDITIONS[name].in_words(severity) for severity in (1, 2, 3)))
        for name in _conditions(rates)
    ]
    return TextTable("", "What each severity means.", _BY_SEVERITY, rows)


def _blocks(measure: str, rates: pl.DataFrame) -> Iterator[Block]:
    everyone = rates.filter(pl.col("column").is_null())
    columns = rates["column"].drop_nulls().unique(maintain_order=True).to_list() or [None]
    if not _conditions(everyone):
        return  # The function failed on every spoilt picture.
    for column in columns:
        groups = rates.filter(pl.col("column") == pl.lit(column, pl.String))
        largest = groups.filter(condition=UNSPOILT).sort("total", descending=True)["group"]
        shown = sorted(largest.head(len(COLOURS) - 2), key=in_order)
        lines = {name: groups.filter(group=name) for name in shown}
        title = f"{measure}, by {column_in_words(column)}" if column else measure
        caption = f"{title}. Severity 0 is the same captures unspoilt."
        if len(shown) < len(largest):
            caption += f" The {len(shown)} largest groups are drawn."
        yield Figure(f"{measure}-{column or 'all'}", caption, _plot(everyone, lines))
    if (rises := _rises_table(rates)).rows:
        yield rises
    counts = {
        (name, severity): f"{errors:,} of {total:,}"
        for name, severity, errors, total in everyone[CONDITION, SEVERITY, "errors", "total"].rows()
    }
    rows = [
        (name_in_words(name), *(counts.get((name, n), NOTHING) for n in (1, 2, 3)))
        for name in _conditions(everyone)
    ]
    yield TextTable(
        "", f"{measure}, for everyone. Unspoilt: {counts[UNSPOILT, 0]}.", _BY_SEVERITY, rows
    )


def _plot(everyone: pl.DataFrame, groups: dict[str, pl.DataFrame]) -> Plot:
    names = _conditions(everyone)
    across = min(len(names), _PANELS_ACROSS)
    down = math.ceil(len(names) / across)
    plot = Plot(figsize=(_PLOT_WIDTH, 1.4 * down + 1.2), layout="constrained")
    grid = plot.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    styles = [{"color": "black", "linestyle": "--", "zorder": 3}]
    styles += [{"color": COLOURS[n], "marker": "osD^vP"[n], "ms": 4} for n in range(len(groups))]
    lines = [("everyone", everyone), *groups.items()]
    for axes, name in zip(grid, names, strict=False):
        styled(axes).set_title(name_in_words(name), fontsize=10)
        for (label, rates), style in zip(lines, styles, strict=True):
            own = rates.filter(pl.col(CONDITION).is_in([UNSPOILT, name])).sort(SEVERITY)
            legend = f" {short_label(label)} ({own['total'].first()!s})"
            axes.plot(
                own[SEVERITY],
                100 * own["errors"] / own["total"],
                label=legend,
                clip_on=False,
                **style,
            )
        axes.set_xticks(range(4))
    for axes in grid[len(names) :]:
        axes.set_visible(False)
    grid[0].set_ylim(0, max(grid[0].get_ylim()[1], 200 * LEAST_RISE))
    plot.supxlabel("Severity", fontsize=10)
    plot.supylabel("Share of the captures (%)", fontsize=10)
    keys = grid[0].get_legend_handles_labels()
    plot.legend(*keys, loc="outside upper center", ncols=2, fontsize=9, frameon=False)
    return plot
