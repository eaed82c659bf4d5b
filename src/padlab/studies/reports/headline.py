"""The table that a study opens with: models by held-out value, with the mean."""

from collections.abc import Mapping, Sequence

from padlab.metrics.rates import percent
from padlab.report.page import TextTable
from padlab.report.wording import NOTHING
from padlab.studies.reports.figure_grid import Entrant, FigureGrid
from padlab.support.errors import listing

NON_RESPONSES = "A capture with no decision counts as an error, whichever its class."
HEADLINE = {
    "hter": "HTER, threshold from dev",
    "hter_at_test_eer": "HTER, threshold from test",
    "auc": "AUC",
    "tpr_at_fpr": "TPR at FPR 1%",
}
_ERRORS = {
    "apcer": "APCER",
    "apcer_worst_type": "APCER, worst type",
    "bpcer": "BPCER",
    "no_decision": "No decision",
}
_ONE_CLASS = {"apcer": "APCER", "bpcer": "BPCER"}
TERMS = (
    "HTER is the mean of APCER (attacks accepted, all types together) and BPCER (bona fide not "
    "accepted). With the threshold from dev, it is what a user would get. With the threshold from "
    "test, which is the test set's own EER threshold, it is what cross-dataset papers print, and "
    "no deployed detector can know that threshold. AUC is the chance that a bona fide scores above "
    "an attack. TPR at FPR 1% is the share of bona fide accepted at the test set's own threshold "
    "for 1% of attacks, which with under 100 attacks means none. A video counts once: by its "
    "median frame at the threshold from dev, as the detector judges it, and otherwise by its mean "
    "score, as papers do."
)


def headline_table(grid: FigureGrid) -> TextTable:
    caption = (
        "In per cent. The threshold from dev gives what a user would get; the threshold from test "
        f"gives what papers print. {NON_RESPONSES}"
    )
    if _has_one_class_split(grid):
        caption += " A test set of one class shows its one rate, and is left out of the mean."
    return _table(grid, "summary", caption, HEADLINE)


def errors_table(grid: FigureGrid) -> TextTable:
    caption = f"The errors behind HTER, in per cent, at the threshold from dev. {NON_RESPONSES}"
    if _has_one_class_split(grid):
        caption += " Here each mean covers every split that has the class."
    return _table(grid, "errors", caption, _ERRORS)


def _has_one_class_split(grid: FigureGrid) -> bool:
    return any(_lone_rates(grid, entrant, split) for entrant, split in grid.cells)


def _table(grid: FigureGrid, name: str, caption: str, figures: Mapping[str, str]) -> TextTable:
    averaged = [title for title, splits in grid.series.items() if len(splits) > 1]
    header = ["Figure", "Model"]
    for title, splits in grid.series.items():
        header += [grid.titles[split] for split in splits]
        header += ["Mean" if len(grid.series) == 1 else f"Mean, {title}"] * (title in averaged)
    rows = []
    for figure, words in figures.items():
        for entrant, label in grid.labels.items():
            row = [words, label]
            for title, splits in grid.series.items():
                row += [_text(grid, entrant, split, figure) for split in splits]
                row += [str(grid.over_splits(entrant, splits, figure))] * (title in averaged)
            rows.append(row)
    if any(len(seeds) > 1 for seeds in grid.cells.values()):
        caption += " Under a split, ± is the standard deviation over seeds."
    if averaged:
        caption += " Under Mean, ± is the standard deviation over the splits."
    return TextTable(name, caption, header, rows)


def _text(grid: FigureGrid, entrant: Entrant, split: str, figure: str) -> str:
    text = grid.text(entrant, split, figure)
    if figure == "hter" and text == NOTHING:
        for rate in _lone_rates(grid, entrant, split):
            return f"{_ONE_CLASS[rate]} {grid.text(entrant, split, rate)}"
    return text


def _lone_rates(grid: FigureGrid, entrant: Entrant, split: str) -> list[str]:
    """The rate of a test set that has one class."""
    known = [rate for rate in _ONE_CLASS if grid.over_seeds(entrant, split, rate).values]
    return known if len(known) == 1 else []


def headline_findings(grid: FigureGrid) -> list[str]:
    return [
        f"{label}{f' ({title})' if len(grid.series) > 1 else ''}: {finding}"
        for title, splits in grid.series.items()
        for entrant, label in grid.labels.items()
        if (finding := _finding(grid, entrant, splits))
    ]


def _finding(grid: FigureGrid, entrant: Entrant, splits: Sequence[str]) -> str:
    fixed, tuned = (grid.over_splits(entrant, splits, f) for f in ("hter", "hter_at_test_eer"))
    sentences = []
    if fixed.values:
        own = {s: h.mean for s in splits if (h := grid.over_seeds(entrant, s, "hter")).values}
        highest = max(own.values())
        worst = listing((grid.titles[s] for s, hter in own.items() if hter == highest), 3)
        over = f" on average over {len(own)} splits" if len(own) > 1 else ""
        over += f" on {worst}" if len(own) == 1 < len(splits) else ""
        sentences.append(
            f"HTER is {percent(fixed.mean)}{over} with the threshold from dev, and "
            f"{percent(tuned.mean)} with one chosen on the test set."
        )
        if highest > min(own.values()):
            sentences.append(f"It is worst on {worst}, at {percent(highest)}.")
    lone = [
        f"{_ONE_CLASS[rate]} {percent(grid.over_seeds(entrant, split, rate).mean)} on "
        f"{grid.titles[split]}"
        for split in splits
        for rate in _lone_rates(grid, entrant, split)
    ]
    if lone:
        sentences.append(f"With one class only: {listing(lone, 6)}.")
    return " ".join(sentences)
