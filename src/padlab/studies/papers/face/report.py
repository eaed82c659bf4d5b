"""The face paper's tables I to V and figures 1 to 4, and the tests behind its questions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from padlab.auditing.summary import Summary
from padlab.metrics.fairness import gap_reduction
from padlab.report.page import Block, Figure, Section, TextTable
from padlab.report.plots import roc_plot
from padlab.report.tables import confusion_matrices
from padlab.report.wording import NOTHING, area, p_text, verdict_text
from padlab.studies.papers.face import published
from padlab.studies.papers.face.questions import BASELINE, RULES, answers, reductions
from padlab.studies.papers.face.subgroups import PAPERS_THRESHOLD, Subgroups
from padlab.studies.reports.numbers import cell, difference_interval, percent, points
from padlab.studies.reports.plots import grouped_bars
from padlab.studies.reports.results import INTERVALS, FinishedCell, Panel, ReportBody, Results
from padlab.studies.reports.shared_tables import METRIC_NAMES, model_tests, seed_spread
from padlab.support.advice import CodedWarning

_NUMERALS = {"vit-tiny": "II", "deit-s": "III", "resnet18": "IV"}
_THRESHOLDS = {"dev": None, "0.5": PAPERS_THRESHOLD}
_METHOD = (
    "Tables and figures show each model's first seed. The threshold 'dev' is the one that the "
    "detector chose on the dev set, or each group's own if it has thresholds by group. The "
    "threshold 0.5 is the conventional one. As in the paper, APCER and ACER pool the attack "
    "types, and accuracy counts only the captures that got a decision. The zero-shot set holds "
    "the values that were held out by name. If none was, it holds every group and attack type "
    f"that was not trained on. {INTERVALS}"
)


def face_report(results: Results) -> ReportBody:
    design, group = results.design, results.design.group or ""
    sections, findings = [], []
    quotes = False
    for panel in results.panels():
        subgroups = Subgroups(group, design.splits[panel.split])
        quoted = design.data_set == "cefa" and set(subgroups.facts.seen_groups) == {"AF", "EA"}
        quotes |= quoted
        findings += answers(panel, group, subgroups.facts.seen_groups)
        tables = [
            _overall(panel, subgroups, quoted),
            *_subgroups(panel, subgroups, quoted),
            _zero_shot(panel, subgroups, quoted),
        ]
        tests = [
            *_group_tests(panel, group),
            *_reductions(panel, subgroups),
            *model_tests(panel),
            seed_spread(panel, group),
        ]
        sections += [
            Section(panel.titled("Tables"), tables),
            Section(panel.titled("Figures"), list(_figures(panel, subgroups))),
            Section(panel.titled("Tests"), tests),
        ]
    warnings = [published.CAUTION] if quotes else []
    if group != "ethnicity":
        warnings.append(
            CodedWarning(
                f"The groups are the values of '{group}', so 'bias' is a gap between them.",
                "not_comparable",
            )
        )
    return ReportBody(
        [Section("How to read this", [_METHOD, RULES]), *sections], findings, warnings
    )


def _table(
    name: str, caption: str, header: Sequence[str], rows: Sequence[Sequence[str]], quoted: bool
) -> TextTable:
    """Return a table whose last column, the published figures, is kept only if `quoted`.

    Those figures belong only beside results on the paper's own split.
    """
    kept = None if quoted and any(row[-1] != NOTHING for row in rows) else -1
    return TextTable(name, caption, header[:kept], [row[:kept] for row in rows])


def _overall(panel: Panel, subgroups: Subgroups, quoted: bool) -> TextTable:
    rows = []
    for done in panel.first_seed_cells:
        whole: tuple[Summary | None, Summary | None]
        whole = (done.overall.overall, done.audit(threshold=PAPERS_THRESHOLD).overall)
        unseen = (subgroups.zero_shot(done), subgroups.zero_shot(done, PAPERS_THRESHOLD))
        if unseen[0] and unseen[0].misclassified.total == done.overall.overall.misclassified.total:
            whole = (None, None)  # The whole test set is the zero-shot set, so it is shown once.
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


def _subgroups(panel: Panel, subgroups: Subgroups, quoted: bool) -> Iterator[TextTable]:
    header = (
        *(f"{subgroups.group} or attack type", "Captures", "No answer", "Accuracy"),
        *("APCER", "BPCER", "ACER", "At 0.5: APCER, BPCER, ACER", "Published: APCER, BPCER, ACER"),
    )
    order = list(_NUMERALS)
    numbered = sorted(
        panel.first_seed_cells, key=lambda done: (*order, done.cell.model).index(done.cell.model)
    )
    for done in numbered:
        model, rows = done.cell.model, []
        own, cut = (
            [*subgroups.groups(done, t), *subgroups.attack_types(done, t)]
            for t in _THRESHOLDS.values()
        )
        for subgroup, at_cut in zip(own, cut, strict=True):
            s, c, acer = subgroup.summary, at_cut.summary, at_cut.summary.acer_pooled
            rows.append(
                (
                    subgroup.label,
                    f"{s.bpnrr.total + s.apnrr.total:,}",
                    f"{s.bpnrr.errors + s.apnrr.errors:,}",
                    cell(s.accuracy),
                    cell(s.apcer_pooled),
                    cell(s.bpcer),
                    cell(s.acer_pooled),
                    ", ".join(
                        map(
                            percent,
                            (c.apcer_pooled.rate, c.bpcer.rate, acer.value if acer else None),
                        )
                    ),
                    published.SUBGROUPS.get(model, {}).get(subgroup.value, NOTHING),
                )
            )
        number = f"Table {_NUMERALS[model]}. " if model in _NUMERALS else ""
        caption = (
            f"{number}{done.cell.label} by subgroup. An attack type's row counts only the groups "
            "seen in training, if the test set has any."
        )
        name = f"table-{order.index(model) + 2}" if model in order else f"subgroups-{model}"
        yield _table(panel.named(name), caption, header, rows, quoted)


def _zero_shot(panel: Panel, subgroups: Subgroups, quoted: bool) -> Block:
    rows = []
    for done in panel.first_seed_cells:
        for name, threshold in _THRESHOLDS.items():
            if s := subgroups.zero_shot(done, threshold):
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


def _figures(panel: Panel, subgroups: Subgroups) -> Iterator[Block]:
    unseen = {done.cell.label: subgroups.zero_shot(done) for done in panel.first_seed_cells}
    whole = {done.cell.label: done.overall.overall for done in panel.first_seed_cells}
    summaries, rows = (unseen, "zero-shot") if all(unseen.values()) else (whole, "test")
    if curves := {label: s.curve for label, s in summaries.items() if s and s.curve}:
        caption = f"Figure 1. ROC curves on the {rows} set."
        yield Figure(panel.named("figure-1"), caption, roc_plot(curves))
    acers = {
        done.cell.label: {
            subgroup.label: subgroup.summary.acer_pooled for subgroup in subgroups.groups(done)
        }
        for done in panel.first_seed_cells
    }
    caption = f"Figure 2. ACER by {subgroups.group}, with 95% intervals over subjects."
    yield Figure(panel.named("figure-2"), caption, grouped_bars(acers, "ACER"))
    for done in (done for done in panel.first_seed_cells if done.cell.model == BASELINE):
        yield from _baseline_figures(panel, subgroups, done)


def _baseline_figures(panel: Panel, subgroups: Subgroups, done: FinishedCell) -> Iterator[Block]:
    groups = {subgroup.label: subgroup.summary for subgroup in subgroups.groups(done)}
    every = groups | {subgroup.label: subgroup.summary for subgroup in subgroups.attack_types(done)}
    rates = {
        "APCER": {label: s.apcer_pooled.estimate for label, s in every.items()},
        "BPCER": {label: s.bpcer.estimate for label, s in every.items()},
        "ACER": {label: s.acer_pooled for label, s in every.items()},
    }
    caption = f"Figure 3. {done.cell.label} on seen and unseen subgroups."
    yield Figure(panel.named("figure-3"), caption, grouped_bars(rates, "Error rate"))
    if groups:
        caption = f"Figure 4. {done.cell.label}'s confusion matrices by {subgroups.group}."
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
        for done in panel.first_seed_cells
        for c in done.overall.groups[group].comparisons
        if c.metric in METRIC_NAMES
    ]
    if not rows:
        return [f"The test set holds fewer than two values of {group}, so there is no gap to test."]
    header = ("Model", "Measure", "A", "B", "A less B, points", "p, Holm", "Verdict")
    return [
        TextTable(
            panel.named("group-tests"),
            "Differences between groups, tested with the subject as the unit.",
            header,
            rows,
        )
    ]


def _reductions(panel: Panel, subgroups: Subgroups) -> list[Block]:
    models: Mapping[str, FinishedCell] = {done.cell.model: done for done in panel.first_seed_cells}
    rows = []
    for found in reductions(models, subgroups.group, subgroups.facts.seen_groups):
        change = found.change
        reduction = gap_reduction(change.baseline, change.other)
        gaps = (points(change.other), points(change.baseline))
        tested = (
            NOTHING if reduction is None else f"{reduction:.0%}",
            p_text(found.p_adjusted),
            found.verdict,
        )
        rows.append((models[found.model].cell.label, found.scope, found.measure, *gaps, *tested))
    caption = (
        "The largest gap between two groups, in percentage points, and how much smaller it is "
        "than ResNet18's. The accuracy gap is the paper's equation 1, and the ACER gap between "
        "the seen groups is its main result. A negative reduction means a wider gap. A detector "
        "that fails every group equally has no gap, so read this table together with table I."
    )
    header = ("Model", "Groups", "Gap in", "Gap", "ResNet18's", "Reduction", "p, Holm", "Verdict")
    return [TextTable(panel.named("gap-reductions"), caption, header, rows)] if rows else []
