"""A cell that exports another cell's trained model in a new precision, and tests that form."""

import json

from padlab.auditing.audit import audit
from padlab.data.manifest import read_manifest
from padlab.detector.detector import Detector
from padlab.detector.scoring import FITTED, score_samples
from padlab.files import write_json
from padlab.report.audit_page import write_audit
from padlab.report.page import Section
from padlab.runs.folder import RunFolder
from padlab.runs.reexport import export_run
from padlab.studies.plan import Cell
from padlab.tables.write import write_table


def export_and_test(cell: Cell, source: RunFolder, folder: RunFolder) -> None:
    settings = cell.settings
    packaged = export_run(source.path, settings.precision, folder.detector, overwrite=True)
    rows = read_manifest(source.samples).table.filter(split="test")
    scores = score_samples(Detector.load(folder.detector), rows, "Scoring test")
    if scores[FITTED].null_count() == scores.height:
        scores = scores.drop(FITTED)
    write_table(packaged.dev_scores, folder.scores("dev"))
    write_table(scores, folder.scores("test"))
    origin = f"The model of {cell.needs[cell.export or '']}, exported as {settings.precision}."
    spec = packaged.detector.spec
    result = audit(
        scores,
        dev=packaged.dev_scores,
        operating_point=settings.operating_point,
        by=settings.by,
        group_thresholds=spec.threshold.by_group,
        group_column=spec.groups.column if spec.groups else None,
    )
    write_audit(
        result,
        folder.path,
        title=f"{cell.label} on {cell.split}",
        sections=[Section("Export", [origin, *packaged.notes])],
    )
    record = json.loads(source.record.read_bytes())
    record["settings"]["precision"] = settings.precision
    record["notes"] = [origin, *packaged.notes]
    write_json(folder.record, record)
