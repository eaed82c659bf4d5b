"""The finished cells of a study, ready to be audited in any part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from padlab.auditing.audit import audit
from padlab.auditing.compare import Candidate
from padlab.auditing.result import AuditFigures
from padlab.data.datasets.layout import EVERY_ROW
from padlab.report.page import Section, TextTable
from padlab.runs.folder import RunFolder
from padlab.runtime.folder import SPEC_FILE, read_spec
from padlab.runtime.spec import DetectorSpec
from padlab.scoring.thresholds import audit_as_deployed
from padlab.studies.folder import CellRecord, StudyFolder
from padlab.studies.plan import Cell, StudyPlan
from padlab.tables.columns import visible
from padlab.tables.labels import parse_labels
from padlab.tables.read import read_table

INTERVALS = "Under each figure is its 95% interval over subjects."


@dataclass(frozen=True)
class Finished:
    cell: Cell
    record: CellRecord
    folder: RunFolder
    group: str | None

    @cached_property
    def scores(self) -> pl.DataFrame:
        table = parse_labels(read_table(self.folder.scores("test"), expect=("score",)))
        return visible(table.frame)

    @cached_property
    def overall(self) -> AuditFigures:
        """The whole test set, by group, at the detector's own thresholds."""
        return self.audit(by=[self.group] if self.group else [])

    @cached_property
    def spec(self) -> DetectorSpec:
        return read_spec(self.folder.detector / SPEC_FILE)

    @property
    def candidate(self) -> Candidate:
        spec = self.spec
        return Candidate(
            self.cell.model,
            self.scores,
            threshold=spec.threshold.value,
            group_thresholds=spec.threshold.by_group,
            group_column=spec.groups.column if spec.groups and spec.threshold.by_group else None,
        )

    @property
    def classifier_bytes(self) -> int:
        return (self.folder.detector / "classifier.onnx").stat().st_size

    def audit(
        self, rows: pl.Expr = EVERY_ROW, *, by: Sequence[str] = (), threshold: float | None = None
    ) -> AuditFigures:
        """At the thresholds that the detector fixed on dev, unless one is given."""
        if threshold is None:
            return audit_as_deployed(self.spec, self.scores.filter(rows), by=by)
        return audit(self.scores.filter(rows), threshold=threshold, by=by)


@dataclass(frozen=True)
class Results:
    plan: StudyPlan
    finished: Sequence[Finished]

    @classmethod
    def read(cls, folder: StudyFolder) -> "Results":
        plan = folder.read_plan()
        finished = [
            Finished(cell, record, folder.run(cell.name), plan.group)
            for cell in plan.cells
            if folder.state(cell) == "finished" and (record := folder.record(cell))
        ]
        return cls(plan if plan.format > 1 else _with_held_out(plan, finished), finished)

    def by_variant(self) -> dict[str, list[Finished]]:
        variants: dict[str, list[Finished]] = {}
        for done in self.finished:
            variants.setdefault(done.cell.variant, []).append(done)
        return variants

    def panels(self) -> list["Panel"]:
        """One for each split and variant: the cells that can be compared with each other."""
        gathered: dict[tuple[str, str], list[Finished]] = {}
        for done in self.finished:
            gathered.setdefault((done.cell.split, done.cell.variant), []).append(done)
        varies = [len({key[position] for key in gathered}) > 1 for position in (0, 1)]
        return [
            Panel(key[0], ", ".join(k for k, v in zip(key, varies, strict=True) if v), cells)
            for key, cells in gathered.items()
        ]


@dataclass(frozen=True)
class Panel:
    split: str
    label: str
    """Tells it from the study's other panels. Empty where there are none."""
    cells: Sequence[Finished]

    def titled(self, title: str) -> str:
        return f"{title} ({self.label})" if self.label else title

    def named(self, name: str) -> str:
        return f"{name}-{self.label.replace(', ', '-')}" if self.label else name

    def by_seed(self) -> dict[int, dict[str, Finished]]:
        seeds: dict[int, dict[str, Finished]] = {}
        for done in self.cells:
            seeds.setdefault(done.cell.seed, {})[done.cell.model] = done
        return seeds

    @property
    def shown(self) -> list[Finished]:
        return first_seeds(self.cells)


@dataclass(frozen=True)
class Body:
    """What one kind of report adds to the sections that every study has."""

    sections: Sequence[Section]
    findings: Sequence[str] = ()
    warnings: Sequence[str] = ()
    headline: TextTable | None = None
    """The table that the terminal shows too."""
    figures: Sequence[Mapping[str, object]] = ()
    """Its numbers, for study.json."""


def first_seeds(cells: Sequence[Finished]) -> list[Finished]:
    """For each split and model, the first seed that finished: never the one that did best."""
    first: dict[tuple[str, str], Finished] = {}
    for done in cells:
        first.setdefault((done.cell.split, done.cell.model), done)
    return list(first.values())


def _with_held_out(plan: StudyPlan, finished: Sequence[Finished]) -> StudyPlan:
    """Format 1 did not record what a split held out. It is the groups that only the test has."""
    splits = dict(plan.splits)
    for done in finished:
        facts = splits[done.cell.split]
        if plan.group and not facts.trained_on:
            unseen = set(done.scores[plan.group].drop_nulls()) - set(facts.seen_groups)
            held_out = tuple(f"{plan.group}={value}" for value in sorted(unseen))
            splits[done.cell.split] = facts.model_copy(update={"held_out": held_out})
    return plan.model_copy(update={"splits": splits})
