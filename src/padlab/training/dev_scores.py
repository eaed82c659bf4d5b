"""Scoring a run's own rows with one form of its classifier after another."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from padlab.data.samples import Row, box_of, decode_rows, file_of, frame_of, rows_by_file
from padlab.detector.classifier import Classifier, probability
from padlab.detector.detector import Detector
from padlab.detector.folder import StoredDetector
from padlab.detector.heads import LinearHead
from padlab.detector.results import Result
from padlab.detector.scoring import group_of, score_table
from padlab.errors import CaptureError
from padlab.imaging.boxes import Box
from padlab.imaging.preparation import GraphInputs
from padlab.progress import track
from padlab.training.job import FOLD

_UNFIXED = 0.5  # decisions are made again once the threshold is fixed


class DevScorer:
    """Finds each row's regions once. A row in a fold is scored by the head that left it out."""

    def __init__(self, stored: StoredDetector, fold_heads: Sequence[LinearHead]) -> None:
        self._detector = Detector(stored)
        self._fold_heads = fold_heads
        self._regions: dict[object, tuple[Box, ...]] = {}
        self.fp32 = self._detector.classifier

    def score(self, classifier: Classifier, rows: pl.DataFrame, description: str) -> pl.DataFrame:
        def score_file(of_file: list[tuple[int, Row]]) -> dict[int, Result]:
            return {
                position: self._result(classifier, row, inputs)
                for position, row, inputs in self._inputs(of_file)
            }

        results: dict[int, Result] = {}
        files = rows_by_file(rows)
        for scored in track(classifier.map(score_file, files), description, len(files)):
            results |= scored
        return score_table(rows, [results[position] for position in range(rows.height)])

    def captures(self, rows: pl.DataFrame) -> list[GraphInputs]:
        """The graph's inputs for the largest region of each row that has one."""
        return [
            inputs[0]
            for of_file in rows_by_file(rows)
            for _, _, inputs in self._inputs(of_file)
            if not isinstance(inputs, CaptureError)
        ]

    def _inputs(
        self, of_file: list[tuple[int, Row]]
    ) -> Iterator[tuple[int, Row, list[GraphInputs] | CaptureError]]:
        detector, spec = self._detector, self._detector.spec
        for position, row, picture in decode_rows(of_file):
            if isinstance(picture, CaptureError):
                yield position, row, picture
                continue
            key = (file_of(row), frame_of(row), box_of(row))
            try:
                if key not in self._regions:
                    self._regions[key] = detector.regions(picture, box_of(row))
            except CaptureError as error:
                yield position, row, error
                continue
            regions: Sequence[Box | None] = self._regions[key] or [None]
            group = group_of(detector, row)
            yield position, row, [spec.inputs(spec.crops(picture, box), group) for box in regions]

    def _result(
        self, classifier: Classifier, row: Row, inputs: list[GraphInputs] | CaptureError
    ) -> Result:
        if isinstance(inputs, CaptureError):
            return Result.undecided(str(inputs), _UNFIXED)
        logits = []
        for outputs in map(classifier.run, inputs):
            if self._fold_heads and outputs.embedding is not None:
                logits.append(float(self._fold_heads[int(row[FOLD])].logits(outputs.embedding)))
            else:
                logits.append(outputs.logit)
        if any(math.isnan(logit) for logit in logits):
            return Result.undecided("the classifier gave no number", _UNFIXED)
        return Result.decided(probability(min(logits)), _UNFIXED)
