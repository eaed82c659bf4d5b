"""Writes a study's report.html and study.json from the cells that have finished."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from padlab.auditing.cautions import SYNTHETIC, upside_down
from padlab.metrics.intervals import FEW_SUBJECTS
from padlab.report.html import write_page
from padlab.report.page import Block, Page, Section, TextTable
from padlab.studies.design import Cell, StudyDesign
from padlab.studies.folder import State, StudyFolder
from padlab.studies.papers.cross_dataset.report import cross_dataset_report
from padlab.studies.papers.face.report import face_report
from padlab.studies.papers.finger.report import finger_report
from padlab.studies.papers.oulu_npu.report import oulu_report
from padlab.studies.reports.general import general_report
from padlab.studies.reports.results import ReportBody, Results
from padlab.studies.study_file import ReportKind
from padlab.support.advice import CodedWarning, codes, labelled
from padlab.support.errors import listing
from padlab.support.files import locked_folder, write_json
from padlab.support.terminal import terminal_table

_BODIES: dict[ReportKind, Callable[[Results], ReportBody]] = {
    "general": general_report,
    "face-fairness": face_report,
    "finger-devices": finger_report,
    "cross-dataset": cross_dataset_report,
    "oulu-npu": oulu_report,
}


@dataclass(frozen=True)
class WrittenReport:
    page: Page
    path: Path
    headline: TextTable | None
    failed: list[str]
    left_out: list[str]

    def lines(self) -> list[str]:
        """Return the summary to print in a terminal."""
        lines = ["", *map(labelled, self.page.warnings), *self.page.findings]
        if table := self.headline:
            lines += ["", table.caption, terminal_table([table.header, *table.rows])]
        if self.left_out:
            lines.append(
                "\nThe report covers the cells of the last command that ran the study. It leaves "
                f"out {len(self.left_out)} that finished earlier: {listing(self.left_out, 3)}. To "
                "include them, run a command that selects them too. Unchanged cells are not "
                "trained again."
            )
        return [*lines, f"\nReport: {self.path}"]


def write_report(out: Path) -> WrittenReport:
    folder = StudyFolder(out)
    results = Results.read(folder)
    design = results.design
    body = _BODIES[design.report](results) if results.finished else ReportBody([])
    cells = [_Status.of(cell, folder) for cell in design.cells]
    page = Page(
        f"{design.title} ({' + '.join(Path(part).name for part in design.data.split(' + '))})",
        [*body.sections, _data_section(design), _cells_section(cells)],
        [*_warnings(results, cells), *body.warnings],
        [*body.findings, *_unequal_training(design)],
        # The reason why a cell failed may quote any file or person.
        personal_columns=results.personal_columns() + ["failure"] * any(c.failure for c in cells),
    )
    audits = {done.cell.name: done.overall.to_dict() for done in results.finished}
    summary = {
        "format": 1,
        "title": design.title,
        "synthetic": design.synthetic,
        "warnings": list(page.warnings),
        "warning_codes": codes(page.warnings),
        "findings": list(page.findings),
        "figures": list(body.figures),
        "cells": {
            cell.name: {
                "state": cell.state,
                "failure": cell.failure,
                "audit": audits.get(cell.name),
            }
            for cell in cells
        },
    }
    with locked_folder(out):
        write_json(out / "study.json", summary, private=True)
        path = write_page(page, out)
    failed = [cell.name for cell in cells if cell.state == "failed"]
    return WrittenReport(page, path, body.headline, failed, folder.finished_outside(design))


def _unequal_training(design: StudyDesign) -> list[str]:
    """Say so if some models trained on more captures than those that they are compared with."""
    favoured = {
        label: None
        for cell in design.cells
        if not cell.detector and cell.label not in design.splits[cell.split].fitted_on_dev
        for label in design.splits[cell.split].fitted_on_dev
    }
    sentence = (
        f"The models did not train on the same captures: {listing(favoured)} used train and dev, "
        "with a threshold from cross-validation, and the others used train alone."
    )
    return [sentence] if favoured else []


@dataclass(frozen=True)
class _Status:
    name: str
    state: State
    failure: str | None
    settings: str

    @classmethod
    def of(cls, cell: Cell, folder: StudyFolder) -> "_Status":
        state, record = folder.state(cell), folder.record(cell)
        chosen = cell.settings.model_dump(
            mode="json", exclude={"data", "seed", "by", "group_column"}, exclude_defaults=True
        )
        settings = ", ".join(f"{key}={value}" for key, value in chosen.items())
        return cls(
            cell.name, state, record.failure if record and state == "failed" else None, settings
        )


def _warnings(results: Results, cells: list[_Status]) -> list[str]:
    audited: list[str] = [SYNTHETIC] * results.design.synthetic
    below_chance: list[str] = []
    audited += [
        CodedWarning(facts.people_warning, facts.people_warning_code)
        for facts in results.design.splits.values()
        if facts.people_warning
    ]
    for done in results.finished:
        inverted = list(upside_down(done.overall.overall, None, done.overall.rule))
        audited += [warning for warning in done.overall.warnings if warning not in inverted]
        below_chance += [done.cell.name] if inverted else []
    warnings = list(dict.fromkeys(audited))
    if below_chance:
        warnings.append(
            CodedWarning(
                f"The test AUC is below chance in {listing(below_chance, 4)}.", "upside_down"
            )
        )
    if missing := [cell.name for cell in cells if cell.state != "finished"]:
        warnings.append(
            CodedWarning(
                f"{len(missing)} of {len(cells)} cells have failed or are not finished, and no "
                f"figure here covers them: {listing(missing, 4)}.",
                "incomplete",
            )
        )
    fewest = min(facts.sides["test"].subjects for facts in results.design.splits.values())
    if 0 < fewest < FEW_SUBJECTS:
        people = "one subject" if fewest == 1 else f"{fewest} subjects"
        warnings.append(
            CodedWarning(
                f"A test set here has only {people}, so intervals over subjects are wide.",
                "few_subjects",
            )
        )
    return warnings


def _data_section(design: StudyDesign) -> Section:
    rows = [
        (name, word, *side.cells)
        for name, facts in design.splits.items()
        for word, side in facts.sides.items()
        if side.captures
    ]
    notes = dict.fromkeys(note for facts in design.splits.values() for note in facts.notes)
    header = ("Split", "Side", "Bona fide", "Attacks", "Subjects")
    caption = (
        "The captures of each split. A frozen model or lbp may train on dev too, and then chooses "
        "its threshold by cross-validation. Its own report says so."
    )
    blocks: list[Block] = [*notes, *design.notes, TextTable("splits", caption, header, rows)]
    return Section("Data and splits", blocks)


def _cells_section(cells: list[_Status]) -> Section:
    rows = [(c.name, f"failed: {c.failure}" if c.failure else c.state, c.settings) for c in cells]
    caption = (
        "A cell is one model on one split, with one variant and one seed. Each is a run folder "
        "under cells/, with its own detector, scores and report."
    )
    return Section("Cells", [TextTable("cells", caption, ("Cell", "State", "Settings"), rows)])
