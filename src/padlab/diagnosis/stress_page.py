"""Writing a stress test's report."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure as Plot

from padlab.auditing.cautions import SYNTHETIC
from padlab.data.samples import Samples
from padlab.data.synthetic.conditions import CONDITIONS
from padlab.diagnosis.breaks import (
    FEWEST_PEOPLE,
    LEAST_RISE,
    MEASURES,
    UNSPOILT,
    Break,
    break_lines,
)
from padlab.report.html import write_page
from padlab.report.page import Block, Figure, Page, QuestionAndAnswer, Section, TextTable
from padlab.report.plotting import COLOURS, short_label, styled
from padlab.report.wording import column_in_words, name_in_words
from padlab.tables.columns import CONDITION, LAB_FAILURE, SEVERITY
from padlab.tables.ranges import in_order
from padlab.tables.sharing import personal_columns
from padlab.tables.write import write_report_table

SIMULATED = (
    "These conditions are simulations, and real ones may do more harm. padlab's own detectors are "
    "trained on some of the same simulations, so they may do better here than in real use."
)
_METHOD = (
    f"A change breaks the detector where it raises a rate by {100 * LEAST_RISE:g} points or more, "
    "for everyone or for a group, compared with the same captures unspoilt. The new errors must "
    f"come from at least {FEWEST_PEOPLE} people. Many changes and groups are tried, so a break in "
    "a small group may be chance. A detector is meant to decline a poor capture, and that only "
    "asks the person to try again. Distance is simulated by shrinking the whole picture, so no new "
    "surroundings come into view."
)
_PANELS_ACROSS = 3


def write_stress_page(
    scores: pl.DataFrame,
    rates: pl.DataFrame,
    breaks: Sequence[Break],
    detector: str,
    samples: Samples,
    folder: Path,
) -> None:
    warnings = [SIMULATED, SYNTHETIC] if samples.synthetic else [SIMULATED]
    if lost := (scores["code"] == LAB_FAILURE).sum():
        warnings.append(f"The function failed on {lost:,} pictures, which no rate counts.")
    sections = [
        Section(measure, list(_blocks(measure, rates.filter(measure=measure))))
        for measure in MEASURES
        if measure in rates["measure"]
    ]
    sections.append(Section("Method", [_METHOD, _severities(rates)]))
    answer = QuestionAndAnswer("What breaks it, and for whom?", break_lines(rates, breaks))
    personal = personal_columns(scores, rates["column"].unique(maintain_order=True))
    title = f"Stress test of {detector}"
    page = Page(title, sections, warnings, answers=[answer], personal_columns=personal)
    write_report_table(rates, folder / "tables" / "all-rates.csv", private=page.private)
    write_page(page, folder)


def _conditions(rates: pl.DataFrame) -> list[str]:
    return [name for name in CONDITIONS if name in rates[CONDITION]]


def _severities(rates: pl.DataFrame) -> TextTable:
    rows = [
        (name_in_words(name), *(CONDITIONS[name].in_words(severity) for severity in (1, 2, 3)))
        for name in _conditions(rates)
    ]
    return TextTable("", "What each severity means.", ("Condition", "1", "2", "3"), rows)


def _blocks(measure: str, rates: pl.DataFrame) -> Iterator[Block]:
    everyone = rates.filter(pl.col("column").is_null())
    for column in rates["column"].drop_nulls().unique(maintain_order=True).to_list() or [None]:
        groups = rates.filter(pl.col("column") == pl.lit(column, pl.String))
        largest = groups.filter(condition=UNSPOILT).sort("total", descending=True)["group"]
        shown = sorted(largest.head(len(COLOURS) - 2), key=in_order)
        lines = {name: groups.filter(group=name) for name in shown}
        title = f"{measure}, by {column_in_words(column)}" if column else measure
        caption = f"{title}. Severity 0 is the same captures unspoilt."
        if len(shown) < len(largest):
            caption += f" The {len(shown)} largest groups are drawn."
        yield Figure(f"{measure}-{column or 'all'}", caption, _plot(everyone, lines))
    counts = {
        (name, severity): f"{errors:,} of {total:,}"
        for name, severity, errors, total in everyone[CONDITION, SEVERITY, "errors", "total"].rows()
    }
    rows = [
        (
            name_in_words(name),
            counts[UNSPOILT, 0],
            *(counts.get((name, n), "") for n in (1, 2, 3)),
        )
        for name in _conditions(everyone)
    ]
    yield TextTable(
        "",
        f"{measure}, for everyone, at each severity.",
        ("Condition", "Unspoilt", "1", "2", "3"),
        rows,
    )


def _plot(everyone: pl.DataFrame, groups: dict[str, pl.DataFrame]) -> Plot:
    names = _conditions(everyone)
    across = min(len(names), _PANELS_ACROSS) or 1
    down = math.ceil(len(names) / across) or 1
    plot = Plot(figsize=(max(4.8, 2.6 * across), 1.7 * down + 0.9), layout="constrained")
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
    plot.legend(*keys, loc="outside upper center", ncols=across + 1, fontsize=9, frameon=False)
    return plot
