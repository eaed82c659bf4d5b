"""Tests the detector in a run folder, and writes its audit and report."""

import json
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from padlab.auditing.cautions import SYNTHETIC
from padlab.auditing.columns import MOST_GROUPS
from padlab.auditing.deployed import audit_as_deployed
from padlab.auditing.result import AuditFigures
from padlab.data.checks.findings import rows_in_use
from padlab.data.checks.shortcuts import find_shortcuts
from padlab.data.samples import Samples
from padlab.data.splitting.folds import dev_rows, site_column
from padlab.data.splitting.units import UNIT
from padlab.graphs.heads import LinearHead
from padlab.report.audit_page import AUDIT_NAME, audit_page, write_audit
from padlab.report.origin import Origin
from padlab.report.page import Page, Section
from padlab.report.results import Audit
from padlab.runs.background_reliance import context_section, summary_without_context
from padlab.runs.folder import RunFolder
from padlab.runs.opening import Sites, site_tables, split_table, with_run_opening
from padlab.runs.privacy import personal_in_run
from padlab.runs.settings import RunSettings
from padlab.runtime.classifier import Classifier
from padlab.runtime.folder import SPEC_FILE, read_spec
from padlab.runtime.imaging.crops import CUT_SCALE
from padlab.scoring.detector import Detector
from padlab.scoring.rows import score_rows
from padlab.scoring.seen import fitted_roles
from padlab.support.advice import CodedWarning, fact_of
from padlab.support.errors import PadlabError
from padlab.tables.columns import SPLIT_UNIT
from padlab.tables.sharing import personal_columns
from padlab.tables.write import write_table


def test_and_report(
    folder: RunFolder,
    samples: Samples,
    dev_scores: pl.DataFrame | None,
    *,
    settings: RunSettings,
    title: str,
    caveat: str | None = None,
    hold_out: Sequence[str] = (),
    sections: Sequence[Section] = (),
    changes: Sequence[str] = (),
    fold_heads: Sequence[LinearHead] = (),
    dev_classifier: Classifier | None = None,
) -> Page:
    """Score the test rows, write the score tables, audit.json and report.html, and return the page.

    The detector is read back from its folder, so that the test covers what users deploy. With no
    test rows, the figures are those of dev. `dev_classifier` is the detector's graph as training
    left it, which remembers the features of the dev rows.
    """
    detector = Detector.load(folder.detector)
    if dev_scores is not None:
        write_table(_with_split_units(dev_scores), folder.scores("dev"))
    table = _with_split_units(samples.table)
    rows = table.filter(split="test")
    if rows.height:
        scores, fitted = score_rows(detector, rows, "Scoring test"), fitted_roles(detector, rows)
        write_table(scores.with_columns([fitted] if fitted.count() else []), folder.scores("test"))
    result = _audit_of_scores(folder, settings).with_people_warning(
        samples.people_warning and fact_of(samples.people_warning)
    )
    result = result.with_caveat(caveat)

    split = Section("Data and split", [*samples.notes, split_table(samples.table)])
    sections, cut = [split, *sections], None
    if detector.modality.has_surroundings:
        if rows.height:
            cut = summary_without_context(detector, rows, ())
        else:
            detector = detector.for_choosing_threshold()
            detector.classifier = dev_classifier or detector.classifier
            cut = summary_without_context(detector, dev_rows(table), fold_heads)
        sections.insert(0, context_section(result.overall, cut, "test" if rows.height else "dev"))
    column = site_column(rows_in_use(table))
    if rows.height and (test := _by_site(folder, "test", rows, column)).groups:
        sections.insert(0, Section(f"The test, for each {column}", list(site_tables(test))))
    dev = None if dev_scores is None else _by_site(folder, "dev", dev_scores, column)
    if dev and dev.groups and not rows.height and not Sites.of(table).dev_is_new:
        sections.insert(0, Section(f"Dev, for each {column}", list(site_tables(dev))))
    warnings = [SYNTHETIC] * samples.synthetic + find_shortcuts(rows_in_use(samples.table))
    page = audit_page(result, title, warnings, sections)
    page = with_run_opening(page, detector.spec, table, result, dev, changes)
    groups = detector.spec.groups
    personal = personal_in_run(samples.table, hold_out, groups.column if groups else None)
    personal += personal_columns(table, [column])
    page = replace(page, personal_columns=sorted({*page.personal_columns, *personal}))
    write_audit(
        result,
        folder.path,
        page,
        {
            "context_cut": {"scale": CUT_SCALE, "overall": cut.to_dict()} if cut else None,
            "training_warning": caveat,
        },
    )
    return page


def _by_site(folder: RunFolder, split: str, rows: pl.DataFrame, column: str | None) -> AuditFigures:
    """Audit one split by camera or site, even if `by` does not ask for that.

    A new camera is where a detector usually fails first.
    """
    by = [column] if column and 0 < rows[column].drop_nulls().n_unique() <= MOST_GROUPS else []
    return audit_as_deployed(read_spec(folder.detector / SPEC_FILE), folder.scores(split), by=by)


def _with_split_units(rows: pl.DataFrame) -> pl.DataFrame:
    """Add a column that says which rows without a subject the split kept together.

    It is saved in the score tables, so that the intervals of any later audit use the same units.
    """
    if UNIT not in rows.columns:
        return rows
    unit = pl.when(pl.col("subject").is_null()).then(pl.col(UNIT).cast(pl.String))
    ties_rows = unit.count() > unit.drop_nulls().n_unique()
    return rows.with_columns(pl.when(ties_rows).then(unit).alias(SPLIT_UNIT))


def stored_audit(folder: RunFolder, settings: RunSettings) -> Audit:
    """Return a finished run's audit, computed again from its score tables.

    Only the warnings about the training are read from audit.json.
    """
    path = folder.path / AUDIT_NAME
    try:
        stored = json.loads(path.read_bytes()) if path.exists() else {}
        pairs = zip(stored.get("warnings", ()), stored.get("warning_codes", ()), strict=False)
        coded = {text: CodedWarning(text, code) for text, code in pairs}
        texts = stored.get("people_warning"), stored.get("training_warning")
        warning, caveat = (coded.get(text, text) for text in texts)
    except (ValueError, AttributeError, TypeError):
        raise PadlabError(f"{path} is damaged. Restore it, or train again.", "bad_file") from None
    files = [folder.scores("test"), folder.scores("dev"), *sorted(folder.detector.iterdir())]
    origin = Origin.of(
        f"padlab.Run.load({folder.path.name!r}).audit", [f for f in files if f.is_file()]
    )
    audit = Audit.of(_audit_of_scores(folder, settings), origin)
    return audit.with_people_warning(warning).with_caveat(caveat)


def _audit_of_scores(folder: RunFolder, settings: RunSettings) -> AuditFigures:
    """Audit the folder's score tables at its detector's thresholds."""
    test, dev = folder.scores("test"), folder.scores("dev")
    spec = read_spec(folder.detector / SPEC_FILE)
    scores = test if test.exists() else dev
    return audit_as_deployed(
        spec,
        scores,
        dev=dev if dev.exists() else None,
        by=settings.by,
        require=settings.require,
        ignore_columns=settings.ignore_columns or (),
        declined=settings.declined or (),
    )
