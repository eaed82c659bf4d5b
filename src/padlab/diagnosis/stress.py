"""`padlab stress`: a detector on spoilt copies of the user's captures."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Unpack

import numpy as np
import polars as pl
from PIL import Image

from padlab.auditing.score_tables import sign_of
from padlab.data.captures import FileRows, decode_rows, map_files, require_files, with_frames
from padlab.data.reading import Reading
from padlab.data.samples import Row, Samples, box_of
from padlab.data.sources import SampleSource, input_files, load_samples
from padlab.data.synthetic.conditions import CONDITIONS
from padlab.data.synthetic.media import as_light, as_pixels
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
    """The report."""
    scores: pl.DataFrame
    """A row for each capture, condition and severity."""
    rates: pl.DataFrame
    """Each measure's errors for each group, condition and severity, beside those when unspoilt."""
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

    Args:
        detector: A detector, its folder or name, or a function as `score_with` takes it.
        samples: What `load_samples` takes or gives, with labels. A video gives one frame.
        out: The folder for scores.csv and report.html. No spoilt picture is kept.
        by: Columns whose groups are shown apart.
        conditions: Those to try, such as "blur". By default, all nine.
        threshold: For a function that gives scores and no decisions.
        higher_is: What a higher score of that function means.
        group: For a detector that treats groups apart, that of the rows which name none.
        roi: With "none", a detector judges whole images.
        overwrite: Replace an earlier result at `out`.
        reading: The options of `load_samples`.
    """
    from padlab.diagnosis.stress_page import write_stress_page

    loaded, out = _pictures(load_samples(samples, **reading)), Path(out)
    columns = [find_column(loaded.table, name, option("by")) for name in as_names(by)]
    changes = [(UNSPOILT, 0), *_changes(as_names(conditions))]
    inputs = input_files(loaded.source)
    check_folder(out, _WRITTEN, overwrite=overwrite, inputs=inputs, replaced_as="a stress test")
    rows = loaded.table
    if names_function(detector):
        subject = _of_function(detector, threshold, sign_of(higher_is))
    elif threshold is not None or higher_is != "bona_fide":
        raise PadlabError(
            f"A detector has its own threshold. {option('threshold')} is for a function."
        )
    else:
        assert not callable(detector)
        judge = opened(detector, roi)
        subject, rows = _of_detector(judge), with_groups(rows, judge, group)
    found = map_files(
        lambda file_rows: _answers(subject, file_rows, changes), rows, "Spoiling", subject.mapper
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
        write_stress_page(result.scores, rates, result.breaks, subject.name, loaded, scratch)
    return result


def _pictures(samples: Samples) -> Samples:
    require_files(samples)
    if samples.table["label"].has_nulls():
        raise PadlabError("A stress test counts errors, so every capture needs a label.")
    if "frames" not in samples.source.model_fields_set:
        samples = replace(samples, source=samples.source.model_copy(update={"frames": 1}))
    return with_frames(samples.changed(samples.table.drop("split")))


def _changes(typed: Sequence[str]) -> Iterator[tuple[str, int]]:
    names = [column_name(name) for name in typed]
    if unknown := [name for name in names if name not in CONDITIONS]:
        raise PadlabError(
            f"There is no condition '{unknown[0]}'. Choose {listing(CONDITIONS, 20)}."
        )
    for name, condition in CONDITIONS.items():
        if name in names or not names:
            yield from ((name, severity + 1) for severity in range(len(condition.amounts)))


@dataclass(frozen=True)
class _Subject:
    """What is tested: a detector or a function."""

    name: str
    judge: Callable[[Pixels, Row, Box | None], Answer | Result]
    finder: Finder | None
    """It gives the face's width, which blurs are measured in."""
    mapper: Callable[..., Iterator[dict[int, list[Answer | Result]]]] = map


def _of_detector(detector: Detector) -> _Subject:
    def judge(image: Pixels, row: Row, box: Box | None) -> Result:
        return detector.check_image(image, group=row[PROCESSED_AS], box=box, every_region=False)

    return _Subject(detector.spec.model, judge, detector.locator.finder, detector.classifier.map)


def _of_function(function: object, threshold: float | None, sign: float) -> _Subject:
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

    return _Subject(user.name, judge, FACE.finder().open())


def _answers(
    subject: _Subject, rows: FileRows, changes: Sequence[tuple[str, int]]
) -> Iterator[tuple[int, list[Answer | Result]]]:
    for position, row, picture in decode_rows(rows):
        if isinstance(picture, CaptureError):
            yield position, [Result.declined(picture, 0.5)] * len(changes)
            continue
        box, light = box_of(row), as_light(picture)
        faces = [box] if box else subject.finder.find(picture) if subject.finder else []
        # A picture with no face to find is taken for one that is already cropped.
        width = judged_boxes(faces)[0].width if faces else 0.8 * min(picture.shape[:2])
        answers = [subject.judge(picture, row, box)]
        for name, severity in changes[1:]:
            # One seed for all severities, so that they differ in strength alone.
            rng = np.random.default_rng([position, list(CONDITIONS).index(name)])
            spoilt = as_pixels(CONDITIONS[name].spoil(light, severity, width, rng))
            scale = spoilt.shape[1] / picture.shape[1]
            answers.append(subject.judge(spoilt, row, box and Box(*(scale * n for n in box))))
        yield position, answers
