"""The finger paper's three experiments: within a device, across devices, and the ablation."""

import statistics
from collections.abc import Iterator, Sequence

from padlab.metrics.rates import percent
from padlab.report.page import Block, Figure, Section, TextTable
from padlab.report.plots import det_plot
from padlab.report.wording import NOTHING
from padlab.studies.papers.finger.ablation import ablation
from padlab.studies.papers.finger.matrix import (
    TARGET_COLUMNS,
    TARGETS,
    UNSUPPORTED,
    DevicePair,
    at_targets,
    device_pairs,
)
from padlab.studies.papers.finger.plots import box_plot, cost_plot, heat_map
from padlab.studies.reports.numbers import cell
from padlab.studies.reports.results import INTERVALS, FinishedCell, Panel, ReportBody, Results
from padlab.studies.reports.shared_tables import seed_spread
from padlab.support.advice import CodedWarning

_METHOD = (
    "'At 5%' is the paper's measure: BPCER at the loosest threshold whose APCER on the same test "
    "captures is at most 5%, either over all attacks pooled or for the worst attack type. Nobody "
    "can know that threshold in advance. 'In the field' is what a user would get: the rates at "
    f"the threshold chosen on the training device's dev set. {INTERVALS} {UNSUPPORTED} marks a "
    "test set with too few subjects to show that the APCER target is met. Captures in which no "
    "fingertip was found are counted under 'No answer', and the bona fide among them also count "
    "as not accepted in the field. Tables show the first seed only."
)
_FIELD_COLUMNS = ("In the field: APCER, worst type", "In the field: bona fide not accepted")


def finger_report(results: Results) -> ReportBody:
    design = results.design
    exported = {cell.export for cell in design.cells}
    variants = results.by_variant()
    sections, findings = [Section("How to read this", [_METHOD])], list[str]()
    for variant, cells in variants.items():
        panel = Panel("", variant if len(variants) > 1 else "", cells)
        compared = [
            d
            for d in panel.first_seed_cells
            if not (d.cell.first_split_only or d.cell.model in exported)
        ]
        pairs = device_pairs(compared, design)
        findings += _findings(panel, pairs)
        blocks = {
            "Within a device": list(_within(panel, [p for p in pairs if p.within])),
            "Across devices": list(_across(panel, pairs)),
            "Ablation": ablation(panel, design),
            "Size and cost": _cost(panel, compared),
        }
        sections += [Section(panel.titled(title), of) for title, of in blocks.items() if of]
    if len({done.cell.seed for done in results.finished}) > 1:
        sections += [Section(p.titled("Seeds"), [seed_spread(p, None)]) for p in results.panels()]
    warnings: list[str] = [
        CodedWarning(
            f"{device} has only attacks, so it borrows the bona fide of {pool}. Its two classes "
            "therefore come from different cameras, and a figure marked as confounded may show "
            "only that the cameras differ.",
            "confounded",
        )
        for device, pool in design.borrowed.items()
    ]
    return ReportBody(sections, findings, warnings)


def _findings(panel: Panel, pairs: Sequence[DevicePair]) -> Iterator[str]:
    for model in dict.fromkeys(pair.model for pair in pairs):
        own = [p for p in pairs if p.model == model and p.bpcer_at_target is not None]
        medians = [
            f"{percent(statistics.median(rates))} {where}"
            for within, where in ((True, "on the same device"), (False, "on another device"))
            if (rates := [p.bpcer_at_target or 0.0 for p in own if p.within == within])
        ]
        if not medians:
            continue
        finding = f"{panel.titled(model)}: median BPCER at APCER {TARGETS[0]:.0%} is "
        finding += " and ".join(medians) + "."
        if new := [p.summary for p in own if not p.within]:
            accepted = max(summary.apcer_max.rate or 0.0 for summary in new)
            refused = max(summary.not_accepted.rate or 0.0 for summary in new)
            finding += (
                f" In the field, on a new device, up to {percent(accepted)} of the attacks of one "
                f"type are accepted, and up to {percent(refused)} of bona fide captures are not."
            )
        if any(p.confounded for p in own):
            finding += " Some of these figures are confounded by borrowed bona fide captures."
        yield finding


def _figures_of(pair: DevicePair) -> list[str]:
    s = pair.summary
    device = f"{pair.tested_on} (confounded)" if pair.confounded else pair.tested_on
    no_decision = f"{s.bpnrr.errors + s.apnrr.errors:,}"
    return [device, *at_targets(s), cell(s.apcer_max), cell(s.not_accepted), no_decision]


def _within(panel: Panel, pairs: Sequence[DevicePair]) -> Iterator[Block]:
    if not pairs:
        return
    yield TextTable(
        panel.named("table-1"),
        "Table 1. BPCER at APCER 5% and 10%, trained and tested on the same device.",
        ("Model", "Device", *TARGET_COLUMNS, *_FIELD_COLUMNS, "No answer"),
        [(pair.model, *_figures_of(pair)) for pair in pairs],
    )
    yield from _det_curves(panel, pairs, "within")


def _across(panel: Panel, pairs: Sequence[DevicePair]) -> Iterator[Block]:
    across = [pair for pair in pairs if not pair.within]
    if not across:
        return
    yield TextTable(
        panel.named("table-2"),
        "Table 2. BPCER at APCER 5% and 10% on another device, with new subjects.",
        ("Model", "Trained on", "Tested on", *TARGET_COLUMNS, *_FIELD_COLUMNS, "No answer"),
        [(pair.model, pair.trained_on, *_figures_of(pair)) for pair in across],
    )
    if any(pair.bpcer_at_target is not None for pair in pairs):
        caption = "Tables 1 and 2 as a heat map, for the worst attack type."
        yield Figure(panel.named("heat-map"), caption, heat_map(pairs))
        caption = "Each point is one pair of training and test device, for the worst attack type."
        yield Figure(panel.named("box-plot"), caption, box_plot(pairs))
    if len(across) == len(pairs):
        yield from _det_curves(panel, across, "across")


def _det_curves(panel: Panel, pairs: Sequence[DevicePair], kind: str) -> Iterator[Figure]:
    devices = dict.fromkeys((pair.trained_on, pair.tested_on) for pair in pairs)
    for number, (trained_on, tested_on) in enumerate(devices, start=1):
        own = (p for p in pairs if (p.trained_on, p.tested_on) == (trained_on, tested_on))
        if curves := {p.model: p.summary.curve for p in own if p.summary.curve}:
            caption = f"DET curves, trained on {trained_on} and tested on {tested_on}."
            yield Figure(panel.named(f"det-{kind}-{number}"), caption, det_plot(curves))


def _cost(panel: Panel, compared: Sequence[FinishedCell]) -> list[Block]:
    def each_once(cells: Sequence[FinishedCell]) -> list[FinishedCell]:
        return list({done.cell.model: done for done in cells}.values())

    rows = [
        (
            d.cell.label,
            f"{d.record.parameters / 1e6:.2f}" if d.record.parameters else NOTHING,
            f"{d.classifier_bytes / 1e6:.1f}",
            f"{d.record.gmac:.2f}" if d.record.gmac else NOTHING,
        )
        for d in each_once(panel.first_seed_cells)
    ]
    caption = (
        "Quantisation shrinks the stored file, but it does not reduce the number of parameters "
        "or of operations."
    )
    header = ("Model", "Parameters (millions)", "Stored (MB)", "GMAC")
    blocks: list[Block] = [TextTable(panel.named("cost"), caption, header, rows)]
    if compared := [done for done in compared if done.record.parameters]:
        plot = cost_plot(each_once(compared))
        blocks.append(Figure(panel.named("cost"), "Parameters against GMAC.", plot))
    return blocks
