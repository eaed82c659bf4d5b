"""Rendering the page of mistakes as one self-contained HTML file."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from padlab.data.samples import Samples
from padlab.diagnosis.cases import Case
from padlab.diagnosis.mistakes import (
    ACCEPTED,
    KIND,
    KINDS,
    MISTAKES,
    REJECTED,
    UNDECIDED,
    UNLABELLED,
)
from padlab.diagnosis.sentences import about_capture, about_person
from padlab.report.page import html_templates
from padlab.scoring.detector import Detector
from padlab.tables.columns import FITTED
from padlab.tables.labels import ATTACK, BONA_FIDE

_NO_VALUE = "(none)"


@dataclass(frozen=True)
class Filter:
    column: str
    counts: dict[str | None, list[str]]
    """For each value of the column, the count of each kind of mistake, such as "3 of 40"."""


def render_page(
    detector: Detector,
    samples: Samples,
    scores: pl.DataFrame,
    cases: Sequence[Case],
    columns: Sequence[str],
) -> str:
    templates = html_templates()
    script = templates.get_template("explain.js").render()
    return templates.get_template("explain.html").render(
        detector=detector,
        samples=samples,
        warnings=list(_warnings(detector, samples, scores)),
        kinds=MISTAKES,
        overall=_counts(scores),
        mistakes=scores[KIND].count(),
        cases=cases,
        sections={kind: [case for case in cases if case.row[KIND] == kind] for kind in KINDS},
        filters=[_filter(scores, column) for column in columns],
        no_value=_NO_VALUE,
        sentences=lambda case: f"{about_capture(case.described)} {about_person(case.row, scores)}",
        unlabelled=UNLABELLED,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _filter(scores: pl.DataFrame, column: str) -> Filter:
    groups = scores.sort(column, nulls_last=True).partition_by(column, as_dict=True)
    return Filter(column, {value: _counts(own) for (value,), own in groups.items()})


def _counts(scores: pl.DataFrame) -> list[str]:
    totals = {
        ACCEPTED: scores.filter(label=ATTACK).height,
        REJECTED: scores.filter(label=BONA_FIDE).height,
        UNDECIDED: scores.height,
    }
    return [
        f"{(scores[KIND] == kind).sum():,} of {total:,}" if total else "–"
        for kind, total in totals.items()
    ]


def _warnings(detector: Detector, samples: Samples, scores: pl.DataFrame) -> Iterator[str]:
    yield "This page holds pictures of people. Keep it as private as the captures themselves."
    if samples.synthetic:
        yield "These captures are synthetic."
    if detector.spec.synthetic:
        yield "This detector was trained on synthetic captures."
    if fitted := int(scores[FITTED].is_in(["train", "dev"]).sum()):
        yield (
            f"The detector was fitted on {fitted:,} of these captures, so they are not a fair test."
        )
