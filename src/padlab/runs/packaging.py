"""From a trained graph to a detector, with the threshold fixed on that very form."""

import polars as pl

from padlab.data.checks.counts import Size
from padlab.data.splitting.folds import site_column
from padlab.data.splitting.splits import fitted_rows
from padlab.export.deployed import Exported, export
from padlab.ready import padlab_face
from padlab.runs.plan import RunPlan
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.spec import (
    FIXED,
    DetectorSpec,
    FittedRole,
    StoredDetector,
    Threshold,
    TrainingSummary,
)
from padlab.scoring.thresholds import point_of
from padlab.tables.columns import DIGEST
from padlab.tables.labels import attack_counts
from padlab.training.job import Trained


def package(plan: RunPlan, trained: Trained) -> Exported:
    point = point_of(plan.settings.operating_point)
    start = padlab_face.card().spec if plan.model.adapts else None
    threshold = Threshold(value=0.5, operating_point=str(point), chosen_on="nothing yet")
    if start and point is None:
        kept = {"operating_point": FIXED, "chosen_on": f"padlab-face's {start.threshold.chosen_on}"}
        threshold = start.threshold.model_copy(update=kept)
    taught = taught_by(fitted_rows(plan.samples.table), trained.simulated_attacks)
    spec = DetectorSpec(
        **dict(plan.preparation),
        model=plan.model.name,
        modality=plan.settings.modality,
        finder=plan.finder.kind if plan.finder else None,
        threshold=threshold,
        groups=plan.groups,
        checks=plan.checks,
        synthetic=plan.samples.synthetic,
        taught=start.taught + taught if start and start.taught else taught,
        limits=start.limits if start else CheckLimits(),
        notice=None if plan.settings.random_weights else plan.model.notice,
    )
    graph = trained.graph or b""
    stored = StoredDetector(spec, graph, plan.finder, _fitted(plan.samples.table))
    form, per_group = trained.form or plan.settings.precision, plan.settings.group_thresholds
    return export(stored, form, plan.samples.table, trained.fold_heads, per_group=per_group)


def _fitted(table: pl.DataFrame) -> dict[str, FittedRole]:
    roles: tuple[FittedRole, ...] = ("dev", "train")
    return {digest: role for role in roles for digest in table.filter(split=role)[DIGEST]}


def taught_by(rows: pl.DataFrame, simulated_attacks: tuple[str, ...]) -> TrainingSummary:
    sites, size = site_column(rows), Size.of(rows)
    return TrainingSummary(
        bona_fide=size.bona_fide,
        real_attacks=attack_counts(rows),
        simulated_attacks=simulated_attacks,
        people=size.subjects or None,
        devices=rows[sites].drop_nulls().n_unique() if sites else None,
    )
