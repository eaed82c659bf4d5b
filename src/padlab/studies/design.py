"""A study's design: the cells to run, and what the report needs to know about each split."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from padlab.data.checks.counts import Size
from padlab.runs.settings import RunSettings
from padlab.studies.study_file import ReportKind
from padlab.support.advice import UNCODED

EACH_HELD_OUT = "without-"
"""The prefix of the name of each split that `each = "hold-out"` makes."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Cell(_Record):
    """One run of a study: one model on one split, with one variant and one seed."""

    model: str
    label: str
    split: str
    variant: str
    settings: RunSettings
    """The run's settings. A model option that refers to another cell is still written `@NAME`."""
    needs: dict[str, str] = {}
    """The name of the cell of each model that must finish before this one."""
    export: str | None = None
    detector: Path | None = None
    first_split_only: bool = False
    identity: dict[str, str]
    """Everything that decides the result. A finished cell is reused only if this is unchanged."""

    @property
    def trains(self) -> bool:
        return not (self.export or self.detector)

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def name(self) -> str:
        return cell_name(self.split, self.model, self.variant, self.seed)


class SplitFacts(_Record):
    """What the report needs to know about one split."""

    sides: dict[str, Size]
    trained_on: str | None
    seen_groups: tuple[str, ...]
    seen_attack_types: tuple[str, ...]
    notes: tuple[str, ...]
    people_warning: str | None = None
    people_warning_code: str = UNCODED
    held_out: tuple[str, ...] = ()
    """The COLUMN=VALUE conditions of the rows that are kept out of train and dev."""
    fold_of: str | None = None
    """The name of the [splits] table that lists this split among its `folds`, if any does."""
    fitted_on_dev: tuple[str, ...] = ()
    """The labels of the models that train on dev too, and cross-validate to choose a threshold."""


class StudyDesign(_Record):
    """A study's splits and cells.

    It is saved as plan.json, so that the report needs neither the study file nor the data.
    """

    format: int = 2
    title: str
    report: ReportKind
    data: str
    data_set: str | None
    synthetic: bool
    group: str | None
    borrowed: dict[str, str]
    notes: tuple[str, ...]
    splits: dict[str, SplitFacts]
    cells: tuple[Cell, ...]
    """The cells in running order: each comes after the cells that it needs."""


def cell_name(split: str, model: str, variant: str, seed: int) -> str:
    return f"{split}/{model}/{variant}/seed-{seed}"
