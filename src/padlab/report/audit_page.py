"""Writing an audit as audit.json and report.html."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from padlab.auditing.all_figures import all_figures
from padlab.auditing.columns import UNKNOWN
from padlab.auditing.groups import Grouping
from padlab.auditing.result import AuditFigures, Transactions, Videos
from padlab.auditing.summary import Summary
from padlab.metrics.curves import Curve
from padlab.report import opening, plots, tables
from padlab.report.findings import audit_findings
from padlab.report.html import write_page
from padlab.report.method import RETRIES, TERMS, method_section
from padlab.report.opening_figures import summary_plot, summary_table
from padlab.report.page import Block, Figure, Page, Section, TextTable
from padlab.report.plotting import COLOURS
from padlab.report.requirement_text import requirements_section
from padlab.report.search_text import search_section
from padlab.report.tables import group_comparisons
from padlab.report.wording import column_in_words, intervals_of, margin_text
from padlab.support.files import write_json
from padlab.tables.write import write_report_table

AUDIT_NAME = "audit.json"

_BONA_FIDE = ("Bona fide not accepted", "BPCER", "BPNRR")
_ATTACKS = ("APCER (worst type)", "APCER (pooled)", "APNRR")
_COMBINED = ("ACER (worst type)", "ACER (pooled)", "Accuracy", "EER", "AUC")
_TARGETS = (
    *(f"BPCER at APCER {target}% (worst type)" for target in (1, 5, 10)),
    "APCER (worst type) at BPCER 1%",
)
_TYPES_PER_TABLE = 5
_MOST_PAIRS = 200
"""The most rows in a table of pairs. The 4,950 pairs of 100 groups would fill 300 pages."""


def write_audit(
    audit: AuditFigures, folder: Path, page: Page, extra_keys: Mapping[str, object]
) -> Path:
    figures = audit.to_dict()
    write_report_table(
        all_figures(figures), folder / "tables" / "all-figures.csv", private=page.private
    )
    write_json(folder / AUDIT_NAME, {**figures, **extra_keys}, private=True)
    return write_page(page, folder)


def audit_page(
    audit: AuditFigures, title: str, warnings: Sequence[str] = (), sections: Sequence[Section] = ()
) -> Page:
    """Build an audit's report.

    `warnings` are shown at the top, with the audit's own caveats. `sections` follow its results.
    """
    results = [_section(*_at_threshold(audit)), _section(*_over_thresholds(audit))]
    if audit.threshold_source == "test":
        results.reverse()
    results += [
        _section(f"By {column_in_words(column)}", _by_group(audit, column, grouping))
        for column, grouping in audit.groups.items()
    ]
    if audit.videos:
        results.append(_section("Per video", _per_video(audit.videos)))
    if audit.transactions:
        results.insert(0, _section("Per transaction", _per_transaction(audit.transactions)))
    results.append(_section("Captures with no decision", tables.non_response_tables(audit)))
    results.append(_section("Instruments", [tables.instruments_table(audit)]))
    results.append(_section("Processing times", [tables.times_table(audit)]))
    alone = {"": audit}
    roles = _section("How the table was read", [tables.roles_table(audit)])
    shared = _section(
        "Rows in both dev and test", [tables.shared_rows_text(audit)] if audit.shared_rows else []
    )
    method = method_section(audit.margin, verdicts=bool(audit.groups), groups=bool(audit.groups))
    every = [
        TERMS,
        requirements_section(alone),
        search_section(audit.search),
        *results,
        *sections,
        shared,
        roles,
        method,
    ]
    first = list(dict.fromkeys(filter(None, [audit.people_warning, *warnings, *audit.caveats])))
    return Page(
        title,
        [section for section in every if section.blocks],
        first,
        audit_findings(audit),
        opening.answers(alone),
        [summary_table(alone), summary_plot(alone)],
        audit.notes,
        personal_columns=audit.personal_columns,
    )


def _section(title: str, blocks: Iterable[Block]) -> Section:
    return Section(title, [b for b in blocks if not isinstance(b, TextTable) or b.rows])


def _sets(audit: AuditFigures) -> dict[str, Summary]:
    if audit.on_dev:
        return {"Dev": audit.overall}
    return {"Test": audit.overall} | ({"Dev": audit.dev} if audit.dev else {})


def _at_threshold(audit: AuditFigures) -> tuple[str, list[Block]]:
    overall = audit.overall
    caption = f"Rates at the threshold, with 95% intervals. {tables.sizes_text(overall)}"
    if len(overall.apcer) > 1:
        caption += " The interval of the worst type allows for another type being the true worst."
    blocks: list[Block] = [
        tables.threshold_text(audit),
        tables.measures_table("rates", caption, _sets(audit), tables.rate_cells),
    ]
    if audit.threshold is not None and overall.misclassified.total:
        thresholds = [audit.threshold, *audit.rule.group_thresholds.values()]
        plot = plots.histogram(overall.presentations, thresholds, audit.rule.sign)
        blocks.append(Figure("scores", "Scores of the two classes.", plot))
    blocks.append(tables.confusion_matrices("", {"All captures": overall}))
    on_test = audit.threshold_source == "test"
    return "At a threshold chosen on the test set" if on_test else "At the threshold", blocks


def _over_thresholds(audit: AuditFigures) -> tuple[str, list[Block]]:
    overall, title = audit.overall, "Over all thresholds"
    if overall.curve is None:
        return title, []
    curves, live = {"all attacks": overall.curve}, overall.presentations.bona_fide.scores
    types = overall.presentations.answered_types
    if len(types) > 1:
        worst = sorted(types, key=lambda kind: -(overall.apcer[kind].rate or 0))[: len(COLOURS) - 1]
        curves |= {kind: Curve(live, types[kind].scores) for kind in worst}
    point = {"all attacks": (overall.apcer_pooled.rate or 0.0, overall.bpcer.rate or 0.0)}
    caption = "Figures that need no fixed threshold, from each set's own curve, with 95% intervals."
    return title, [
        Figure(
            "det",
            "DET curves. The dot marks the rates at the decisions that were counted.",
            plots.det_plot(curves, point),
        ),
        Figure("roc", "ROC curves.", plots.roc_plot(curves)),
        tables.measures_table("threshold-free", caption, _sets(audit), tables.curve_cells),
    ]


def _by_group(audit: AuditFigures, column: str, grouping: Grouping) -> Iterator[Block]:
    values = grouping.values
    if audit.threshold_source == "test":
        yield "The threshold for these rates was chosen on the test set."
    yield _forest(audit.overall, column, grouping)
    yield tables.subjects_table(column, values)
    kinds = (
        [f"APCER, {kind}" for kind in audit.overall.apcer] if len(audit.overall.apcer) > 1 else []
    )
    parts = [
        ("bona-fide", "Rates for bona fide captures, with 95% intervals.", _BONA_FIDE),
        (
            "attacks",
            "Rates for attacks. Groups may have different mixes of attack types.",
            _ATTACKS,
        ),
        *(
            ("", "APCER for each attack type.", tuple(kinds[start : start + _TYPES_PER_TABLE]))
            for start in range(0, len(kinds), _TYPES_PER_TABLE)
        ),
        ("", "Rates for bona fide captures and attacks together.", _COMBINED),
        ("", "Rates at fixed targets, read from each group's own curve.", _TARGETS),
    ]
    for name, caption, measures in parts:
        yield tables.groups_table(name and f"{name}-by-{column}", caption, column, values, measures)
    yield tables.gaps_table(column, grouping)
    tests, margin = group_comparisons(grouping), margin_text(audit.margin)
    for name, sides in (
        ("rest", "Each group against all the rest"),
        ("pairs", "Each pair of groups"),
    ):
        caption = f"{sides}. Rates shown to lie within {margin} of each other are equivalent."
        own = [test for test in tests if test.against_rest == (name == "rest")]
        most = None if name == "rest" else _MOST_PAIRS
        yield tables.comparisons_table(f"{name}-by-{column}", caption, own, most)
    yield tables.what_if_table(column, grouping)
    yield tables.confusion_matrices("", values)


def _forest(overall: Summary, column: str, grouping: Grouping) -> Figure:
    values = grouping.values
    refused = {name: {"": s.not_accepted} for name, s in values.items()}
    attacks = {name: {"": s.apcer_pooled} for name, s in values.items() if not s.shared_attacks}
    panels = [
        plots.Panel("Bona fide not accepted", refused, overall.not_accepted.rate),
        plots.Panel("APCER, pooled", attacks, overall.apcer_pooled.rate),
    ]
    caption = (
        f"Each group with its {intervals_of(overall)}. A hollow dot means few "
        "people. The dashed line is the rate over all captures."
    )
    if UNKNOWN in values:
        caption += f" Rows with no {column_in_words(column)} are shown as {UNKNOWN}."
    return Figure(f"forest-by-{column}", caption, plots.forest_plot(panels))


def _per_transaction(transactions: Transactions) -> Iterator[Block]:
    yield f"{RETRIES} The later sections count single attempts."
    columns = {"Transactions": transactions.overall}
    columns |= {"First attempts": transactions.first_attempt} if transactions.first_attempt else {}
    sizes = tables.sizes_text(transactions.overall, "transaction")
    caption = f"Rates over transactions, with 95% intervals. {sizes}"
    yield tables.measures_table("per-transaction", caption, columns, tables.rate_cells)
    measures = ("Bona fide not accepted", "APCER (worst type)", "APCER (pooled)")
    for column, grouping in transactions.groups.items():
        yield tables.groups_table("", "Rates over transactions.", column, grouping.values, measures)


def _per_video(videos: Videos) -> Iterator[Block]:
    rule = {
        "median": "that of its median frame, where a frame with no decision ranks lowest",
        "mean": "the mean over its frames that got a decision",
    }[videos.score]
    yield (
        "The figures above count frames, and these count videos, at the same threshold. A video's "
        f"score is {rule}."
    )
    yield tables.measures_table(
        "per-video",
        "Rates over videos, with 95% intervals.",
        {"Videos": videos.overall},
        tables.all_cells,
    )
    measures = ("Bona fide not accepted", "BPCER", "APCER (worst type)", "APCER (pooled)", "EER")
    for column, values in videos.groups.items():
        yield tables.groups_table("", "Rates over videos.", column, values, measures)
