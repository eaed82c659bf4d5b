"""The cells of a study with their estimated time and disk."""

from collections.abc import Iterator
from pathlib import Path

from padlab.studies.estimates import (
    cell_bytes,
    cell_seconds,
    free_bytes,
    in_units,
    require_room,
    working_bytes,
)
from padlab.studies.folder import StudyFolder
from padlab.studies.plan import StudyPlan
from padlab.studies.runner import left_to_do
from padlab.terminal import terminal_table


def dry_run_lines(plan: StudyPlan, out: Path) -> Iterator[str]:
    """Ends with the refusal that the real command would give for want of disk."""
    folder = StudyFolder(out)
    folder.require_own()
    for name, facts in plan.splits.items():
        counts = ", ".join(f"{side.captures:,} {word}" for word, side in facts.sides.items())
        yield f"Split {name}: {counts}"
    yield from plan.notes
    left = left_to_do(plan, folder)
    rows = [("Cell", "State", "Time", "Disk", "Needs")]
    seconds, kept = 0.0, 0
    for cell in plan.cells:
        state, time, disk = folder.state(cell), "", ""
        if state != "finished":
            own_seconds, own_bytes = cell_seconds(cell, plan), cell_bytes(cell, plan)
            seconds, kept = seconds + own_seconds, kept + own_bytes
            time, disk = _duration(own_seconds), in_units(own_bytes)
        rows.append((cell.name, state, time, disk, ", ".join(cell.needs)))
    yield f"\n{terminal_table(rows, right=(2, 3))}"
    working = working_bytes(left, plan, folder)
    yield (
        f"\n{len(left)} of {len(plan.cells)} cells to run: about {_duration(seconds)} on this "
        f"machine, and {in_units(kept + working)} of disk ({in_units(working)} of it for crops and "
        f"checkpoints). {in_units(free_bytes(out))} is free."
    )
    if any(folder.state(cell) == "changed" for cell in left):
        yield "Cells marked as changed were finished another way. --overwrite runs them again."
    require_room(left, plan, folder)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"
