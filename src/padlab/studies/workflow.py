"""A study from its name and data to its report."""

from collections.abc import Iterator
from pathlib import Path

from padlab.data.samples import DataSource
from padlab.errors import PadlabError, listing
from padlab.studies.dry_run import dry_run_lines
from padlab.studies.grid import Choices, build_grid
from padlab.studies.runner import run_cells
from padlab.studies.study_file import read_study
from padlab.studies.write_report import write_report
from padlab.training.finetune.sharing import take_role


def run_study(
    name: str, source: DataSource, choices: Choices, out: Path, *, dry_run: bool, overwrite: bool
) -> Iterator[str]:
    """Yields the lines to show. Failed cells raise only after the others are reported."""
    take_role()
    grid = build_grid(read_study(name), source, choices)
    if dry_run:
        yield from dry_run_lines(grid.plan, out)
        return
    run_cells(grid, out, overwrite=overwrite)
    written = write_report(out)
    yield from written.lines()
    if failed := written.failed:
        raise PadlabError(
            f"{len(failed)} of {len(grid.plan.cells)} cells failed: {listing(failed, 3)}. Each "
            "one's folder has failure.txt. The same command runs only those again."
        )
