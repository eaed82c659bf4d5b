"""The report of a user's own study: one table of all models and splits, and then the detail."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from padlab.report.page import Block, Figure, Section, TextTable
from padlab.report.plots import det_plot
from padlab.report.wording import area
from padlab.studies.reports.figure_grid import FigureGrid
from padlab.studies.reports.headline import TERMS, errors_table, headline_findings, headline_table
from padlab.studies.reports.numbers import cell, percent
from padlab.studies.reports.results import INTERVALS, Panel, ReportBody, Results
from padlab.studies.reports.shared_tables import model_tests, seed_spread


def general_report(results: Results) -> ReportBody:
    return report_on(results, FigureGrid.of(results))


def report_on(results: Results, grid: FigureGrid, legend: str = "") -> ReportBody:
    """Return the general report of a grid. `legend` is appended to the first table's caption."""
    table = headline_table(grid)
    table = replace(table, caption=table.caption + legend)
    return ReportBody(
        [Section("Summary", [table, TERMS, errors_table(grid)]), *detail_sections(results)],
        headline_findings(grid),
        headline=table,
        figures=list(grid.records()),
    )


def detail_sections(results: Results) -> list[Section]:
    panels, group = results.panels(), results.design.group
    blocks: list[Block] = [
        "These tables cover the whole test set, including any captures of values that were also "
        "trained on. As in ISO/IEC 30107-3, APCER and BPCER here leave out the captures that got "
        "no decision. APNRR and BPNRR count those.",
        *_joined("rates", panels, lambda panel: [_rates(panel)]),
        *_joined("groups", panels, lambda panel: _groups(panel, group)),
        *_joined("mcnemar", panels, model_tests),
        *_joined("seeds", panels, lambda panel: [seed_spread(panel, group)]),
    ]
    plots = [plot for panel in panels for plot in _curves(panel)]
    return [Section("Detail", blocks), *([Section("DET curves", plots)] if plots else [])]


def _joined(
    name: str, panels: Sequence[Panel], blocks_of: Callable[[Panel], Sequence[Block]]
) -> list[Block]:
    """Join the panels' tables into one. If none has a table, return the first one's text."""
    blocks = [(panel, block) for panel in panels for block in blocks_of(panel)]
    tables = [(panel, block) for panel, block in blocks if isinstance(block, TextTable)]
    if len(panels) == 1 or not tables:
        return [block for _, block in blocks[:1]]
    first = tables[0][1]
    rows = [(panel.label, *row) for panel, table in tables for row in table.rows]
    return [replace(first, name=name, header=("Test", *first.header), rows=rows)]


def _rates(panel: Panel) -> TextTable:
    return TextTable(
        "rates",
        "Error rates on the test set for the first seed, at the threshold that each model chose "
        f"on dev. {INTERVALS}",
        ("Model", "APCER, worst type", "BPCER", "BPNRR", "APNRR", "EER", "AUC"),
        [
            (
                done.cell.label,
                *(cell(rate) for rate in (s.apcer_max, s.bpcer)),
                *(percent(rate.rate) for rate in (s.bpnrr, s.apnrr)),
                cell(s.eer),
                area(s.auc),
            )
            for done in panel.first_seed_cells
            for s in [done.overall.overall]
        ],
    )


def _groups(panel: Panel, group: str | None) -> list[Block]:
    """Return the table of rates by group, or no table if the test set has only one group."""
    if group is None or len(panel.first_seed_cells[0].overall.groups[group].values) < 2:
        return []
    rows = [
        (done.cell.label, value, cell(s.apcer_max), cell(s.not_accepted), cell(s.eer))
        for done in panel.first_seed_cells
        for value, s in done.overall.groups[group].values.items()
    ]
    header = ("Model", group, "APCER, worst type", "Bona fide not accepted", "EER")
    return [TextTable("groups", f"By {group}", header, rows)]


def _curves(panel: Panel) -> list[Block]:
    curves = {
        done.cell.label: c for done in panel.first_seed_cells if (c := done.overall.overall.curve)
    }
    if not curves:
        return []
    return [Figure(panel.named("det"), panel.titled("DET curves"), det_plot(curves))]
