"""`padlab.stress`, which tests a detector on copies of captures spoilt by blur, noise and more."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Unpack

import numpy as np
import polars as pl

from padlab.auditing.reading.score_tables import sign_of
from padlab.auditing.rules import DecisionRule
from padlab.data.captures import FileRows, decode_rows, map_files, require_files, with_frames
from padlab.data.reading import Reading
from padlab.data.samples import Samples, box_of
from padlab.data.sources import SampleSource, input_files, load_samples
from padlab.data.synthetic.conditions import CONDITIONS
from padlab.data.synthetic.media import as_float_image, as_pixels
from padlab.diagnosis.breaks import (
    IS_LOST,
    UNSPOILT,
    Break,
    breaks_of,
    failing_unspoilt,
    stress_rates,
)
from padlab.diagnosis.tested import Tested, of_detector, of_function
from padlab.runtime.imaging.boxes import Box, judged_boxes
from padlab.runtime.judge import Roi
from padlab.runtime.results import Result
from padlab.scoring.detector import Detector, opened
from padlab.scoring.function import DEFAULT_RETRIES, DEFAULT_TIMEOUT, Answer, Function
from padlab.scoring.rows import with_groups
from padlab.scoring.seen import fitted_roles, with_seen_people
from padlab.support.errors import CaptureError, PadlabError, listing
from padlab.support.files import staged_folder
from padlab.support.options import option, with_keywords
from padlab.support.outputs import check_folder
from padlab.support.user_code import names_function
from padlab.tables.columns import CONDITION, RESULTS, ROOT, SEVERITY, visible
from padlab.tables.header import column_name
from padlab.tables.values import OneOrMore, as_names, find_column
from padlab.tables.write import write_report_table, write_table

_WRITTEN = ("scores.csv", "report.html", "plots", "tables")
_CAPTURE = "_capture"
_SCHEMA = {CONDITION: pl.String, SEVERITY: pl.Int64, "score": pl.Float64}
_SCHEMA |= dict.fromkeys(("decision", "code", "reason"), pl.String)


@dataclass(frozen=True)
class Stress:
    path: Path
    """The path of the report."""
    scores: pl.DataFrame
    """The score table, with a row for each capture, condition and severity."""
    rates: pl.DataFrame
    """Each measure's errors by group, condition and severity, and those on unspoilt captures."""
    breaks: Sequence[Break]
    """The mildest change that breaks each measure, for everyone and for each group."""
    warnings: Sequence[str]
    """What a reader should know before relying on the figures."""

    @property
    def failures(self) -> int:
        """The number of pictures on which a function raised an exception or ran out of time."""
        return self.scores.filter(IS_LOST).height

    @property
    def fails_unspoilt(self) -> bool:
        """Whether most live captures, or most attacks, are errors before any change."""
        return failing_unspoilt(self.rates)["column"].has_nulls()


@with_keywords
def stress(
    detector: Detector | Function | str | os.PathLike[str],
    samples: SampleSource,
    *,
    out: str | os.PathLike[str],
    by: OneOrMore = None,
    conditions: OneOrMore = None,
    threshold: float | None = None,
    higher_is: Literal["bona_fide", "attack"] = "bona_fide",
    retries: int = DEFAULT_RETRIES,
    timeout: float = DEFAULT_TIMEOUT,
    group: str | None = None,
    roi: Roi = "auto",
    overwrite: bool = False,
    **reading: Unpack[Reading],
) -> Stress:
    """Judge each capture under simulated poor conditions, and report what breaks the detector.

    Each capture is judged as it is, and then under each condition at three severities. A change
    breaks the detector if it raises an error rate by 10 percentage points or more, for everyone
    or for a group, and the new errors come from at least three people.

    Parameters
    ----------
    detector : Detector, str, path or callable
        A detector, its folder, the name of a ready one, or a function as `score_with` takes it.
    samples : Samples, path or data frame
        Labelled captures, in any form that `load_samples` takes or returns. One frame of each
        video is used, unless `frames` is given.
    out : str or path
        The folder for scores.csv and report.html. No spoilt picture is kept.
    by : str or sequence of str, default=None
        The columns whose groups get their own rates.
    conditions : str or sequence of str, default=None
        The conditions to try, from "blur", "shake", "noise", "jpeg", "low_resolution",
        "dim_light", "bright_light", "colour_cast" and "distance". By default all nine are tried.
    threshold : float, default=None
        The threshold for a function's scores, as `audit` applies it. It is needed if the function
        gives no decisions.
    higher_is : {"bona_fide", "attack"}, default="bona_fide"
        What a higher score from that function means.
    retries : int, default=3
        How many times to call the function again after it raises an exception.
    timeout : float, default=300
        How many seconds to wait for one call, which runs on a thread of its own. With 0 there is
        no limit, and the function runs on your thread.
    group : str, default=None
        For a detector with its own threshold or enhancement for each group: the group to assume
        for rows that name none.
    roi : {"auto", "none"}, default="auto"
        Whether to find the face or fingertip ("auto"), or to judge the whole image ("none").
    overwrite : bool, default=False
        Whether to replace an earlier stress test at `out`.
    **reading
        The options of `load_samples`.

    Returns
    -------
    Stress
        Its `path` is the report. `scores` is a Polars frame with a row for each capture,
        condition and severity, and `rates` is one with the error counts. `breaks` has the
        mildest change that breaks each measure, for everyone and for each group; each prints as
        a sentence. An empty `breaks` shows nothing if `failures` counts any pictures that the
        function failed on, or if `fails_unspoilt` is True. `warnings` are those of the report.

    Examples
    --------
    >>> import padlab
    >>> result = padlab.stress("runs/a", "test.csv", out="stress", conditions="blur")
    >>> result.scores["condition", "severity"].unique(maintain_order=True).rows()
    [('none', 0), ('blur', 1), ('blur', 2), ('blur', 3)]
    """
    from padlab.diagnosis.stress_page import stress_page
    from padlab.report.html import write_page

    loaded, out = _pictures(load_samples(samples, **reading)), Path(out)
    columns = [find_column(loaded.table, name, option("by")) for name in as_names(by)]
    changes = list(_changes(as_names(conditions)))
    inputs = input_files(loaded.source)
    check_folder(out, _WRITTEN, overwrite=overwrite, inputs=inputs, replaced_as="a stress test")
    rows = loaded.table.drop(*RESULTS, *_SCHEMA, strict=False)
    if names_function(detector):
        rule = DecisionRule(sign_of(higher_is), threshold, None, {}, None)
        function = detector if callable(detector) else str(detector)
        tested = of_function(function, rule, retries, timeout)
    elif threshold is not None or higher_is != "bona_fide":
        raise PadlabError(
            f"This detector has its own threshold. Leave out {option('threshold')} and "
            f"{option('higher_is')}, which apply only to a function.",
            "unused_option",
        )
    else:
        assert not callable(detector)
        judge = opened(detector, roi)
        tested, rows = of_detector(judge), with_groups(rows, judge, group)
        run = None if loaded.source.matching_names == "different-people" else judge.run
        rows = rows.with_columns(with_seen_people(fitted_roles(judge, rows), rows["subject"], run))

    unspoilt = _judged(tested, rows, [(UNSPOILT, 0)], "Scoring")
    tested.decided(unspoilt)  # An unsuitable threshold is refused before the many spoilt pictures.
    both = pl.concat([unspoilt, _judged(tested, rows, changes, "Spoiling")])
    scores, warnings = tested.decided(both.sort(_CAPTURE, maintain_order=True))
    scores, rates = visible(scores), stress_rates(scores, 1 + len(changes), columns)
    page = stress_page(scores, rates, tested.name, warnings, synthetic=loaded.synthetic)
    with staged_folder(out) as scratch:
        write_table(scores, scratch / "scores.csv")
        write_report_table(rates, scratch / "tables" / "all-rates.csv", private=page.private)
        write_page(page, scratch)
    return Stress(out / "report.html", scores, rates, breaks_of(rates), page.warnings)


def _pictures(samples: Samples) -> Samples:
    require_files(samples)
    if samples.table["label"].has_nulls():
        raise PadlabError(
            "Some captures have no label, and a stress test needs labels to count errors. Label "
            "them or leave them out.",
            "unknown_label",
        )
    if "frames" not in samples.source.model_fields_set:
        samples = replace(samples, source=samples.source.model_copy(update={"frames": 1}))
    return with_frames(samples.changed(samples.table.drop("split")))


def _changes(typed: Sequence[str]) -> Iterator[tuple[str, int]]:
    names = [column_name(name) for name in typed]
    if unknown := [name for name in names if name not in CONDITIONS]:
        raise PadlabError(
            f"There is no condition '{unknown[0]}'. Choose from {listing(CONDITIONS, 20)}.",
            "unknown_name",
        )
    for name, condition in CONDITIONS.items():
        if name in names or not names:
            yield from ((name, severity + 1) for severity in range(len(condition.amounts)))


def _judged(
    tested: Tested, rows: pl.DataFrame, changes: Sequence[tuple[str, int]], step: str
) -> pl.DataFrame:
    """Return a row with the detector's answer for each capture and change."""
    found = map_files(lambda own: _answers(tested, own, changes), rows, step, tested.mapper)
    cells = [
        (*change, answer.score, answer.decision, answer.code, answer.reason)
        for answers in found
        for change, answer in zip(changes, answers, strict=True)
    ]
    captures = np.repeat(np.arange(rows.height), len(changes))
    repeated = rows.drop(ROOT).with_row_index(_CAPTURE)[captures]
    return repeated.hstack(pl.DataFrame(cells, _SCHEMA, orient="row"))


def _answers(
    tested: Tested, rows: FileRows, changes: Sequence[tuple[str, int]]
) -> Iterator[tuple[int, list[Answer | Result]]]:
    for position, row, picture in decode_rows(rows):
        if isinstance(picture, CaptureError):
            yield position, [Result.declined(picture, 0.5)] * len(changes)
            continue
        if changes == [(UNSPOILT, 0)]:
            yield position, [tested.judge(picture, row, box_of(row))]
            continue
        box, light = box_of(row), as_float_image(picture)
        faces = [box] if box else tested.finder.find(picture) if tested.finder else []
        # If no face is found, the picture is assumed to be cropped to the face already.
        width = judged_boxes(faces)[0].width if faces else 0.8 * min(picture.shape[:2])
        answers = []
        for name, severity in changes:
            # All severities use the same seed, so that they differ in strength alone.
            rng = np.random.default_rng([position, list(CONDITIONS).index(name)])
            spoilt = as_pixels(CONDITIONS[name].spoil(light, severity, width, rng))
            scale = spoilt.shape[1] / picture.shape[1]
            answers.append(tested.judge(spoilt, row, box and Box(*(scale * n for n in box))))
        yield position, answers
