"""Table 3: colfig with each of its parts taken away, on the study's first split."""

from dataclasses import dataclass

from padlab.auditing.summary import Summary
from padlab.data.datasets.layout import EVERY_ROW
from padlab.metrics.rates import percent, percent_range
from padlab.report.page import Block, TextTable
from padlab.report.wording import (
    area,
    cell,
)
from padlab.studies.papers.finger.matrix import TARGET_COLUMNS, TARGETS, at_targets
from padlab.studies.plan import StudyPlan
from padlab.studies.reports.results import Finished, Panel
from padlab.studies.splits import rows_of

_PARTS = ("RGB", "HSV", "YCbCr", "Attention", "Residual block", "DQ")
_WHOLE = (True, True, True, True, True, False)


@dataclass(frozen=True)
class Ablation:
    blocks: list[Block]
    findings: list[str]


def ablation(panel: Panel, plan: StudyPlan) -> Ablation:
    split, facts = next(iter(plan.splits.items()))
    cells = [d for d in panel.shown if d.cell.split == split and d.cell.settings.model == "colfig"]
    if not cells:
        return Ablation([], [])
    device = facts.trained_on
    rows = rows_of(plan.group or "", device, plan.borrowed) if device else EVERY_ROW
    if cells[0].scores.filter(rows).is_empty():
        return Ablation([f"No test subject used {device}, so there is no table 3."], [])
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
    whole = next((model for model, has in parts.items() if has == _WHOLE), None)
    found = _finding(whole, summaries) if whole else None
    return Ablation([table], [f"{panel.titled('Ablation')}: {found}"] if found else [])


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


def _finding(whole: str, summaries: dict[str, Summary]) -> str | None:
    rates = {
        model: s.threshold_free.bpcer_at_apcer[TARGETS[0]].rate
        for model, s in summaries.items()
        if s.threshold_free
    }
    full = rates.pop(whole, None)
    if full is None or not rates:
        return None
    values = [rate.rate or 0.0 for rate in rates.values()]
    span = percent_range(min(values), max(values)) if len(set(values)) > 1 else percent(values[0])
    apart = [model for model, rate in rates.items() if rate.low > full.high or rate.high < full.low]
    overlap = f"The intervals of {', '.join(apart)} do not" if apart else "All their intervals"
    return (
        f"BPCER at APCER {TARGETS[0]:.0%} is {percent(full.rate)} for the whole model in fp32, and "
        f"{span} for the other rows. {overlap} overlap the whole model's."
    )
