"""Writing a comparison of detectors as comparison.json and report.html."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from padlab.auditing.side_by_side import ComparisonFigures
from padlab.report import plots, tables
from padlab.report.better import comparison_answers
from padlab.report.comparison_tables import gaps_table, mcnemar_table, paired_table
from padlab.report.findings import non_response_note
from padlab.report.html import write_page
from padlab.report.method import RETRIES, TERMS, method_section
from padlab.report.opening_figures import summary_plot, summary_table
from padlab.report.page import Block, Figure, Page, Section, TextTable
from padlab.report.requirement_text import requirements_section
from padlab.report.search_text import search_section
from padlab.report.tables import group_comparisons
from padlab.report.wording import cell, column_in_words, decimals, joined
from padlab.support.files import write_json


def write_comparison(
    result: ComparisonFigures, folder: Path, page: Page, extra_keys: Mapping[str, object]
) -> Path:
    write_json(folder / "comparison.json", {**result.to_dict(), **extra_keys}, private=True)
    return write_page(page, folder)


def comparison_page(result: ComparisonFigures, title: str | None) -> Page:
    audits, first = result.audits, result.audits[result.baseline]
    sections = [
        TERMS,
        requirements_section(audits),
        Section("Side by side", list(_side_by_side(result))),
        Section("Differences", [paired_table(result), mcnemar_table(result)]),
        *(
            Section(f"By {column_in_words(column)}", list(_by_group(result, column)))
            for column in first.groups
        ),
        *(search_section(audit.search, name) for name, audit in audits.items()),
        Section("Instruments", [tables.instruments_table(first)] if first.instruments else []),
        Section("Rows in both dev and test", list(_shared_rows(result))),
        Section("How the tables were read", [tables.roles_table(a, n) for n, a in audits.items()]),
        method_section(first.margin, verdicts=True, groups=bool(first.groups)),
    ]
    return Page(
        title or " against ".join(audits),
        [section for section in sections if section.blocks],
        result.caveats,
        non_response_note(audits.values()),
        comparison_answers(result),
        [summary_table(audits), summary_plot(audits)],
        result.notes,
        personal_columns=sorted({c for audit in audits.values() for c in audit.personal_columns}),
    )


def _shared_rows(result: ComparisonFigures) -> Iterator[Block]:
    """Yield a paragraph for each set of detectors that have the same rows in both dev and test."""
    alike: dict[tuple[object, ...], list[str]] = {}
    for name, audit in result.audits.items():
        alike.setdefault(tuple(row["capture"] for row in audit.shared_rows), []).append(name)
    for rows, names in alike.items():
        if rows:
            yield tables.shared_rows_text(result.audits[names[0]], joined(names))


def _side_by_side(result: ComparisonFigures) -> Iterator[Block]:
    yield f"All the figures cover the same {result.captures:,} captures."
    yield from (f"{name}: {tables.threshold_text(audit)}" for name, audit in result.audits.items())
    overall = {name: audit.overall for name, audit in result.audits.items()}
    sizes = tables.sizes_text(overall[result.baseline])
    caption = f"Rates at each detector's threshold, with 95% intervals. {sizes}"
    yield tables.measures_table("rates", caption, overall, tables.rate_cells)
    if curves := {name: summary.curve for name, summary in overall.items() if summary.curve}:
        points = {n: (s.apcer_pooled.rate or 0.0, s.bpcer.rate or 0.0) for n, s in overall.items()}
        named = f" of {next(iter(curves))}" if len(curves) == 1 else "s"
        yield Figure(
            "det", f"DET curve{named}. A dot marks a threshold.", plots.det_plot(curves, points)
        )
        yield Figure("roc", f"ROC curve{named}.", plots.roc_plot(curves))
        caption = "Figures that need no fixed threshold, with 95% intervals."
        yield tables.measures_table("threshold-free", caption, overall, tables.curve_cells)
    if videos := {name: a.videos.overall for name, a in result.audits.items() if a.videos}:
        caption = "Rates over videos, each scored by its median frame."
        yield tables.measures_table("per-video", caption, videos, tables.rate_cells)
    if each := {name: a.transactions for name, a in result.audits.items() if a.transactions}:
        whole = {name: own.overall for name, own in each.items()}
        caption = f"{RETRIES} {tables.sizes_text(next(iter(whole.values())), 'transaction')}"
        yield tables.measures_table("per-transaction", caption, whole, tables.rate_cells)
        if first := {name: own.first_attempt for name, own in each.items() if own.first_attempt}:
            yield tables.measures_table("", "Rates over first attempts.", first, tables.rate_cells)


def _by_group(result: ComparisonFigures, column: str) -> Iterator[Block]:
    groupings = {name: audit.groups[column] for name, audit in result.audits.items()}
    groups = groupings[result.baseline].values
    yield tables.subjects_table(column, groups)
    measures = {"not_accepted": "Bona fide not accepted.", "apcer_pooled": "APCER, pooled."}
    digits = decimals(s for g in groupings.values() for s in g.values.values())
    for measure, caption in measures.items():
        rows = [
            (
                group,
                *(cell(getattr(own.values[group], measure), digits) for own in groupings.values()),
            )
            for group in groups
        ]
        yield TextTable(f"{measure}-by-{column}", caption, (column, *groupings), rows)
    for name, audit in result.audits.items():
        if audit.transactions:
            values, caption = audit.judged.groups[column].values, f"Transactions of {name}."
            yield tables.groups_table("", caption, column, values, ["Bona fide not accepted"])
    yield gaps_table(result, column)
    for name, grouping in groupings.items():
        if differing := [c for c in group_comparisons(grouping) if c.verdict == "differs"]:
            caption = f"The groups whose rates differ with {name}."
            yield tables.comparisons_table(f"{name}-pairs-by-{column}", caption, differing)
