"""OULU-NPU's table: a row for each protocol and model, with the spread over its folds."""

from padlab.metrics.rates import percent
from padlab.report.page import Section, TextTable
from padlab.studies.reports.figure_grid import FigureGrid
from padlab.studies.reports.general import detail_sections
from padlab.studies.reports.headline import HEADLINE, NON_RESPONSES, TERMS
from padlab.studies.reports.results import Body, Results

_FOLDS = 6
_FIGURES = {"apcer_worst_type": "APCER", "bpcer": "BPCER", "acer": "ACER", **HEADLINE}
_RATES = (
    "In per cent. APCER is that of the worse attack type, and ACER is its mean with BPCER. The "
    f"three are at the threshold from dev, as the protocols ask. {NON_RESPONSES}"
)


def oulu_report(results: Results) -> Body:
    grid = FigureGrid.of(results)
    rows, folds, findings = [], [], []
    for protocol, splits in grid.series.items():
        has_folds = results.plan.splits[splits[0]].fold_of is not None
        some = has_folds and len(splits) != _FOLDS
        name = f"{protocol}, {len(splits)} of {_FOLDS} folds" if some else protocol
        for entrant, label in grid.labels.items():
            own = [(s, label, *(grid.text(entrant, s, f) for f in _FIGURES)) for s in splits]
            spreads = {figure: grid.over_splits(entrant, splits, figure) for figure in _FIGURES}
            rows += [(name, label, *map(str, spreads.values()))] if has_folds else own
            folds += own if has_folds else []
            if spreads["acer"].values:
                findings.append(f"{label} ({name}): ACER is {percent(spreads['acer'].mean)}.")
    header = ("Protocol", "Model", *_FIGURES.values())
    spread = " ± is the standard deviation over a protocol's folds, or over seeds if it has none."
    table = TextTable("summary", _RATES + spread, header, rows)
    each = TextTable("folds", f"Each fold. {_RATES} Any ± is over seeds.", header, folds)
    summary = Section("Summary", [table, TERMS, *([each] if folds else [])])
    return Body(
        [summary, *detail_sections(results)], findings, headline=table, figures=list(grid.records())
    )
