"""Runs the cells of a study that are not finished yet."""

import gc
import traceback
from pathlib import Path

from padlab.models.cost import Cost, measure
from padlab.models.registry import find_model
from padlab.runs.train import run
from padlab.studies.design import Cell, StudyDesign
from padlab.studies.folder import CellRecord, StudyFolder
from padlab.studies.grid import Grid
from padlab.studies.study_file import DEPENDENCY
from padlab.studies.untrained import copy_and_test, export_and_test
from padlab.support.errors import PadlabError
from padlab.support.files import locked_folder, remove_with_leftovers, write_file
from padlab.support.progress import log


def run_cells(grid: Grid, out: Path, *, overwrite: bool = False) -> None:
    """Run every unfinished cell. A failure is recorded, and the other cells still run.

    `overwrite` allows finished cells to be replaced if their settings or data have changed.
    """
    design, folder = grid.design, StudyFolder(out)
    folder.require_study_or_empty()
    with locked_folder(folder.cells):
        if not overwrite:
            _refuse_changed(design, folder)
        folder.write_design(design)
        left = [cell for cell in design.cells if folder.state(cell) != "finished"]
        if len(left) < len(design.cells):
            log.info(
                f"{len(design.cells) - len(left)} of {len(design.cells)} cells are already "
                "finished, and are kept."
            )
        for number, cell in enumerate(left, start=1):
            log.info(f"Cell {number}/{len(left)}: {cell.name}")
            _attempt(cell, grid, folder)
            gc.collect()  # Networks hold reference cycles, and the next cell needs their memory.
        if all(folder.state(cell) == "finished" for cell in design.cells):
            remove_with_leftovers(folder.cache)  # The cache holds pictures of people.


def _cost(cell: Cell) -> Cost:
    """Return the model's parameter count and GMAC, or zeros if there is no network to measure.

    The cost of an existing detector is not known, so it gets zeros too.
    """
    settings = cell.settings
    if cell.detector or find_model(settings.model).build is None:
        return Cost(0, 0.0)
    return measure(settings.model, settings.modality, settings.model_options, settings.size)


def _refuse_changed(design: StudyDesign, folder: StudyFolder) -> None:
    changed = [cell for cell in design.cells if folder.state(cell) == "changed"]
    if changed:
        raise PadlabError(
            f"{folder.path} holds finished cells that were run with other settings, data or code "
            f"({len(changed)} in all). In {changed[0].name}, "
            f"{'; '.join(folder.changes(changed[0]))}. Choose another --out, or pass --overwrite "
            "to run those cells again."
        )


def _attempt(cell: Cell, grid: Grid, folder: StudyFolder) -> None:
    cost = _cost(cell)
    record = CellRecord(identity=cell.identity, parameters=cost.parameters, gmac=cost.gmac)
    trace = folder.run(cell.name).path / "failure.txt"
    folder.clear_if_changed(cell)
    trace.unlink(missing_ok=True)
    folder.write_record(cell, record)
    try:
        _run_cell(cell, grid, folder)
    except Exception as error:
        reason = (
            str(error) if isinstance(error, PadlabError) else f"{type(error).__name__}: {error}"
        )
        log.warning(f"{cell.name} failed: {reason}")
        write_file(trace, traceback.format_exc(), private=True)
        folder.write_record(cell, record.model_copy(update={"failure": reason}))


def _run_cell(cell: Cell, grid: Grid, folder: StudyFolder) -> None:
    needed = {model: folder.run(name) for model, name in cell.needs.items()}
    for other in grid.design.cells:
        if other.name in cell.needs.values() and folder.state(other) != "finished":
            raise PadlabError(f"It needs {other.name}, which failed.")
    if cell.export:
        export_and_test(cell, needed[cell.export], folder.run(cell.name))
        return
    if cell.detector:
        copy_and_test(cell, cell.detector, grid.splits[cell.split], folder.run(cell.name))
        return
    paths = {DEPENDENCY + model: str(source.path) for model, source in needed.items()}
    options = {name: paths.get(value, value) for name, value in cell.settings.model_options.items()}
    run(
        cell.settings.model_copy(update={"model_options": options}),
        grid.splits[cell.split],
        folder.run(cell.name).path,
        overwrite=True,
        cache=folder.cache,
    )
