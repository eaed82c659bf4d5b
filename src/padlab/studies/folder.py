"""Where things are in a study folder, and how far each cell has come."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from pydantic import BaseModel, ValidationError

from padlab.runs.folder import RunFolder
from padlab.studies.plan import Cell, StudyPlan
from padlab.support.errors import PadlabError
from padlab.support.files import LOCK_NAME, write_file
from padlab.support.outputs import check_folder
from padlab.support.validation import validating

State: TypeAlias = Literal["to do", "failed", "finished", "changed"]


class CellRecord(BaseModel):
    """Saved as cell.json before the cell starts, so it describes whatever the folder holds."""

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
    def _plan(self) -> Path:
        return self.path / "plan.json"

    def run(self, name: str) -> RunFolder:
        return RunFolder(self.cells / name)

    def require_own(self) -> None:
        check_folder(self.path, (), overwrite=True)
        if self.path.is_dir() and not self._plan.is_file():
            held = (path for path in self.path.rglob("*") if path.is_file())
            if any(path.name != LOCK_NAME and path.suffix != ".partial" for path in held):
                raise PadlabError(f"{self.path} holds files, and no study. Choose another --out.")

    def write_plan(self, plan: StudyPlan) -> None:
        write_file(self._plan, plan.model_dump_json(indent=1), private=True)

    def read_plan(self) -> StudyPlan:
        if not self._plan.is_file():
            raise PadlabError(f"{self.path} holds no study. Give --out the folder of one.")
        with validating(f"{self._plan} is damaged", "Run the study's command again."):
            return StudyPlan.model_validate_json(self._plan.read_bytes())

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

    def changes(self, cell: Cell) -> list[str]:
        """How a cell differs from the one that its folder holds."""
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
        """Keep an interrupted cell's checkpoint, but nothing that other settings left."""
        record, run = self.record(cell), self.run(cell.name)
        if run.path.exists() and (record is None or record.identity != cell.identity):
            run.record.unlink(missing_ok=True)
            shutil.rmtree(run.path)

    def _record(self, cell: Cell) -> Path:
        return self.cells / cell.name / "cell.json"
