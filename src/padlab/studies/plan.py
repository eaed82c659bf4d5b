"""The cells of a study: what is run, and what the report needs to know of it."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from padlab.data.checks.counts import Size
from padlab.runs.settings import RunSettings
from padlab.studies.study_file import ReportKind

EACH_HELD_OUT = "without-"
"""Starts the name of each split that `each = "hold-out"` makes."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Cell(_Record):
    """One model on one split, with one variant and one seed."""

    model: str
    label: str
    split: str
    variant: str
    settings: RunSettings
    """A model option that names another cell still reads `@NAME`."""
    needs: dict[str, str] = {}
    """For each model that it needs, the name of that model's cell."""
    export: str | None = None
    detector: Path | None = None
    first_split_only: bool = False
    identity: dict[str, str]
    """All that decides its result. A finished cell is kept only while this is unchanged."""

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
    sides: dict[str, Size]
    trained_on: str | None
    seen_groups: tuple[str, ...]
    seen_attack_types: tuple[str, ...]
    notes: tuple[str, ...]
    people_warning: str | None = None
    held_out: tuple[str, ...] = ()
    """COLUMN=VALUE conditions."""
    fold_of: str | None = None
    """The table under [splits] whose `folds` it is one of."""


class StudyPlan(_Record):
    """Saved as plan.json, so that the report needs neither the study file nor the data."""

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
    """Each after those that it needs."""


def cell_name(split: str, model: str, variant: str, seed: int) -> str:
    return f"{split}/{model}/{variant}/seed-{seed}"
