"""Cells that train nothing. They test an existing detector, or export another cell's model."""

from pathlib import Path

import polars as pl

from padlab.data.samples import Samples
from padlab.data.splitting.splits import Split
from padlab.ready.catalogue import find_detector
from padlab.report.page import Section
from padlab.runs.finished_run import Run
from padlab.runs.folder import RunFolder
from padlab.runs.record import write_record
from padlab.runs.reexport import export_run
from padlab.runs.testing import test_and_report
from padlab.runtime.folder import write_detector
from padlab.studies.design import Cell
from padlab.support.errors import PadlabError
from padlab.tables.columns import DIGEST
from padlab.tables.write import write_table


def export_and_test(cell: Cell, source: RunFolder, folder: RunFolder) -> None:
    folder.clear()
    exported = export_run(source.path, cell.settings.precision, folder.detector)
    origin = (
        f"This is the model of {cell.needs[cell.export or '']}, exported as "
        f"{cell.settings.precision}."
    )
    _test(cell, folder, Run.load(source.path).samples, exported.dev_scores, origin, *exported.notes)


def require_unseen(detector: Path, split: Split) -> None:
    fitted = list(find_detector(detector).fitted)
    seen = split.samples.table.filter(pl.col(DIGEST).is_in(fitted), split="test")
    if seen.height:
        raise PadlabError(
            f"{detector} was fitted on {seen.height:,} of the test captures, such as "
            f"{seen['path'][0]}, so its result would be too optimistic. Choose another detector "
            "or split.",
            "leak",
        )


def copy_and_test(cell: Cell, detector: Path, split: Split, folder: RunFolder) -> None:
    stored = find_detector(detector)
    folder.clear()
    write_detector(stored, folder.detector)
    write_table(split.samples.table, folder.samples)
    origin = (
        "This is an existing detector, tested as it is. Its threshold comes from "
        f"{stored.spec.threshold.chosen_on}."
    )
    _test(cell, folder, split.samples, None, origin)


def _test(
    cell: Cell, folder: RunFolder, samples: Samples, dev_scores: pl.DataFrame | None, *notes: str
) -> None:
    title, sections = f"{cell.label} on {cell.split}", [Section("The detector", notes)]
    test_and_report(
        folder,
        samples,
        dev_scores,
        settings=cell.settings,
        title=title,
        sections=sections,
    )
    write_record(folder, cell.settings, samples, notes)
