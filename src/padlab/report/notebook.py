"""Showing audits and comparisons in a notebook, and drawing them on the caller's axes."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from padlab.auditing.result import AuditFigures
from padlab.auditing.side_by_side import ComparisonFigures
from padlab.auditing.summary import Summary
from padlab.report import tables
from padlab.report.better import comparison_answers
from padlab.report.comparison_tables import paired_table
from padlab.report.findings import audit_findings, non_response_note
from padlab.report.opening import answers
from padlab.report.page import QuestionAndAnswer, TextTable, html_templates
from padlab.report.plots import draw_det
from padlab.report.plotting import styled
from padlab.report.wording import column_in_words
from padlab.support.errors import PadlabError

_BY_GROUP = ("Bona fide not accepted", "APCER (worst type)", "EER")


def audit_html(audit: AuditFigures) -> str:
    by_group = [
        tables.groups_table("", f"By {column_in_words(column)}", column, grouping.values, _BY_GROUP)
        for column, grouping in audit.groups.items()
    ]
    rates = _rates({"Dev" if audit.on_dev else "Test": audit.overall}, tables.threshold_text(audit))
    said = answers({"": audit})
    return _html(said, audit.warnings, audit_findings(audit), [rates, *by_group])


def comparison_html(result: ComparisonFigures) -> str:
    overall = {name: audit.overall for name, audit in result.audits.items()}
    shown = [_rates(overall, "Each detector is at its own threshold."), paired_table(result)]
    findings = non_response_note(result.audits.values())
    return _html(comparison_answers(result), result.warnings, findings, shown)


def _rates(summaries: Mapping[str, Summary], threshold: str) -> TextTable:
    return tables.measures_table(
        "", f"{threshold} Under each figure is its 95% interval.", summaries, tables.all_cells
    )


def _html(
    said: Sequence[QuestionAndAnswer],
    warnings: Sequence[str],
    findings: Sequence[str],
    shown: Sequence[TextTable],
) -> str:
    template = html_templates().get_template("notebook.html")
    return template.render(warnings=warnings, answers=said, findings=findings, tables=shown)


def draw_summaries(summaries: Mapping[str, Summary], axes: Axes | None) -> Axes:
    curves = {name: summary.curve for name, summary in summaries.items() if summary.curve}
    if not curves:
        raise PadlabError(
            "A DET curve needs scores of both classes, and this audit lacks them. Audit a table "
            "that has scores for both bona fide captures and attacks.",
            "no_scores",
        )
    if axes is None:
        from matplotlib import pyplot

        axes = styled(pyplot.subplots(figsize=(4.8, 4.2), layout="constrained")[1])
    points = {n: (s.apcer_pooled.rate or 0.0, s.bpcer.rate or 0.0) for n, s in summaries.items()}
    draw_det(axes, curves, points)
    return axes
