"""The finger paper's table 3: colfig with each part removed, on the study's first split."""

from padlab.data.datasets.layout import EVERY_ROW
from padlab.report.page import Block, TextTable
from padlab.report.wording import area
from padlab.studies.design import StudyDesign
from padlab.studies.papers.finger.matrix import TARGET_COLUMNS, at_targets
from padlab.studies.reports.numbers import cell
from padlab.studies.reports.results import FinishedCell, Panel
from padlab.studies.splits import rows_of

_PARTS = ("RGB", "HSV", "YCbCr", "Attention", "Residual block", "DQ")


def ablation(panel: Panel, design: StudyDesign) -> list[Block]:
    split, facts = next(iter(design.splits.items()))
    cells = [
        d
        for d in panel.first_seed_cells
        if d.cell.split == split and d.cell.settings.model == "colfig"
    ]
    if not cells:
        return []
    device = facts.trained_on
    rows = rows_of(design.group or "", device, design.borrowed) if device else EVERY_ROW
    if cells[0].scores.filter(rows).is_empty():
        return [f"No test subject used {device}, so there is no table 3."]
    summaries = {done.cell.model: done.audit(rows).overall for done in cells}
    parts = {done.cell.model: _parts(done) for done in cells}
    where = f"trained and tested on {device}" if device else f"on the split '{split}'"
    if device in design.borrowed:
        where += " (confounded)"
    table = TextTable(
        panel.named("table-3"),
        f"Table 3. BPCER at APCER 5% and 10%, {where}.",
        (*_PARTS, *TARGET_COLUMNS, "EER", "AUC"),
        [
            (
                *("yes" if has else "no" for has in parts[model]),
                *at_targets(s),
                cell(s.eer),
                area(s.auc),
            )
            for model in sorted(parts, key=lambda model: _row_order(parts[model]))
            for s in [summaries[model]]
        ],
    )
    return [table]


def _parts(done: FinishedCell) -> tuple[bool, ...]:
    options = {name: value.lower() for name, value in done.cell.settings.model_options.items()}
    spaces = options.get("colour_spaces", "rgb,hsv,ycbcr")
    return (
        *(space in spaces for space in ("rgb", "hsv", "ycbcr")),
        *(options.get(part) != "off" for part in ("attention", "residual")),
        done.cell.settings.precision == "dq",
    )


def _row_order(parts: tuple[bool, ...]) -> tuple[int, ...]:
    """Return a sort key for the paper's order: colour spaces, then blocks, then quantisation."""
    _, hsv, ycbcr, attention, residual, quantised = parts
    return quantised, ycbcr, hsv, residual, attention
