"""Table 3: colfig with each of its parts taken away, on the study's first split."""

from padlab.data.datasets.layout import EVERY_ROW
from padlab.report.page import Block, TextTable
from padlab.report.wording import area, cell
from padlab.studies.papers.finger.matrix import TARGET_COLUMNS, at_targets
from padlab.studies.plan import StudyPlan
from padlab.studies.reports.results import Finished, Panel
from padlab.studies.splits import rows_of

_PARTS = ("RGB", "HSV", "YCbCr", "Attention", "Residual block", "DQ")


def ablation(panel: Panel, plan: StudyPlan) -> list[Block]:
    split, facts = next(iter(plan.splits.items()))
    cells = [d for d in panel.shown if d.cell.split == split and d.cell.settings.model == "colfig"]
    if not cells:
        return []
    device = facts.trained_on
    rows = rows_of(plan.group or "", device, plan.borrowed) if device else EVERY_ROW
    if cells[0].scores.filter(rows).is_empty():
        return [f"No test subject used {device}, so there is no table 3."]
    summaries = {done.cell.model: done.audit(rows).overall for done in cells}
    parts = {done.cell.model: _parts(done) for done in cells}
    where = f"trained and tested on {device}" if device else f"on the split '{split}'"
    table = TextTable(
        panel.named("table-3"),
        f"Table 3. BPCER at APCER 5% and 10%, {where}"
        + " (confounded)" * (device in plan.borrowed)
        + ".",
        (*_PARTS, *TARGET_COLUMNS, "EER", "AUC"),
        [
            (
                *("yes" if has else "no" for has in parts[model]),
                *at_targets(s),
                cell(s.eer),
                area(s.auc),
            )
            for model in sorted(parts, key=lambda model: _place(parts[model]))
            for s in [summaries[model]]
        ],
    )
    return [table]


def _parts(done: Finished) -> tuple[bool, ...]:
    options = {name: value.lower() for name, value in done.cell.settings.model_options.items()}
    spaces = options.get("colour_spaces", "rgb,hsv,ycbcr")
    return (
        *(space in spaces for space in ("rgb", "hsv", "ycbcr")),
        *(options.get(part) != "off" for part in ("attention", "residual")),
        done.cell.settings.precision == "dq",
    )


def _place(parts: tuple[bool, ...]) -> tuple[int, ...]:
    """The paper's order: colour spaces are added, then the blocks, then quantisation."""
    _, hsv, ycbcr, attention, residual, quantised = parts
    return quantised, ycbcr, hsv, residual, attention
