"""A classifier's raw outputs over a sample table, for work that needs more than the score."""

import math

import polars as pl

from padlab.data.samples import Row, box_of, decode_rows, rows_by_file
from padlab.detector.classifier import Outputs
from padlab.detector.detector import Detector
from padlab.detector.scoring import group_of
from padlab.errors import CaptureError
from padlab.imaging.crops import cut
from padlab.imaging.decode import Pixels
from padlab.progress import track


def outputs_of(
    detector: Detector, rows: pl.DataFrame, description: str, *, cut_to: float | None = None
) -> list[list[Outputs] | str]:
    """For each row, the outputs for its regions, the largest first, or the reason for none.

    With `cut_to`, every view gets only that many times the largest region's box.
    """

    def of_row(row: Row, picture: Pixels | CaptureError) -> list[Outputs] | str:
        if isinstance(picture, CaptureError):
            return str(picture)
        try:
            boxes = detector.regions(picture, box_of(row))
        except CaptureError as error:
            return str(error)
        if cut_to:
            box = boxes[0] if boxes else box_of(row)
            if box is None:
                return "no box to cut to"
            picture, boxes = cut(picture, box, cut_to), ()
        outputs = detector.classify(picture, boxes, group_of(detector, row))
        if any(math.isnan(output.logit) for output in outputs):
            return "the classifier gave no number"
        return outputs

    def of_file(file_rows: list[tuple[int, Row]]) -> dict[int, list[Outputs] | str]:
        return {position: of_row(row, picture) for position, row, picture in decode_rows(file_rows)}

    files = rows_by_file(rows)
    found: dict[int, list[Outputs] | str] = {}
    for outputs in track(detector.classifier.map(of_file, files), description, len(files)):
        found |= outputs
    return [found[position] for position in range(rows.height)]
