"""Rendering the page of mistakes as one self-contained HTML file."""

import base64
import hashlib
from collections.abc import Iterator, Sequence

import polars as pl

from padlab.data.samples import Samples
from padlab.diagnosis import counts
from padlab.diagnosis.cases import Case
from padlab.diagnosis.fitting import fitting_warnings
from padlab.diagnosis.mistakes import KIND, KINDS
from padlab.diagnosis.sentences import about_capture, about_label, about_person
from padlab.report.page import Page, Section, html_templates
from padlab.scoring.detector import Detector
from padlab.support.advice import CodedWarning


def summary_page(
    detector: Detector, samples: Samples, scores: pl.DataFrame, columns: Sequence[str]
) -> Page:
    """Return what stands above the pictures: the warnings, the answers and the counts."""
    tables = [counts.overall_table(scores), counts.reasons_table(scores)]
    tables += [counts.group_table(scores, column) for column in columns]
    return Page(
        f"Captures that {detector.name} got wrong or is unsure of",
        [Section("All counts", [table for table in tables if table.rows])],
        list(_warnings(detector, samples, scores)),
        answers=counts.explain_answers(scores),
    )


def render_page(
    page: Page,
    detector: Detector,
    samples: Samples,
    scores: pl.DataFrame,
    cases: Sequence[Case],
    columns: Sequence[str],
) -> str:
    templates = html_templates()
    script = templates.get_template("explain.js").render()
    return templates.get_template("explain.html").render(
        page=page,
        detector=detector,
        samples=samples,
        mistakes=scores[KIND].count(),
        cases=cases,
        sections={kind: [case for case in cases if case.row[KIND] == kind] for kind in KINDS},
        filters={name: scores[name].unique().sort(nulls_last=True).to_list() for name in columns},
        no_value=counts.NO_VALUE,
        sentences=lambda case: f"{about_capture(case.described)} {about_person(case.row, scores)}",
        about_label=about_label,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _warnings(detector: Detector, samples: Samples, scores: pl.DataFrame) -> Iterator[str]:
    if samples.synthetic:
        yield CodedWarning("These captures are synthetic.", "synthetic")
    if detector.spec.synthetic:
        yield CodedWarning("This detector was trained on synthetic captures.", "synthetic")
    yield from fitting_warnings(scores)
