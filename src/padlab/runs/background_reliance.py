"""Measures how much a face detector relies on the background, by scoring tight face crops.

Unlike a condition of `padlab.stress`, the crop changes only what the classifier sees. The finder
and the capture checks still see the whole capture. Otherwise a live face that is rejected only
in its crop could be declined as too close, which would hide the very error that is measured here.
"""

from collections.abc import Sequence

import polars as pl

from padlab.auditing.deployed import audit_as_deployed
from padlab.auditing.summary import Summary
from padlab.graphs.heads import LinearHead
from padlab.report import tables
from padlab.report.page import Section
from padlab.runtime.imaging.crops import CUT_SCALE
from padlab.runtime.judge import Judge
from padlab.scoring.rows import score_rows
from padlab.tables.columns import BOX_COLUMNS, FOLD, is_given

_TITLE = "With the context cut away"


def summary_without_context(
    detector: Judge, rows: pl.DataFrame, fold_heads: Sequence[LinearHead]
) -> Summary | None:
    """Return the error rates on tight face crops, or None if there is no face box to crop to."""
    if detector.locator.finder is None and not is_given(rows, BOX_COLUMNS[0]):
        return None
    step = "Scoring without context"
    scores = score_rows(detector, rows, step, fold_heads=fold_heads, cut_to=CUT_SCALE)
    return audit_as_deployed(detector.spec, scores.drop("split", FOLD)).overall


def context_section(whole: Summary, cut: Summary | None, split: str) -> Section:
    if cut is None:
        reason = (
            "This was not measured, because the run judged whole images (--roi none) and its "
            "samples have no face boxes to crop to."
        )
        return Section(_TITLE, [reason])
    method = (
        f"The same {split} captures were cropped to a square of {CUT_SCALE} times the largest "
        "face box, and each crop was judged as a whole image at the same threshold. Errors that "
        "appear only on these crops show how much the detector depends on bezels, hands and "
        "rooms, which an attacker can hide."
    )
    columns = {"As captured": whole, "Context cut away": cut}
    caption = "Rates with and without the surroundings, with 95% intervals."
    return Section(_TITLE, [method, tables.measures_table("", caption, columns, _cells)])


def _cells(summary: Summary, digits: int) -> dict[str, str]:
    cells = tables.all_cells(summary, digits)
    shown = ["BPCER", *(f"APCER, {kind}" for kind in summary.apcer), "EER", "AUC"]
    return {measure: cells[measure] for measure in shown if measure in cells}
