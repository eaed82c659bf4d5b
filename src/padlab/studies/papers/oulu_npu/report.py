"""OULU-NPU's table: a row for each protocol and model, with the spread over its folds."""

from padlab.metrics.rates import percent
from padlab.report.page import Section, TextTable
from padlab.studies.reports.figure_grid import FigureGrid
from padlab.studies.reports.general import detail_sections
from padlab.studies.reports.headline import HEADLINE, NON_RESPONSES, TERMS
from padlab.studies.reports.results import ReportBody, Results

_FOLDS = 6
_FIGURES = {"apcer_worst_type": "APCER", "bpcer": "BPCER", "acer": "ACER", **HEADLINE}
_RATES = (
    "Figures are in per cent. APCER is that of the worse attack type, and ACER is the mean of "
    "that APCER and BPCER. All three are taken at the threshold from dev, as the protocols "
    f"require. {NON_RESPONSES}"
)


def oulu_report(results: Results) -> ReportBody:
    grid = FigureGrid.of(results)
    rows, folds, findings = [], [], []
    for protocol, splits in grid.series.items():
        has_folds = results.design.splits[splits[0]].fold_of is not None
        some = has_folds and len(splits) != _FOLDS
        name = f"{protocol}, {len(splits)} of {_FOLDS} folds" if some else protocol
        for model_variant, label in grid.labels.items():
            own = [(s, label, *(grid.text(model_variant, s, f) for f in _FIGURES)) for s in splits]
            spreads = {
                figure: grid.over_splits(model_variant, splits, figure) for figure in _FIGURES
            }
            rows += [(name, label, *map(str, spreads.values()))] if has_folds else own
            folds += own if has_folds else []
            if spreads["acer"].values:
                findings.append(f"{label} ({name}): ACER is {percent(spreads['acer'].mean)}.")
    header = ("Protocol", "Model", *_FIGURES.values())
    spread = " ± is the standard deviation over a protocol's folds, or over seeds if it has none."
    table = TextTable("summary", _RATES + spread, header, rows)
    each = TextTable("folds", f"Each fold. {_RATES} Any ± is over seeds.", header, folds)
    summary = Section("Summary", [table, TERMS, *([each] if folds else [])])
    return ReportBody(
        [summary, *detail_sections(results)], findings, headline=table, figures=list(grid.records())
    )
