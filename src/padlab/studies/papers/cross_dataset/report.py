"""The general report, with the four-set protocol's columns named and ordered as in papers."""

from dataclasses import replace

from padlab.studies.reports.figure_grid import FigureGrid
from padlab.studies.reports.general import report_on
from padlab.studies.reports.results import ReportBody, Results
from padlab.support.advice import CodedWarning

_COLUMNS = {
    "msu-mfsd": "OCI→M",
    "casia-fasd": "OMI→C",
    "replay-attack": "OCM→I",
    "oulu-npu": "ICM→O",
}
_LETTERS = (
    " O is OULU-NPU, C is CASIA-FASD, I is Replay-Attack and M is MSU-MFSD; the arrow points to "
    "the test set."
)
_OTHER_SETS = CodedWarning(
    "The data is not exactly OULU-NPU, CASIA-FASD, Replay-Attack and MSU-MFSD with one held out, "
    "so these figures cannot be compared with published results of the four-set protocol.",
    "not_comparable",
)


def cross_dataset_report(results: Results) -> ReportBody:
    grid, splits = FigureGrid.of(results), results.design.splits
    held = {name: [c.partition("=")[2] for c in facts.held_out] for name, facts in splits.items()}
    if not all(
        len(held[name]) == 1 and {*held[name], *facts.seen_groups} == set(_COLUMNS)
        for name, facts in splits.items()
    ):
        return replace(report_on(results, grid), warnings=[_OTHER_SETS])
    titles = {
        name: title for key, title in _COLUMNS.items() for name in held if [key] == held[name]
    }
    grid = replace(grid, titles=titles, series={key: list(titles) for key in grid.series})
    return report_on(results, grid, _LETTERS)
