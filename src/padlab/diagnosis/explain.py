"""`padlab.explain`, which writes a page of the captures that a detector got wrong."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Unpack

import polars as pl

from padlab.data.reading import Reading
from padlab.data.sources import SampleSource, input_files, load_samples
from padlab.diagnosis.cases import make_case
from padlab.diagnosis.describing import Describer
from padlab.diagnosis.mistakes import KIND, MISTAKES, POSITION, UNDECIDED, with_kinds, worst_first
from padlab.diagnosis.page import render_page, summary_page
from padlab.ready.names import DEFAULT_DETECTOR
from padlab.report.page import Page
from padlab.runtime.imaging.faces import FaceFinder
from padlab.runtime.judge import Roi
from padlab.scoring.detector import Detector, opened
from padlab.scoring.rows import check_rows
from padlab.scoring.thresholds import row_threshold
from padlab.support.errors import PadlabError
from padlab.support.files import write_file
from padlab.support.options import option, with_keywords
from padlab.support.outputs import check_file
from padlab.tables.columns import MEASURES, ROOT, attribute_columns, with_optional_columns
from padlab.tables.values import as_names, find_column

_MOST_VALUES = 20
"""A column with more values than this is not offered as a filter, unless `by` names it."""


@dataclass(frozen=True)
class Explanation:
    path: Path
    """The path of the page."""
    captures: int
    counts: dict[str, int]
    """The counts of accepted attacks, rejected bona fide and captures with no decision."""
    shown: int
    summary: Page = field(repr=False)
    """What the page says above its pictures."""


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
    """Write a page that shows the captures which a detector got wrong or could not judge.

    The worst mistakes come first, each with the crops that the detector saw. Of captures with no
    label, the page shows those nearest the threshold, which are the most useful ones to label.
    The page holds pictures of people, so only its owner can read the file.

    Parameters
    ----------
    detector : Detector, str or path
        A detector, its folder, or the name of a ready one such as "padlab-face".
    samples : Samples, path or data frame
        The captures, in any form that `load_samples` takes or returns. Labels are optional.
    out : str or path
        The page to write. Its name must end in .html.
    by : str or sequence of str, default=()
        The columns that the page can be filtered by. By default, these are the attribute columns
        that have from 2 to 20 values.
    limit : int, default=48
        The largest number of captures to show.
    group : str, default=None
        For a detector with its own threshold or enhancement for each group: the group to assume
        for rows that name none.
    roi : {"auto", "none"}, default="auto"
        Whether to find the face or fingertip ("auto"), or to judge the whole image ("none").
    overwrite : bool, default=False
        Whether to replace an existing file at `out`.
    **reading
        The options of `load_samples`.

    Returns
    -------
    Explanation
        Its `path` is the page, `captures` is the number judged, and `shown` the number on the
        page. `counts` maps each kind of mistake to the number of captures.

    Examples
    --------
    >>> import padlab
    >>> result = padlab.explain("runs/a", "manifest.csv", out="mistakes.html", by="device")
    >>> result.captures
    80
    >>> list(result.counts)
    ['Attacks accepted', 'Bona fide rejected', 'No decision']
    """
    out = Path(out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise PadlabError(f"{option('out')} {out} must end in .html.", "bad_output")
    if limit < 1:
        raise PadlabError(f"{option('limit')} must be at least 1, not {limit}.", "bad_option")
    samples = load_samples(samples, labelled=False, **reading)
    check_file(out, overwrite=overwrite, inputs=input_files(samples.source))
    columns = _filter_columns(samples.table, as_names(by))
    judge = opened(detector, roi)

    scores = with_kinds(with_optional_columns(judge.score(samples, group=group)))
    rows = worst_first(scores, row_threshold(judge.spec.threshold), columns, limit)
    rows = rows.with_columns(samples.table[ROOT].gather(rows[POSITION]))
    frames = samples.source.frames
    cases = check_rows(
        judge, rows, "Describing", partial(make_case, judge, _describer(judge)), frames=frames
    )
    page = summary_page(judge, samples, scores, columns)
    write_file(out, render_page(page, judge, samples, scores, cases, columns), private=True)
    kinds = MISTAKES if scores["label"].count() else (UNDECIDED,)
    counts = {kind: scores.filter(pl.col(KIND) == kind).height for kind in kinds}
    return Explanation(out, scores.height, counts, len(cases), page)


def _describer(detector: Detector) -> Describer:
    """Build a describer from the detector's own models, so that explaining downloads nothing."""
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
