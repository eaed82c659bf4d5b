"""The layout of a study folder, and the state of each cell in it."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from pydantic import BaseModel, ValidationError

from padlab.runs.folder import RunFolder
from padlab.studies.design import Cell, StudyDesign
from padlab.support.errors import PadlabError
from padlab.support.files import LOCK_NAME, write_file
from padlab.support.outputs import check_folder
from padlab.support.validation import validating

State: TypeAlias = Literal["to do", "failed", "finished", "changed"]


class CellRecord(BaseModel):
    """The content of cell.json.

    It is saved before the cell starts, so it describes the folder even if the run is unfinished.
    """

    identity: dict[str, str]
    parameters: int
    gmac: float
    failure: str | None = None


@dataclass(frozen=True)
class StudyFolder:
    path: Path

    @property
    def cells(self) -> Path:
        return self.path / "cells"

    @property
    def cache(self) -> Path:
        return self.path / "cache"

    @property
    def _design_file(self) -> Path:
        return self.path / "plan.json"

    def run(self, name: str) -> RunFolder:
        return RunFolder(self.cells / name)

    def require_study_or_empty(self) -> None:
        check_folder(self.path, (), overwrite=True)
        if self.path.is_dir() and not self._design_file.is_file():
            held = (path for path in self.path.rglob("*") if path.is_file())
            if any(path.name != LOCK_NAME and path.suffix != ".partial" for path in held):
                raise PadlabError(
                    f"{self.path} holds other files and no study, so padlab will not write there. "
                    "Choose another --out.",
                    "bad_output",
                )

    def write_design(self, design: StudyDesign) -> None:
        write_file(self._design_file, design.model_dump_json(indent=1), private=True)

    def read_design(self) -> StudyDesign:
        if not self._design_file.is_file():
            raise PadlabError(
                f"{self.path} holds no study, since it has no plan.json. Give --out the folder "
                "that a study wrote.",
                "missing_file",
            )
        with validating(f"{self._design_file} is damaged", "Run the study's command again."):
            return StudyDesign.model_validate_json(self._design_file.read_bytes())

    def record(self, cell: Cell) -> CellRecord | None:
        try:
            return CellRecord.model_validate_json(self._record(cell).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def write_record(self, cell: Cell, record: CellRecord) -> None:
        write_file(self._record(cell), record.model_dump_json(indent=1), private=True)

    def state(self, cell: Cell) -> State:
        record, run = self.record(cell), self.run(cell.name)
        if record is None or record.identity != cell.identity:
            return "changed" if run.finished else "to do"
        if run.finished and run.scores("test").is_file():
            return "finished"
        return "failed" if record.failure else "to do"

    def finished_outside(self, design: StudyDesign) -> list[str]:
        """Name the cells that earlier commands finished here, and that `design` does not list."""
        found = (path.parent for path in self.cells.glob("*/*/*/*/cell.json"))
        names = {path.relative_to(self.cells).as_posix() for path in found}
        others = names - {cell.name for cell in design.cells}
        return sorted(name for name in others if self.run(name).finished)

    def changes(self, cell: Cell) -> list[str]:
        """Describe how a cell differs from the one that was run in its folder."""
        record = self.record(cell)
        if record is None:
            return ["its cell.json is missing or damaged"]
        old, new = record.identity, cell.identity
        return [
            f"{key} changed"
            if key.startswith("the ")
            else f"{key} was {old.get(key, 'the default')} and is {new.get(key, 'the default')}"
            for key in {**old, **new}
            if old.get(key) != new.get(key)
        ]

    def clear_if_changed(self, cell: Cell) -> None:
        """Delete the cell's folder if other settings or data made it.

        An interrupted cell that has not changed keeps its checkpoint.
        """
        record, run = self.record(cell), self.run(cell.name)
        if run.path.exists() and (record is None or record.identity != cell.identity):
            run.record.unlink(missing_ok=True)
            shutil.rmtree(run.path)

    def _record(self, cell: Cell) -> Path:
        return self.cells / cell.name / "cell.json"
