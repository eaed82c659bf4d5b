"""Runs the cells of a study that are not finished yet."""

import gc
import traceback
from dataclasses import asdict
from pathlib import Path

from padlab.models.cost import Cost, measure
from padlab.models.registry import find_model
from padlab.runs.train import train_from_settings
from padlab.studies.design import Cell, StudyDesign, cell_name
from padlab.studies.folder import CellRecord, StudyFolder
from padlab.studies.grid import Grid
from padlab.studies.study_file import referred_models
from padlab.studies.untrained import copy_and_test, export_and_test
from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError
from padlab.support.files import locked_folder, remove_with_leftovers, write_file
from padlab.support.progress import each_warning_once, log


def run_cells(grid: Grid, out: Path, *, overwrite: bool = False) -> None:
    """Run every unfinished cell. A failure is recorded, and the other cells still run.

    `overwrite` allows finished cells to be replaced if their settings or data have changed.
    """
    design, folder = grid.design, StudyFolder(out)
    folder.require_study_or_empty()
    with locked_folder(folder.cells), each_warning_once():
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
            "to run those cells again.",
            "input_changed",
        )


def _attempt(cell: Cell, grid: Grid, folder: StudyFolder) -> None:
    record = CellRecord(identity=cell.identity, parameters=0, gmac=0)
    trace = folder.run(cell.name).path / "failure.txt"
    folder.clear_if_changed(cell)
    trace.unlink(missing_ok=True)
    folder.write_record(cell, record)
    try:
        _require_needs(cell, grid, folder)
        cell = _as_run(cell, grid, folder)
        record = record.model_copy(update=asdict(_cost(cell)))
        folder.write_record(cell, record)
        _run_cell(cell, grid, folder)
    except Exception as error:
        reason = (
            str(error) if isinstance(error, PadlabError) else f"{type(error).__name__}: {error}"
        )
        log.warning(CodedWarning(f"{cell.name} failed: {reason}", "cell_failed"))
        write_file(trace, traceback.format_exc(), private=True)
        folder.write_record(cell, record.model_copy(update={"failure": reason}))


def _require_needs(cell: Cell, grid: Grid, folder: StudyFolder) -> None:
    for other in grid.design.cells:
        if other.name in cell.needs.values() and folder.state(other) != "finished":
            raise PadlabError(f"It needs {other.name}, which failed.", "cell_failed")


def _as_run(cell: Cell, grid: Grid, folder: StudyFolder) -> Cell:
    """Return the cell with the settings that its run.json is to record.

    They say how the study made its split, and give a folder in place of each `@NAME`.
    """
    options = cell.settings.model_options
    folders = {
        option: str(folder.run(cell_name(cell.split, model, cell.variant, cell.seed)).path)
        for option, model in referred_models(options).items()
    }
    changes = {
        "shares": grid.shares[cell.split],
        "hold_out": grid.design.splits[cell.split].held_out,
        "model_options": options | folders,
    }
    return cell.model_copy(update={"settings": cell.settings.model_copy(update=changes)})


def _run_cell(cell: Cell, grid: Grid, folder: StudyFolder) -> None:
    out, split = folder.run(cell.name), grid.splits[cell.split]
    if cell.export:
        export_and_test(cell, folder.run(cell.needs[cell.export]), out)
    elif cell.detector:
        copy_and_test(cell, cell.detector, split, out)
    else:
        train_from_settings(cell.settings, split, out.path, overwrite=True, cache=folder.cache)
