"""Reads the finished cells of a study, so that a report can audit any subset of their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl
from propcache.api import cached_property

from padlab.auditing.audit import audit
from padlab.auditing.compare import Candidate
from padlab.auditing.deployed import audit_as_deployed
from padlab.auditing.result import AuditFigures
from padlab.data.datasets.layout import EVERY_ROW
from padlab.report.page import Section, TextTable
from padlab.runs.folder import RunFolder
from padlab.runs.privacy import personal_in_run
from padlab.runtime.folder import SPEC_FILE, read_spec
from padlab.runtime.spec import DetectorSpec
from padlab.studies.design import Cell, StudyDesign
from padlab.studies.folder import CellRecord, StudyFolder
from padlab.tables.columns import visible, with_optional_columns
from padlab.tables.labels import parse_labels
from padlab.tables.read import read_table

INTERVALS = "Under each figure is its 95% interval over subjects."


@dataclass(frozen=True)
class FinishedCell:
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
        """The audit of the whole test set, by group, at the detector's own thresholds."""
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
        """Audit the chosen test rows at `threshold`, or else at the detector's own thresholds."""
        if threshold is None:
            return audit_as_deployed(self.spec, self.scores.filter(rows), by=by)
        return audit(self.scores.filter(rows), threshold=threshold, by=by)


@dataclass(frozen=True)
class Results:
    design: StudyDesign
    finished: Sequence[FinishedCell]

    @classmethod
    def read(cls, folder: StudyFolder) -> "Results":
        design = folder.read_design()
        finished = [
            FinishedCell(cell, record, folder.run(cell.name), design.group)
            for cell in design.cells
            if folder.state(cell) == "finished" and (record := folder.record(cell))
        ]
        return cls(design if design.format > 1 else _with_held_out(design, finished), finished)

    def personal_columns(self) -> list[str]:
        """List the columns whose values a study's report prints, and that may name people."""
        found = set()
        finished = {done.cell.split: done.folder.samples for done in self.finished}
        for name, split in self.design.splits.items():
            held, group = split.held_out, self.design.group
            if name in finished and finished[name].is_file():
                table = with_optional_columns(read_table(finished[name], expect=("path",)).frame)
                found.update(personal_in_run(table, held, group))
            else:  # Without the split's rows, no value can be shown to be shared.
                found.update(filter(None, [group, *(own.partition("=")[0] for own in held)]))
        return sorted(found)

    def by_variant(self) -> dict[str, list[FinishedCell]]:
        variants: dict[str, list[FinishedCell]] = {}
        for done in self.finished:
            variants.setdefault(done.cell.variant, []).append(done)
        return variants

    def panels(self) -> list["Panel"]:
        """Return one panel for each combination of split and variant."""
        gathered: dict[tuple[str, str], list[FinishedCell]] = {}
        for done in self.finished:
            gathered.setdefault((done.cell.split, done.cell.variant), []).append(done)
        varies = [len({key[position] for key in gathered}) > 1 for position in (0, 1)]
        return [
            Panel(key[0], ", ".join(k for k, v in zip(key, varies, strict=True) if v), cells)
            for key, cells in gathered.items()
        ]


@dataclass(frozen=True)
class Panel:
    """The cells that share a split and a variant, and so can be compared with each other."""

    split: str
    label: str
    """The words that tell this panel from the others. It is empty if there are no others."""
    cells: Sequence[FinishedCell]

    def titled(self, title: str) -> str:
        return f"{title} ({self.label})" if self.label else title

    def named(self, name: str) -> str:
        return f"{name}-{self.label.replace(', ', '-')}" if self.label else name

    def by_seed(self) -> dict[int, dict[str, FinishedCell]]:
        seeds: dict[int, dict[str, FinishedCell]] = {}
        for done in self.cells:
            seeds.setdefault(done.cell.seed, {})[done.cell.model] = done
        return seeds

    @property
    def first_seed_cells(self) -> list[FinishedCell]:
        return first_seeds(self.cells)


@dataclass(frozen=True)
class ReportBody:
    """What one kind of report adds to the sections that every study has."""

    sections: Sequence[Section]
    findings: Sequence[str] = ()
    warnings: Sequence[str] = ()
    headline: TextTable | None = None
    """The main table, which is also printed in the terminal."""
    figures: Sequence[Mapping[str, object]] = ()
    """The numbers behind the main table, for study.json."""


def first_seeds(cells: Sequence[FinishedCell]) -> list[FinishedCell]:
    """Return the first finished seed of each split and model. It is never picked by its result."""
    first: dict[tuple[str, str], FinishedCell] = {}
    for done in cells:
        first.setdefault((done.cell.split, done.cell.model), done)
    return list(first.values())


def _with_held_out(design: StudyDesign, finished: Sequence[FinishedCell]) -> StudyDesign:
    """Fill in what each split held out, which format 1 of plan.json did not record.

    The held-out values are taken to be the groups that only the test set has. The face report
    needs none, and they would leave the unseen attack types out of its zero-shot set.
    """
    splits = dict(design.splits)
    for done in finished:
        facts = splits[done.cell.split]
        if design.group and not facts.trained_on and design.report != "face-fairness":
            unseen = set(done.scores[design.group].drop_nulls()) - set(facts.seen_groups)
            held_out = tuple(f"{design.group}={value}" for value in sorted(unseen))
            splits[done.cell.split] = facts.model_copy(update={"held_out": held_out})
    return design.model_copy(update={"splits": splits})
