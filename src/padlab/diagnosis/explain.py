"""`padlab explain`: from a detector and captures to the page."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Unpack

import polars as pl

from padlab.data.reading import Reading
from padlab.data.sources import SampleSource, input_files, load_samples
from padlab.diagnosis.cases import make_case
from padlab.diagnosis.describing import Describer
from padlab.diagnosis.mistakes import KIND, MISTAKES, POSITION, with_kinds, worst_first
from padlab.diagnosis.page import render_page
from padlab.ready.names import DEFAULT_DETECTOR
from padlab.runtime.imaging.faces import FaceFinder
from padlab.runtime.judge import Roi
from padlab.scoring.detector import Detector, opened
from padlab.scoring.rows import check_rows
from padlab.scoring.thresholds import own_threshold
from padlab.support.errors import PadlabError
from padlab.support.files import write_file
from padlab.support.options import option, with_keywords
from padlab.support.outputs import check_file
from padlab.tables.columns import MEASURES, ROOT, attribute_columns, with_optional_columns
from padlab.tables.values import as_names, find_column

_MOST_VALUES = 20
"""A column with more is no default filter."""


@dataclass(frozen=True)
class Explanation:
    path: Path
    """The page."""
    captures: int
    counts: dict[str, int]
    """Of accepted attacks, rejected bona fide captures, and captures with no decision."""
    shown: int


@with_keywords
def explain(
    detector: Detector | str | os.PathLike[str],
    samples: SampleSource,
    *,
    out: str | os.PathLike[str],
    by: str | Sequence[str] = (),
    limit: int = 48,
    group: str | None = None,
    roi: Roi = "auto",
    overwrite: bool = False,
    **reading: Unpack[Reading],
) -> Explanation:
    """Write a page of the misjudged and undecided captures, which only its owner can read.

    Of captures with no label, it shows those nearest the threshold, which are the ones to label.

    `by` names the columns to filter by, and `limit` is the most captures shown. `group` is as for
    `Detector.score`, and `reading` holds the options of `load_samples`.
    """
    out = Path(out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise PadlabError(f"{option('out')} {out} must end in .html.")
    if limit < 1:
        raise PadlabError(f"{option('limit')} is at least 1, not {limit}.")
    samples = load_samples(samples, labelled=False, **reading)
    check_file(out, overwrite=overwrite, inputs=input_files(samples.source))
    columns = _filter_columns(samples.table, as_names(by))
    judge = opened(detector, roi)

    scores = with_kinds(with_optional_columns(judge.score(samples, group=group)))
    rows = worst_first(scores, own_threshold(judge.spec.threshold), columns, limit)
    rows = rows.with_columns(samples.table[ROOT].gather(rows[POSITION]))
    frames = samples.source.frames
    cases = check_rows(
        judge, rows, "Describing", partial(make_case, judge, _describer(judge)), frames=frames
    )
    write_file(out, render_page(judge, samples, scores, cases, columns), private=True)
    counts = {kind: scores.filter(pl.col(KIND) == kind).height for kind in MISTAKES}
    return Explanation(out, scores.height, counts, len(cases))


def _describer(detector: Detector) -> Describer:
    """From what the detector has at hand, so that explaining downloads nothing."""
    finder = detector.locator.finder
    if not isinstance(finder, FaceFinder):
        return Describer(None, None)
    return (
        Describer.complete()
        if detector.spec.model.startswith(DEFAULT_DETECTOR)
        else Describer(finder, None)
    )


def _filter_columns(table: pl.DataFrame, named: Sequence[str]) -> list[str]:
    if named:
        return list(dict.fromkeys(find_column(table, name, option("by")) for name in named))
    counts = {
        name: table[name].drop_nulls().n_unique()
        for name in attribute_columns(table)
        if name not in MEASURES
    }
    return [name for name, count in counts.items() if 1 < count <= _MOST_VALUES]
