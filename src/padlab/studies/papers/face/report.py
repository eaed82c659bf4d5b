"""The face paper's tables I to V and figures 1 to 4, and the tests behind its questions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from padlab.auditing.summary import Summary
from padlab.metrics.fairness import gap_reduction
from padlab.metrics.rates import percent
from padlab.report.page import Block, Figure, Section, TextTable
from padlab.report.plots import roc_plot
from padlab.report.tables import confusion_matrices
from padlab.report.wording import (
    NOTHING,
    area,
    cell,
    difference_interval,
    p_text,
    points,
    verdict_text,
)
from padlab.studies.papers.face import published
from padlab.studies.papers.face.parts import PAPERS_THRESHOLD, Parts
from padlab.studies.papers.face.questions import BASELINE, RULES, answers, reductions
from padlab.studies.reports.plots import grouped_bars
from padlab.studies.reports.results import INTERVALS, Body, Finished, Panel, Results
from padlab.studies.reports.shared_tables import METRIC_NAMES, model_tests, seed_spread

_NUMERALS = {"vit-tiny": "II", "deit-s": "III", "resnet18": "IV"}
_THRESHOLDS = {"dev": None, "0.5": PAPERS_THRESHOLD}
_METHOD = (
    "Tables and figures show each model's first seed. 'dev' is the threshold that the detector "
    "fixed on dev, one for each group where it has those; 0.5 is the usual cut. As in the paper, "
    "APCER and ACER pool the attack types, and accuracy counts the captures that got an answer. "
    f"The zero-shot set is every unseen group and unseen attack type. {INTERVALS}"
)


def face_report(results: Results) -> Body:
    plan, group = results.plan, results.plan.group or ""
    sections, findings = [], []
    quotes = False
    for panel in results.panels():
        parts = Parts(group, plan.splits[panel.split])
        quoted = plan.data_set == "cefa" and set(parts.facts.seen_groups) == {"AF", "EA"}
        quotes |= quoted
        findings += answers(panel, group, parts.facts.seen_groups)
        tables = [
            _overall(panel, parts, quoted),
            *_subgroups(panel, parts, quoted),
            _zero_shot(panel, parts, quoted),
        ]
        tests = [
            *_group_tests(panel, group),
            *_reductions(panel, parts),
            *model_tests(panel),
            seed_spread(panel, group),
        ]
        sections += [
            Section(panel.titled("Tables"), tables),
            Section(panel.titled("Figures"), list(_figures(panel, parts))),
            Section(panel.titled("Tests"), tests),
        ]
    warnings = [published.CAUTION] if quotes else []
    if group != "ethnicity":
        warnings.append(f"The groups are the values of '{group}', so 'bias' is a gap between them.")
    return Body([Section("How to read this", [_METHOD, RULES]), *sections], findings, warnings)


def _table(
    name: str, caption: str, header: Sequence[str], rows: Sequence[Sequence[str]], quoted: bool
) -> TextTable:
    """The last column holds the published figures, which belong only beside the paper's split."""
    kept = None if quoted and any(row[-1] != NOTHING for row in rows) else -1
    return TextTable(name, caption, header[:kept], [row[:kept] for row in rows])


def _overall(panel: Panel, parts: Parts, quoted: bool) -> TextTable:
    rows = []
    for done in panel.shown:
        whole: tuple[Summary | None, Summary | None]
        whole = (done.overall.overall, done.audit(threshold=PAPERS_THRESHOLD).overall)
        unseen = (parts.zero_shot(done), parts.zero_shot(done, PAPERS_THRESHOLD))
        if unseen[0] and unseen[0].misclassified.total == done.overall.overall.misclassified.total:
            whole = (None, None)  # the same rows again
        theirs = published.OVERALL.get(done.cell.model, NOTHING)
        for name, (own, cut), quote in (("zero-shot", unseen, theirs), ("all", whole, NOTHING)):
            if own and cut:
                at_dev = (cell(own.accuracy), cell(own.acer_pooled))
                at_cut = (cell(cut.accuracy), cell(cut.acer_pooled))
                free = (cell(own.eer), area(own.auc))
                rows.append((done.cell.label, name, *at_dev, *at_cut, *free, quote))
    header = (
        *("Model", "Test rows", "Accuracy", "ACER", "Accuracy at 0.5", "ACER at 0.5", "EER", "AUC"),
        "Published: accuracy, ACER, EER, AUC",
    )
    return _table(panel.named("table-1"), "Table I. Overall performance.", header, rows, quoted)


def _subgroups(panel: Panel, parts: Parts, quoted: bool) -> Iterator[TextTable]:
    header = (
        *(f"{parts.group} or attack type", "Captures", "No answer", "APCER", "BPCER", "ACER"),
        *("At 0.5: APCER, BPCER, ACER", "Published: APCER, BPCER, ACER"),
    )
    order = list(_NUMERALS)
    numbered = sorted(
        panel.shown, key=lambda done: (*order, done.cell.model).index(done.cell.model)
    )
    for done in numbered:
        model, rows = done.cell.model, []
        own, cut = (
            [*parts.groups(done, t), *parts.attack_types(done, t)] for t in _THRESHOLDS.values()
        )
        for part, at_cut in zip(own, cut, strict=True):
            s, c, acer = part.summary, at_cut.summary, at_cut.summary.acer_pooled
            rows.append(
                (
                    part.label,
                    f"{s.bpnrr.total + s.apnrr.total:,}",
                    f"{s.bpnrr.errors + s.apnrr.errors:,}",
                    cell(s.apcer_pooled),
                    cell(s.bpcer),
                    cell(s.acer_pooled),
                    ", ".join(
                        map(
                            percent,
                            (c.apcer_pooled.rate, c.bpcer.rate, acer.value if acer else None),
                        )
                    ),
                    published.SUBGROUPS.get(model, {}).get(part.value, NOTHING),
                )
            )
        number = f"Table {_NUMERALS[model]}. " if model in _NUMERALS else ""
        caption = (
            f"{number}{done.cell.label} by subgroup. An attack type's row keeps to the seen groups "
            "where test has any."
        )
        name = f"table-{order.index(model) + 2}" if model in order else f"subgroups-{model}"
        yield _table(panel.named(name), caption, header, rows, quoted)


def _zero_shot(panel: Panel, parts: Parts, quoted: bool) -> Block:
    rows = []
    for done in panel.shown:
        for name, threshold in _THRESHOLDS.items():
            if s := parts.zero_shot(done, threshold):
                rates = (cell(s.apcer_pooled), percent(s.apcer_max.rate), cell(s.bpcer))
                figures = (cell(s.accuracy), area(s.auc), *rates, cell(s.acer_pooled), cell(s.eer))
                quote = published.ZERO_SHOT.get(done.cell.model, NOTHING)
                rows.append((done.cell.label, name, *figures, quote))
    if not rows:
        return "No group is held out, so there is no zero-shot set and no table V. Pass --hold-out."
    header = (
        *("Model", "Threshold", "Accuracy", "AUC", "APCER", "Worst type", "BPCER", "ACER", "EER"),
        "Published: accuracy, AUC, APCER, BPCER, ACER, EER",
    )
    return _table(panel.named("table-5"), "Table V. The zero-shot set.", header, rows, quoted)


def _figures(panel: Panel, parts: Parts) -> Iterator[Block]:
    unseen = {done.cell.label: parts.zero_shot(done) for done in panel.shown}
    whole = {done.cell.label: done.overall.overall for done in panel.shown}
    summaries, rows = (unseen, "zero-shot") if all(unseen.values()) else (whole, "test")
    if curves := {label: s.curve for label, s in summaries.items() if s and s.curve}:
        caption = f"Figure 1. ROC curves on the {rows} set."
        yield Figure(panel.named("figure-1"), caption, roc_plot(curves))
    acers = {
        done.cell.label: {part.label: part.summary.acer_pooled for part in parts.groups(done)}
        for done in panel.shown
    }
    caption = f"Figure 2. ACER by {parts.group}, with 95% intervals over subjects."
    yield Figure(panel.named("figure-2"), caption, grouped_bars(acers, "ACER"))
    for done in (done for done in panel.shown if done.cell.model == BASELINE):
        yield from _baseline_figures(panel, parts, done)


def _baseline_figures(panel: Panel, parts: Parts, done: Finished) -> Iterator[Block]:
    groups = {part.label: part.summary for part in parts.groups(done)}
    every = groups | {part.label: part.summary for part in parts.attack_types(done)}
    rates = {
        "APCER": {label: s.apcer_pooled.estimate for label, s in every.items()},
        "BPCER": {label: s.bpcer.estimate for label, s in every.items()},
        "ACER": {label: s.acer_pooled for label, s in every.items()},
    }
    caption = f"Figure 3. {done.cell.label} on seen and unseen subgroups."
    yield Figure(panel.named("figure-3"), caption, grouped_bars(rates, "Error rate"))
    if groups:
        caption = f"Figure 4. {done.cell.label}'s confusion matrices by {parts.group}."
        unmarked = {label: replace(s, shared_attacks=False) for label, s in groups.items()}
        yield replace(confusion_matrices(panel.named("figure-4"), unmarked), caption=caption)


def _group_tests(panel: Panel, group: str) -> list[Block]:
    rows = [
        (
            *(done.cell.label, METRIC_NAMES[c.metric], c.a, c.b),
            f"{points(c.difference.value, signed=True)}\n{difference_interval(c)}",
            p_text(c.p_adjusted),
            verdict_text(c),
        )
        for done in panel.shown
        for c in done.overall.groups[group].comparisons
        if c.metric in METRIC_NAMES
    ]
    if not rows:
        return [f"Test holds fewer than two values of {group}, so there is no gap to test."]
    header = ("Model", "Measure", "A", "B", "A less B, points", "p, Holm", "Verdict")
    return [TextTable(panel.named("group-tests"), "Groups, tested over subjects.", header, rows)]


def _reductions(panel: Panel, parts: Parts) -> list[Block]:
    models: Mapping[str, Finished] = {done.cell.model: done for done in panel.shown}
    rows = []
    for found in reductions(models, parts.group, parts.facts.seen_groups):
        change = found.change
        gone = gap_reduction(change.baseline, change.other)
        gaps = (points(change.other), points(change.baseline))
        tested = (
            NOTHING if gone is None else f"{gone:.0%}",
            p_text(found.p_adjusted),
            found.verdict,
        )
        rows.append((models[found.model].cell.label, found.scope, found.measure, *gaps, *tested))
    caption = (
        "The largest gap between two groups, in points, and its reduction against ResNet18. The "
        "accuracy gap is the paper's equation 1, and the seen groups' ACER gap its headline. "
        "A negative reduction is a wider gap. A detector that fails every group alike has no gap, "
        "so read this beside table I."
    )
    header = ("Model", "Groups", "Gap in", "Gap", "ResNet18's", "Reduction", "p, Holm", "Verdict")
    return [TextTable(panel.named("gap-reductions"), caption, header, rows)] if rows else []
