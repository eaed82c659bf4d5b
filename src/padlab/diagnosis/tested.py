"""The detector that a stress test judges pictures with, which may be a user's function."""

import math
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from PIL import Image

from padlab.auditing.counting import threshold_of
from padlab.auditing.reading.answers import Words, with_answers
from padlab.auditing.reading.deciding import with_rule
from padlab.auditing.rows import Rows, is_accepted
from padlab.auditing.rules import DecisionRule
from padlab.auditing.selection import Selection
from padlab.data.samples import Row
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.finders import Finder
from padlab.runtime.modalities import FACE
from padlab.runtime.results import Result
from padlab.scoring.detector import Detector
from padlab.scoring.function import (
    NO_DECISION,
    Answer,
    Function,
    UserDetector,
    check_timeout,
    failure,
)
from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import PROCESSED_AS, with_optional_columns
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.tables.read import Table, read_table

_MOST_FAILURES_IN_A_ROW = 10
_MAY_BE_ERRORS = CodedWarning(
    "Some of the answers look like errors, as a score of -1 does, so counts may be off. "
    "Make it return “no_decision” for a picture that it does not judge.",
    "suspect_answers",
)


@dataclass(frozen=True)
class Tested:
    name: str
    judge: Callable[[Pixels, Row, Box | None], Answer | Result]
    finder: Finder | None
    """Finds the face, since the strength of a blur is given as a share of the face's width."""
    mapper: Callable[..., Iterator[dict[int, list[Answer | Result]]]] = map
    rule: DecisionRule | None = None
    """How a function's answers become decisions. A detector of padlab's makes its own."""

    def decided(self, scores: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
        """Give each row the decision that an audit would count, and return any warnings too."""
        if self.rule is None:
            return scores, []
        # With no threshold, the function's decisions count, whatever scores come with them.
        unused = ["score"] if self.rule.threshold is None else []
        answers = scores["label", "score", "decision", "code", "reason"].drop(unused)
        table = read_table(answers, expect=("score", "decision"))
        table, decisions_only, questions = with_answers(table, Words())
        table = Table(with_optional_columns(table.frame), f"the table of answers from {self.name}")
        if not decisions_only:
            table = table.with_columns(pl.col("score") * self.rule.sign)
        selection = Selection(table, None, decisions_only=decisions_only)
        threshold = math.inf  # It decides nothing if no picture has an answer.
        if table.frame["score"].is_not_nan().any():
            selection, rule = with_rule(selection, self.rule, dev_given=False)
            threshold, _ = threshold_of(selection, rule, Rows.of(selection.test, {}), None)
        decision = (
            pl.when(pl.col("score").is_nan())
            .then(pl.lit(NO_DECISION))
            .when(is_accepted(threshold))
            .then(pl.lit(BONA_FIDE))
            .otherwise(pl.lit(ATTACK))
        )
        decisions = selection.test.frame.select(decision).to_series()
        warnings = [*selection.notes, *[_MAY_BE_ERRORS] * bool(questions)]
        return scores.with_columns(decision=decisions), warnings


def of_detector(detector: Detector) -> Tested:
    def judge(image: Pixels, row: Row, box: Box | None) -> Result:
        return detector.check_image(image, group=row[PROCESSED_AS], box=box, every_region=False)

    return Tested(detector.name, judge, detector.locator.finder, detector.classifier.map)


def of_function(
    function: Function | str, rule: DecisionRule, retries: int, timeout: float
) -> Tested:
    check_timeout(timeout)
    user, in_a_row = UserDetector.of(function, retries, timeout), 0

    def judge(image: Pixels, _: Row, __: Box | None) -> Answer:
        nonlocal in_a_row
        if in_a_row == _MOST_FAILURES_IN_A_ROW:
            return failure(f"Not sent, after {in_a_row} failures in a row")
        # A call that passed its time limit may still have the file open.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            file = Path(folder, "capture.jpg")
            Image.fromarray(image).save(file, quality=95, subsampling=0)
            answer = user.ask(file)
        in_a_row = in_a_row + 1 if answer.failed else 0
        if rule.threshold is None and answer.score is not None and answer.decision is None:
            raise PadlabError(
                f"{user.name} gives a score and no decision. Pass {option('threshold')}.",
                "missing_option",
            )
        return answer

    return Tested(user.name, judge, FACE.finder().open(), rule=rule)
