"""The report of a user's own study: the models side by side on each split and variant."""

from padlab.metrics.rates import percent
from padlab.report.page import Block, Figure, Section, TextTable
from padlab.report.plots import det_plot
from padlab.report.wording import (
    area,
    cell,
)
from padlab.studies.reports.results import INTERVALS, Body, Panel, Results
from padlab.studies.reports.shared_tables import model_tests, seed_spread


def general_report(results: Results) -> Body:
    panels = results.panels()
    sections = [Section(p.titled("Results"), _blocks(p, results.plan.group)) for p in panels]
    return Body(sections, [finding for panel in panels for finding in _findings(panel)])


def _findings(panel: Panel) -> list[str]:
    return [
        f"{panel.titled(done.cell.label)}: APCER {percent(summary.apcer_max.rate)} for the worst "
        f"attack type, and {percent(summary.not_accepted.rate)} of bona fide not accepted."
        for done in panel.shown
        for summary in [done.overall.overall]
    ]


def _blocks(panel: Panel, group: str | None) -> list[Block]:
    summaries = [(done.cell.label, done.overall.overall) for done in panel.shown]
    blocks: list[Block] = [
        TextTable(
            panel.named("rates"),
            f"The test set, at each model's threshold from dev, for the first seed. {INTERVALS}",
            ("Model", "APCER, worst type", "BPCER", "BPNRR", "APNRR", "EER", "AUC"),
            [
                (
                    label,
                    *(cell(rate) for rate in (s.apcer_max, s.bpcer)),
                    *(percent(rate.rate) for rate in (s.bpnrr, s.apnrr)),
                    cell(s.eer),
                    area(s.auc),
                )
                for label, s in summaries
            ],
        )
    ]
    if group:
        rows = [
            (done.cell.label, value, cell(s.apcer_max), cell(s.not_accepted), cell(s.eer))
            for done in panel.shown
            for value, s in done.overall.groups[group].values.items()
        ]
        header = ("Model", group, "APCER, worst type", "Bona fide not accepted", "EER")
        blocks.append(TextTable(panel.named("groups"), f"By {group}", header, rows))
    if curves := {label: s.curve for label, s in summaries if s.curve}:
        blocks.append(Figure(panel.named("det"), "DET curves", det_plot(curves)))
    return [*blocks, *model_tests(panel), seed_spread(panel, group)]
