"""How much of a face run's result comes from the surroundings: its rates with those cut away."""

from collections.abc import Sequence

import polars as pl

from padlab.auditing.summary import Summary
from padlab.data.samples import BOX_COLUMNS
from padlab.detector.detector import Detector
from padlab.detector.heads import LinearHead, score_with
from padlab.detector.outputs import outputs_of
from padlab.imaging.crops import CUT_SCALE
from padlab.report import tables
from padlab.report.page import Section
from padlab.training.job import FOLD

_TITLE = "With the context cut away"


def can_cut(detector: Detector, rows: pl.DataFrame) -> bool:
    has_boxes = set(BOX_COLUMNS) <= set(rows.columns) and rows[BOX_COLUMNS[0]].is_not_null().any()
    return detector.finder is not None or has_boxes


def cut_scores(
    detector: Detector, rows: pl.DataFrame, fold_heads: Sequence[LinearHead] = ()
) -> pl.Series:
    """`fold_heads` score the rows that the detector's own head was fitted on."""
    outputs = outputs_of(detector, rows, "Scoring without context", cut_to=CUT_SCALE)
    heads = [fold_heads[int(fold)] for fold in rows[FOLD]] if fold_heads else [None] * rows.height
    scores = [
        None if isinstance(found, str) else score_with(head, found)
        for found, head in zip(outputs, heads, strict=True)
    ]
    return pl.Series("score", scores, pl.Float64)


def context_section(whole: Summary, cut: Summary | None, split: str) -> Section:
    if cut is None:
        reason = (
            "Not measured: this run judged whole images (--roi none) and its samples have no face "
            "boxes to cut to."
        )
        return Section(_TITLE, [reason])
    method = (
        f"The same {split} captures, each cut to a square of {CUT_SCALE} times its largest face "
        "box and judged as a whole image, at the same threshold. Errors that appear only here show "
        "how much the detector depends on bezels, hands and rooms, which an attacker can hide."
    )
    columns = {"As captured": whole, "Context cut away": cut}
    caption = "Rates with and without the surroundings, with 95% intervals."
    return Section(_TITLE, [method, tables.measures_table("context", caption, columns, _cells)])


def _cells(summary: Summary) -> dict[str, str]:
    cells = tables.rate_cells(summary) | tables.curve_cells(summary)
    shown = ["BPCER", *(f"APCER, {kind}" for kind in summary.apcer), "EER", "AUC"]
    return {measure: cells[measure] for measure in shown if measure in cells}
