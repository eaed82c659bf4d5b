"""`padlab.stress`, which tests a detector on copies of captures spoilt by blur, noise and more."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Unpack

import numpy as np
import polars as pl
from PIL import Image

from padlab.auditing.reading.score_tables import sign_of
from padlab.data.captures import FileRows, decode_rows, map_files, require_files, with_frames
from padlab.data.reading import Reading
from padlab.data.samples import Row, Samples, box_of
from padlab.data.sources import SampleSource, input_files, load_samples
from padlab.data.synthetic.conditions import CONDITIONS
from padlab.data.synthetic.media import as_float_image, as_pixels
from padlab.diagnosis.breaks import UNSPOILT, Break, breaks_of, stress_rates
from padlab.runtime.imaging.boxes import Box, judged_boxes
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.finders import Finder
from padlab.runtime.judge import Roi
from padlab.runtime.modalities import FACE
from padlab.runtime.results import Result
from padlab.scoring.detector import Detector, opened
from padlab.scoring.function import NO_DECISION, Answer, Function, UserDetector
from padlab.scoring.rows import with_groups
from padlab.support.errors import CaptureError, PadlabError, listing
from padlab.support.files import staged_folder
from padlab.support.options import option, with_keywords
from padlab.support.outputs import check_folder
from padlab.support.user_code import names_function
from padlab.tables.columns import CONDITION, PROCESSED_AS, RESULTS, ROOT, SEVERITY, visible
from padlab.tables.header import column_name
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.tables.values import OneOrMore, as_names, find_column
from padlab.tables.write import write_table

_WRITTEN = ("scores.csv", "report.html", "plots", "tables")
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
    """For each measure that some change breaks, the mildest such change."""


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
        The threshold for a function's scores. It is needed if the function gives no decisions.
    higher_is : {"bona_fide", "attack"}, default="bona_fide"
        What a higher score from that function means.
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
        mildest change that breaks each measure, if any does; each prints as a sentence.

    Examples
    --------
    >>> import padlab
    >>> result = padlab.stress("runs/a", "test.csv", out="stress", conditions="blur")
    >>> result.scores["condition", "severity"].unique(maintain_order=True).rows()
    [('none', 0), ('blur', 1), ('blur', 2), ('blur', 3)]
    """
    from padlab.diagnosis.stress_page import write_stress_page

    loaded, out = _pictures(load_samples(samples, **reading)), Path(out)
    columns = [find_column(loaded.table, name, option("by")) for name in as_names(by)]
    changes = [(UNSPOILT, 0), *_changes(as_names(conditions))]
    inputs = input_files(loaded.source)
    check_folder(out, _WRITTEN, overwrite=overwrite, inputs=inputs, replaced_as="a stress test")
    rows = loaded.table
    if names_function(detector):
        tested = _of_function(detector, threshold, sign_of(higher_is))
    elif threshold is not None or higher_is != "bona_fide":
        raise PadlabError(
            f"This detector has its own threshold. Leave out {option('threshold')} and "
            f"{option('higher_is')}, which apply only to a function."
        )
    else:
        assert not callable(detector)
        judge = opened(detector, roi)
        tested, rows = _of_detector(judge), with_groups(rows, judge, group)
    found = map_files(
        lambda file_rows: _answers(tested, file_rows, changes), rows, "Spoiling", tested.mapper
    )
    cells = [
        (*change, answer.score, answer.decision, answer.code, answer.reason)
        for answers in found
        for change, answer in zip(changes, answers, strict=True)
    ]
    repeated = rows.drop(ROOT, *RESULTS, *_SCHEMA, strict=False)
    repeated = repeated[np.repeat(np.arange(rows.height), len(changes))]
    scores = repeated.hstack(pl.DataFrame(cells, _SCHEMA, orient="row"))
    rates = stress_rates(scores, len(changes), columns)
    result = Stress(out / "report.html", visible(scores), rates, breaks_of(rates))
    with staged_folder(out) as scratch:
        write_table(scores, scratch / "scores.csv")
        write_stress_page(result.scores, rates, result.breaks, tested.name, loaded, scratch)
    return result


def _pictures(samples: Samples) -> Samples:
    require_files(samples)
    if samples.table["label"].has_nulls():
        raise PadlabError(
            "Some captures have no label, and a stress test needs labels to count errors. Label "
            "them or leave them out."
        )
    if "frames" not in samples.source.model_fields_set:
        samples = replace(samples, source=samples.source.model_copy(update={"frames": 1}))
    return with_frames(samples.changed(samples.table.drop("split")))


def _changes(typed: Sequence[str]) -> Iterator[tuple[str, int]]:
    names = [column_name(name) for name in typed]
    if unknown := [name for name in names if name not in CONDITIONS]:
        raise PadlabError(
            f"There is no condition '{unknown[0]}'. Choose from {listing(CONDITIONS, 20)}."
        )
    for name, condition in CONDITIONS.items():
        if name in names or not names:
            yield from ((name, severity + 1) for severity in range(len(condition.amounts)))


@dataclass(frozen=True)
class _Tested:
    """The detector that is tested, which may be a user's function."""

    name: str
    judge: Callable[[Pixels, Row, Box | None], Answer | Result]
    finder: Finder | None
    """Finds the face, since the strength of a blur is given as a share of the face's width."""
    mapper: Callable[..., Iterator[dict[int, list[Answer | Result]]]] = map


def _of_detector(detector: Detector) -> _Tested:
    def judge(image: Pixels, row: Row, box: Box | None) -> Result:
        return detector.check_image(image, group=row[PROCESSED_AS], box=box, every_region=False)

    return _Tested(detector.name, judge, detector.locator.finder, detector.classifier.map)


def _of_function(function: object, threshold: float | None, sign: float) -> _Tested:
    user = UserDetector.of(function if callable(function) else str(function))

    def judge(image: Pixels, _: Row, __: Box | None) -> Answer:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "capture.jpg")
            Image.fromarray(image).save(file, quality=95, subsampling=0)
            answer = user.ask(file)
        if answer.score is None:
            return replace(answer, decision=answer.decision or NO_DECISION)
        if threshold is not None:
            accepted = sign * answer.score >= sign * threshold
            return replace(answer, decision=BONA_FIDE if accepted else ATTACK)
        if answer.decision is None:
            raise PadlabError(
                f"{user.name} gives a score and no decision. Pass {option('threshold')}."
            )
        return answer

    return _Tested(user.name, judge, FACE.finder().open())


def _answers(
    tested: _Tested, rows: FileRows, changes: Sequence[tuple[str, int]]
) -> Iterator[tuple[int, list[Answer | Result]]]:
    for position, row, picture in decode_rows(rows):
        if isinstance(picture, CaptureError):
            yield position, [Result.declined(picture, 0.5)] * len(changes)
            continue
        box, light = box_of(row), as_float_image(picture)
        faces = [box] if box else tested.finder.find(picture) if tested.finder else []
        # If no face is found, the picture is assumed to be cropped to the face already.
        width = judged_boxes(faces)[0].width if faces else 0.8 * min(picture.shape[:2])
        answers = [tested.judge(picture, row, box)]
        for name, severity in changes[1:]:
            # All severities use the same seed, so that they differ in strength alone.
            rng = np.random.default_rng([position, list(CONDITIONS).index(name)])
            spoilt = as_pixels(CONDITIONS[name].spoil(light, severity, width, rng))
            scale = spoilt.shape[1] / picture.shape[1]
            answers.append(tested.judge(spoilt, row, box and Box(*(scale * n for n in box))))
        yield position, answers
