"""A study from its name and data to its report."""

from collections.abc import Iterator
from pathlib import Path

from padlab.data.samples import DataSource
from padlab.studies.folder import StudyFolder
from padlab.studies.grid import Choices, build_grid
from padlab.studies.plan import StudyPlan
from padlab.studies.runner import run_cells
from padlab.studies.study_file import read_study
from padlab.studies.write_report import write_report
from padlab.support.errors import PadlabError, listing
from padlab.support.terminal import terminal_table
from padlab.training.finetune.sharing import take_role


def run_study(
    name: str, source: DataSource, choices: Choices, out: Path, *, dry_run: bool, overwrite: bool
) -> Iterator[str]:
    """Yields the lines to show. Failed cells raise only after the others are reported."""
    take_role()
    grid = build_grid(read_study(name), source, choices)
    if dry_run:
        yield from _planned(grid.plan, StudyFolder(out))
        return
    run_cells(grid, out, overwrite=overwrite)
    written = write_report(out)
    yield from written.lines()
    if failed := written.failed:
        raise PadlabError(
            f"{len(failed)} of {len(grid.plan.cells)} cells failed: {listing(failed, 3)}. Each "
            "one's folder has failure.txt. The same command runs only those again."
        )


def _planned(plan: StudyPlan, folder: StudyFolder) -> Iterator[str]:
    folder.require_own()
    for name, facts in plan.splits.items():
        counts = ", ".join(f"{side.captures:,} {word}" for word, side in facts.sides.items())
        yield f"Split {name}: {counts}"
    yield from plan.notes
    rows = [(cell.name, folder.state(cell), ", ".join(cell.needs)) for cell in plan.cells]
    yield "\n" + terminal_table([("Cell", "State", "Needs"), *rows])
    states = [state for _, state, _ in rows]
    yield f"\n{len(rows) - states.count('finished')} of {len(rows)} cells to run."
    if "changed" in states:
        yield "Cells marked as changed were finished another way. --overwrite runs them again."
