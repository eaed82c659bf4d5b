"""Carries out a study, from its name and data to its report."""

from collections.abc import Iterator
from pathlib import Path

from padlab.data.samples import DataSource
from padlab.studies.design import StudyDesign
from padlab.studies.folder import StudyFolder
from padlab.studies.grid import Choices, build_grid
from padlab.studies.runner import run_cells
from padlab.studies.study_file import read_study
from padlab.studies.write_report import write_report
from padlab.support.errors import PadlabError, listing
from padlab.support.terminal import terminal_table
from padlab.training.finetune.sharing import work_unless_main


def run_study(
    name: str, source: DataSource, choices: Choices, out: Path, *, dry_run: bool, overwrite: bool
) -> Iterator[str]:
    """Run a study, and yield the lines to print.

    If any cell fails, PadlabError is raised only after the other cells are run and reported.
    """
    work_unless_main()
    grid = build_grid(read_study(name), source, choices)
    if dry_run:
        yield from _dry_run_lines(grid.design, StudyFolder(out))
        return
    run_cells(grid, out, overwrite=overwrite)
    written = write_report(out)
    yield from written.lines()
    if failed := written.failed:
        raise PadlabError(
            f"{len(failed)} of {len(grid.design.cells)} cells failed: {listing(failed, 3)}. The "
            "reason is in failure.txt in each one's folder. Repeat the command to run only those "
            "cells again.",
            "cell_failed",
        )


def _dry_run_lines(design: StudyDesign, folder: StudyFolder) -> Iterator[str]:
    folder.require_study_or_empty()
    for name, facts in design.splits.items():
        counts = ", ".join(f"{side.captures:,} {word}" for word, side in facts.sides.items())
        if facts.fitted_on_dev:
            counts += f". Train and dev are both trained on by {listing(facts.fitted_on_dev)}."
        yield f"Split {name}: {counts}"
    yield from design.notes
    rows = [(cell.name, folder.state(cell), ", ".join(cell.needs)) for cell in design.cells]
    yield "\n" + terminal_table([("Cell", "State", "Needs"), *rows])
    states = [state for _, state, _ in rows]
    yield f"\n{len(rows) - states.count('finished')} of {len(rows)} cells to run."
    if "changed" in states:
        yield (
            "Cells marked as changed were finished with other settings, data or code. Pass "
            "--overwrite to run them again."
        )
