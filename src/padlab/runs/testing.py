"""Testing the exported detector, and the run's audit and report."""

from functools import partial

import polars as pl

from padlab.auditing.audit import Audit, audit
from padlab.auditing.cautions import SYNTHETIC
from padlab.data.splitting.folds import dev_rows
from padlab.detector.detector import Detector
from padlab.detector.scoring import FITTED, score_samples
from padlab.files import write_json
from padlab.imaging.crops import CUT_SCALE
from padlab.report.audit_page import write_audit
from padlab.report.page import Figure, Section, TextTable
from padlab.report.plotting import new_axes
from padlab.runs.context import can_cut, context_section, cut_scores
from padlab.runs.folder import RunFolder
from padlab.runs.packaging import Packaged
from padlab.runs.plan import RunPlan
from padlab.tables.labels import BONA_FIDE
from padlab.tables.write import write_table
from padlab.training.job import Trained


def write_results(plan: RunPlan, trained: Trained, packaged: Packaged, folder: RunFolder) -> Audit:
    write_table(packaged.dev_scores, folder.scores("dev"))
    detector = Detector.load(folder.detector)
    rows = plan.samples.table.filter(split="test")
    on_dev = rows.is_empty()
    if on_dev:
        rows, scores = dev_rows(plan.samples.table), packaged.dev_scores
    else:
        scores = score_samples(detector, rows, "Scoring test")
        if scores[FITTED].null_count() == scores.height:
            scores = scores.drop(FITTED)
        write_table(scores, folder.scores("test"))

    by_group = detector.spec.threshold.by_group
    audit_as_deployed = partial(
        audit,
        group_thresholds=by_group,
        group_column=plan.groups.column if plan.groups and by_group else None,
        on_dev=on_dev,
    )
    result = audit_as_deployed(
        scores,
        dev=packaged.dev_scores,
        operating_point=plan.settings.operating_point,
        by=plan.settings.by,
    )
    sections = [_split_section(plan), _training_section(plan, trained, packaged)]
    cut = None
    if plan.settings.modality == "face":
        if can_cut(detector, rows):
            without = cut_scores(detector, rows, trained.fold_heads if on_dev else ())
            table = scores.drop("decision", "reason").with_columns(without)
            cut = audit_as_deployed(table, threshold=detector.spec.threshold.value).overall
        sections.insert(0, context_section(result.overall, cut, "dev" if on_dev else "test"))
    write_audit(
        result,
        folder.path,
        title=_title(plan),
        warnings=[SYNTHETIC] if plan.samples.synthetic else [],
        sections=sections,
    )
    context_cut = {"scale": CUT_SCALE, "overall": cut.to_dict()} if cut else None
    write_json(folder.path / "audit.json", result.to_dict() | {"context_cut": context_cut})
    return result


def _title(plan: RunPlan) -> str:
    """Names the data without its path, since reports get passed on."""
    paths = [path.resolve() for path in plan.settings.data.paths]
    paths = [path.parent if path.stem.lower() == "manifest" else path for path in paths]
    names = " and ".join(path.stem if path.is_file() else path.name for path in paths)
    held_out = " and ".join(plan.settings.hold_out)
    return f"{plan.model.name} on {names}" + (f", {held_out} held out" if held_out else "")


def _split_section(plan: RunPlan) -> Section:
    table = plan.samples.table
    rows = []
    for split in ("train", "dev", "test", "unused"):
        part = table.filter(pl.col("split") == split)
        if part.height:
            live = part.filter(label=BONA_FIDE).height
            people = part["subject"].drop_nulls().n_unique() if "subject" in part.columns else 0
            rows.append((split, f"{live:,}", f"{part.height - live:,}", str(people or "unknown")))
    counts = TextTable("split", "Captures", ("Split", "Bona fide", "Attacks", "Subjects"), rows)
    return Section("Data and split", [*plan.samples.notes, counts])


def _training_section(plan: RunPlan, trained: Trained, packaged: Packaged) -> Section:
    threshold = packaged.detector.spec.threshold
    model = (
        f"Model: {plan.model.name} ({plan.model.summary}), seed {plan.settings.seed}. The "
        f"threshold is the {threshold.operating_point} point of {threshold.chosen_on}."
    )
    curves = [_loss_curves(trained)] if trained.epochs else []
    return Section("Training and export", [model, *trained.notes, *packaged.notes, *curves])


def _loss_curves(trained: Trained) -> Figure:
    figure, axes = new_axes()
    numbers = range(1, len(trained.epochs) + 1)
    axes.plot(numbers, [epoch.train_loss for epoch in trained.epochs], marker="o", label="train")
    axes.plot(numbers, [epoch.dev_loss for epoch in trained.epochs], marker="s", label="dev")
    axes.set(xlabel="Epoch", ylabel="Cross-entropy")
    axes.locator_params(axis="x", integer=True)
    axes.legend()
    return Figure("loss", "Loss by epoch. The epoch with the lowest dev loss is kept.", figure)
