"""Tables that any study can show: the spread over seeds, and tests between models."""

import statistics
from collections.abc import Callable, Sequence

from padlab.auditing.compare import compare
from padlab.auditing.summary import Summary
from padlab.metrics.intervals import Estimate
from padlab.metrics.verdicts import TestedDifference
from padlab.report.page import Block, TextTable
from padlab.report.wording import METRICS, NOTHING, p_text
from padlab.studies.reports.numbers import difference_interval, percent, percent_range, points
from padlab.studies.reports.results import FinishedCell, Panel

METRIC_NAMES = {name: METRICS[name] for name in ("bona_fide_not_accepted", "apcer")}
"""The audit's comparisons that a study shows. A non-response counts against a detector."""

_OVER_SEEDS: dict[str, Callable[[Summary], Estimate | None]] = {
    "Accuracy": lambda summary: summary.accuracy,
    "ACER, pooled": lambda summary: summary.acer_pooled,
    "EER": lambda summary: summary.eer,
}


def seed_spread(panel: Panel, group: str | None) -> Block:
    by_model: dict[str, list[FinishedCell]] = {}
    for done in panel.cells:
        by_model.setdefault(done.cell.model, []).append(done)
    if all(len(cells) == 1 for cells in by_model.values()):
        return "Each model was trained with one seed, so the spread over seeds was not measured."
    rows = []
    for cells in by_model.values():
        row = [cells[0].cell.label, str(len(cells))]
        for figure in _OVER_SEEDS.values():
            estimates = [figure(done.overall.overall) for done in cells]
            row.append(_spread([estimate.value for estimate in estimates if estimate]))
        for name in ("accuracy", "acer_pooled") if group else ():
            gaps = [done.overall.groups[group or ""].gaps[name] for done in cells]
            row.append(_spread([gap for gap in gaps if gap is not None]))
        rows.append(row)
    return TextTable(
        panel.named("seeds"),
        "Results on the whole test set over seeds, as mean ± standard deviation in percentage "
        "points (lowest to highest). Every seed uses the same split, so the spread comes from "
        "training alone.",
        ("Model", "Seeds", *_OVER_SEEDS, *(("Accuracy gap", "ACER gap") if group else ())),
        rows,
    )


def _spread(values: Sequence[float]) -> str:
    if len(values) < 2:
        return percent(values[0]) if values else NOTHING
    mean, deviation = percent(statistics.fmean(values)), points(statistics.stdev(values))
    return f"{mean} ± {deviation} ({percent_range(min(values), max(values))})"


def _paired(comparison: TestedDifference) -> str:
    value = points(comparison.difference.value, signed=True)
    return f"{value}, {comparison.verdict}\n{difference_interval(comparison)}"


def model_tests(panel: Panel) -> list[Block]:
    cells = panel.first_seed_cells
    if len(cells) < 2:
        return []
    labels = {done.cell.model: done.cell.label for done in cells}
    paired = compare([done.candidate for done in cells])
    verdicts = {(c.a, c.b, c.metric): c for c in paired.comparisons}
    rows = []
    for test in paired.mcnemar:
        row = [labels[test.a], labels[test.b], f"{test.only_a_wrong:,}", f"{test.only_b_wrong:,}"]
        row.append(p_text(test.p_adjusted))
        for metric in METRIC_NAMES:
            found = verdicts.get((test.a, test.b, metric))
            row.append(_paired(found) if found else NOTHING)
        rows.append(row)
    header = ("A", "B", "Only A wrong", "Only B wrong", "McNemar's p, Holm")
    return [
        TextTable(
            panel.named("mcnemar"),
            "Each pair of models is compared on the same captures, with the subject as the unit "
            "of the test. The last two columns are A minus B in percentage points. APCER covers "
            "only the attacks on which both models gave a decision.",
            (*header, *METRIC_NAMES.values()),
            rows,
        )
    ]
