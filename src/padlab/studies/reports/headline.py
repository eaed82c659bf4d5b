"""The table that opens a study's report: each model on each held-out value, and the mean."""

from collections.abc import Mapping, Sequence

from padlab.metrics.rates import percent
from padlab.report.page import TextTable
from padlab.report.wording import NOTHING
from padlab.studies.reports.figure_grid import FigureGrid, ModelVariant
from padlab.support.errors import listing

NON_RESPONSES = (
    "A capture with no decision counts as an error, whether it is bona fide or an attack."
)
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
    "accepted). With the threshold from dev, it is the error that a user would get. The "
    "threshold from test is the test set's own EER threshold. Cross-dataset papers print HTER at "
    "that threshold, but no deployed detector can know it. AUC is the chance that a bona fide "
    "capture scores above an attack. TPR at FPR 1% is the share of bona fide captures accepted "
    "at the threshold that lets in 1% of the test set's attacks; with under 100 attacks, that "
    "threshold lets in none. Each video counts once. At the threshold from dev it has the median "
    "score of its frames, as in the detector. Elsewhere it has their mean score, as in papers."
)


def headline_table(grid: FigureGrid) -> TextTable:
    caption = (
        "Figures are in per cent. The threshold from dev gives what a user would get; the "
        f"threshold from test gives what papers print. {NON_RESPONSES}"
    )
    if _has_one_class_split(grid):
        caption += (
            " A test set with only one class shows that class's error rate, and is left out of "
            "the mean."
        )
    return _table(grid, "summary", caption, HEADLINE)


def errors_table(grid: FigureGrid) -> TextTable:
    caption = f"The errors behind HTER, in per cent, at the threshold from dev. {NON_RESPONSES}"
    if _has_one_class_split(grid):
        caption += " Here, each mean covers all the splits whose test set has that class."
    return _table(grid, "errors", caption, _ERRORS)


def _has_one_class_split(grid: FigureGrid) -> bool:
    return any(_one_class_rates(grid, model_variant, split) for model_variant, split in grid.cells)


def _table(grid: FigureGrid, name: str, caption: str, figures: Mapping[str, str]) -> TextTable:
    averaged = [title for title, splits in grid.series.items() if len(splits) > 1]
    header = ["Figure", "Model"]
    for title, splits in grid.series.items():
        header += [grid.titles[split] for split in splits]
        header += ["Mean" if len(grid.series) == 1 else f"Mean, {title}"] * (title in averaged)
    rows = []
    for figure, words in figures.items():
        for model_variant, label in grid.labels.items():
            row = [words, label]
            for title, splits in grid.series.items():
                row += [_text(grid, model_variant, split, figure) for split in splits]
                row += [str(grid.over_splits(model_variant, splits, figure))] * (title in averaged)
            rows.append(row)
    if any(len(seeds) > 1 for seeds in grid.cells.values()):
        caption += " Under a split, ± is the standard deviation over seeds."
    if averaged:
        caption += " Under Mean, ± is the standard deviation over the splits."
    return TextTable(name, caption, header, rows)


def _text(grid: FigureGrid, model_variant: ModelVariant, split: str, figure: str) -> str:
    text = grid.text(model_variant, split, figure)
    if figure == "hter" and text == NOTHING:
        for rate in _one_class_rates(grid, model_variant, split):
            return f"{_ONE_CLASS[rate]} {grid.text(model_variant, split, rate)}"
    return text


def _one_class_rates(grid: FigureGrid, model_variant: ModelVariant, split: str) -> list[str]:
    """Name the one error rate of a test set with only one class. Otherwise return no name."""
    known = [rate for rate in _ONE_CLASS if grid.over_seeds(model_variant, split, rate).values]
    return known if len(known) == 1 else []


def headline_findings(grid: FigureGrid) -> list[str]:
    return [
        f"{label}{f' ({title})' if len(grid.series) > 1 else ''}: {finding}"
        for title, splits in grid.series.items()
        for model_variant, label in grid.labels.items()
        if (finding := _finding(grid, model_variant, splits))
    ]


def _finding(grid: FigureGrid, model_variant: ModelVariant, splits: Sequence[str]) -> str:
    fixed, tuned = (
        grid.over_splits(model_variant, splits, f) for f in ("hter", "hter_at_test_eer")
    )
    sentences = []
    if fixed.values:
        own = {s: h.mean for s in splits if (h := grid.over_seeds(model_variant, s, "hter")).values}
        highest = max(own.values())
        worst = listing((grid.titles[s] for s, hter in own.items() if hter == highest), 3)
        over = f" on average over {len(own)} splits" if len(own) > 1 else ""
        over += f" on {worst}" if len(own) == 1 < len(splits) else ""
        sentences.append(
            f"HTER is {percent(fixed.mean)}{over} with the threshold from dev, and "
            f"{percent(tuned.mean)} with a threshold chosen on the test set."
        )
        if highest > min(own.values()):
            sentences.append(f"It is worst on {worst}, at {percent(highest)}.")
    one_class = [
        f"{_ONE_CLASS[rate]} {percent(grid.over_seeds(model_variant, split, rate).mean)} on "
        f"{grid.titles[split]}"
        for split in splits
        for rate in _one_class_rates(grid, model_variant, split)
    ]
    if one_class:
        sentences.append(f"Test sets with one class only give {listing(one_class, 6)}.")
    return " ".join(sentences)
