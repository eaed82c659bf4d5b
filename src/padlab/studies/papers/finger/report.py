"""The finger paper's three experiments: within a device, across devices, and the ablation."""

import statistics
from collections.abc import Iterator, Sequence

from padlab.metrics.rates import percent
from padlab.report.page import Block, Figure, Section, TextTable
from padlab.report.plots import det_plot
from padlab.report.wording import NOTHING, cell
from padlab.studies.papers.finger.ablation import ablation
from padlab.studies.papers.finger.matrix import (
    TARGET_COLUMNS,
    TARGETS,
    UNSUPPORTED,
    Trial,
    at_targets,
    trials_of,
)
from padlab.studies.papers.finger.plots import box_plot, cost_plot, heat_map
from padlab.studies.reports.results import INTERVALS, Body, Finished, Panel, Results
from padlab.studies.reports.shared_tables import seed_spread

_METHOD = (
    "'At 5%' is the paper's measure: BPCER at the loosest threshold whose APCER on the same test "
    "captures is at most 5%, over all attacks pooled or for the worst attack type. Nobody can pick "
    "that threshold ahead. 'In the field' is what a user would get: the rates at the threshold "
    f"fixed on the training device's dev set. {INTERVALS} {UNSUPPORTED} marks a test set with too "
    "few subjects to show that the APCER target is met. Captures with no region found are counted "
    "under 'No answer', and against the bona fide accepted in the field. Tables show one seed, the "
    "first."
)
_FIELD_COLUMNS = ("In the field: APCER, worst type", "In the field: bona fide not accepted")


def finger_report(results: Results) -> Body:
    plan = results.plan
    exported = {cell.export for cell in plan.cells}
    variants = results.by_variant()
    sections, findings = [Section("How to read this", [_METHOD])], list[str]()
    for variant, cells in variants.items():
        panel = Panel("", variant if len(variants) > 1 else "", cells)
        compared = [
            d for d in panel.shown if not (d.cell.first_split_only or d.cell.model in exported)
        ]
        trials = trials_of(compared, plan)
        findings += _findings(panel, trials)
        blocks = {
            "Within a device": list(_within(panel, [t for t in trials if t.within])),
            "Across devices": list(_across(panel, trials)),
            "Ablation": ablation(panel, plan),
            "Size and cost": _cost(panel, compared),
        }
        sections += [Section(panel.titled(title), of) for title, of in blocks.items() if of]
    if len({done.cell.seed for done in results.finished}) > 1:
        sections += [Section(p.titled("Seeds"), [seed_spread(p, None)]) for p in results.panels()]
    warnings = [
        f"{device} has attacks alone and borrows the bona fide of {pool}. Class and camera change "
        "together there, so every figure marked as confounded may only show that cameras differ."
        for device, pool in plan.borrowed.items()
    ]
    return Body(sections, findings, warnings)


def _findings(panel: Panel, trials: Sequence[Trial]) -> Iterator[str]:
    for model in dict.fromkeys(trial.model for trial in trials):
        own = [t for t in trials if t.model == model and t.headline is not None]
        medians = [
            f"{percent(statistics.median(rates))} {where}"
            for within, where in ((True, "on the same device"), (False, "on another device"))
            if (rates := [t.headline or 0.0 for t in own if t.within == within])
        ]
        if not medians:
            continue
        finding = f"{panel.titled(model)}: median BPCER at APCER {TARGETS[0]:.0%} is "
        finding += " and ".join(medians) + "."
        if new := [t.summary for t in own if not t.within]:
            accepted = max(summary.apcer_max.rate or 0.0 for summary in new)
            refused = max(summary.not_accepted.rate or 0.0 for summary in new)
            finding += (
                f" In the field, a new device brings up to {percent(accepted)} of an attack type "
                f"accepted, and up to {percent(refused)} of bona fide not accepted."
            )
        yield finding + " Some of these are confounded." * any(t.confounded for t in own)


def _figures_of(trial: Trial) -> list[str]:
    s = trial.summary
    device = trial.tested_on + " (confounded)" * trial.confounded
    silent = f"{s.bpnrr.errors + s.apnrr.errors:,}"
    return [device, *at_targets(s), cell(s.apcer_max), cell(s.not_accepted), silent]


def _within(panel: Panel, trials: Sequence[Trial]) -> Iterator[Block]:
    if not trials:
        return
    yield TextTable(
        panel.named("table-1"),
        "Table 1. BPCER at APCER 5% and 10%, trained and tested on the same device.",
        ("Model", "Device", *TARGET_COLUMNS, *_FIELD_COLUMNS, "No answer"),
        [(trial.model, *_figures_of(trial)) for trial in trials],
    )
    yield from _det_curves(panel, trials, "within")


def _across(panel: Panel, trials: Sequence[Trial]) -> Iterator[Block]:
    across = [trial for trial in trials if not trial.within]
    if not across:
        return
    yield TextTable(
        panel.named("table-2"),
        "Table 2. BPCER at APCER 5% and 10% on another device, with new subjects.",
        ("Model", "Trained on", "Tested on", *TARGET_COLUMNS, *_FIELD_COLUMNS, "No answer"),
        [(trial.model, trial.trained_on, *_figures_of(trial)) for trial in across],
    )
    if any(trial.headline is not None for trial in trials):
        caption = "Tables 1 and 2 as a heat map, for the worst attack type."
        yield Figure(panel.named("heat-map"), caption, heat_map(trials))
        caption = "Each point is one pair of training and test device, for the worst attack type."
        yield Figure(panel.named("box-plot"), caption, box_plot(trials))
    if len(across) == len(trials):
        yield from _det_curves(panel, across, "across")


def _det_curves(panel: Panel, trials: Sequence[Trial], kind: str) -> Iterator[Figure]:
    pairs = dict.fromkeys((trial.trained_on, trial.tested_on) for trial in trials)
    for number, (trained_on, tested_on) in enumerate(pairs, start=1):
        own = (t for t in trials if (t.trained_on, t.tested_on) == (trained_on, tested_on))
        if curves := {t.model: t.summary.curve for t in own if t.summary.curve}:
            caption = f"DET curves, trained on {trained_on} and tested on {tested_on}."
            yield Figure(panel.named(f"det-{kind}-{number}"), caption, det_plot(curves))


def _cost(panel: Panel, compared: Sequence[Finished]) -> list[Block]:
    def each_once(cells: Sequence[Finished]) -> list[Finished]:
        return list({done.cell.model: done for done in cells}.values())

    rows = [
        (
            d.cell.label,
            f"{d.record.parameters / 1e6:.2f}" if d.record.parameters else NOTHING,
            f"{d.classifier_bytes / 1e6:.1f}",
            f"{d.record.gmac:.2f}" if d.record.gmac else NOTHING,
        )
        for d in each_once(panel.shown)
    ]
    caption = "Quantisation shrinks the stored file. It removes no parameter or arithmetic."
    header = ("Model", "Parameters (millions)", "Stored (MB)", "GMAC")
    blocks: list[Block] = [TextTable(panel.named("cost"), caption, header, rows)]
    if compared := [done for done in compared if done.record.parameters]:
        plot = cost_plot(each_once(compared))
        blocks.append(Figure(panel.named("cost"), "Parameters against GMAC.", plot))
    return blocks
