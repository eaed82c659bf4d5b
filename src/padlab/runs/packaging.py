"""Turns a trained graph into a detector, whose threshold is set on the graph as exported."""

import polars as pl

from padlab.data.checks.counts import Size
from padlab.data.splitting.folds import site_column
from padlab.data.splitting.splits import fitted_rows
from padlab.export.deployed import Exported, export
from padlab.models.model import Model
from padlab.ready import padlab_face
from padlab.runs.run_setup import RunSetup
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


def package(setup: RunSetup, trained: Trained) -> Exported:
    point = point_of(setup.settings.operating_point)
    start = padlab_face.card().spec if setup.model.adapts else None
    threshold = Threshold(value=0.5, operating_point=str(point), chosen_on="nothing yet")
    if start and point is None:
        kept = {"operating_point": FIXED, "chosen_on": f"padlab-face's {start.threshold.chosen_on}"}
        threshold = start.threshold.model_copy(update=kept)
    taught = training_summary(fitted_rows(setup.samples.table), trained.simulated_attacks)
    spec = DetectorSpec(
        **dict(setup.preparation),
        model=setup.model.name,
        modality=setup.settings.modality,
        finder=setup.finder.kind if setup.finder else None,
        threshold=threshold,
        groups=setup.groups,
        checks=setup.checks,
        synthetic=setup.samples.synthetic,
        taught=start.taught + taught if start and start.taught else taught,
        caution=None if taught.real_attacks else setup.settings.kind.live_only_caution,
        limits=setup.limits,
        notice=None if setup.settings.random_weights else _notice(setup.model),
    )
    graph = trained.graph or b""
    stored = StoredDetector(spec, graph, setup.finder, _fitted(setup.samples.table))
    form, per_group = trained.form or setup.settings.precision, setup.settings.group_thresholds
    return export(stored, form, setup.samples.table, trained.fold_heads, per_group=per_group)


def _notice(model: Model) -> str | None:
    """Return the model's notice. For any network from timm, that is at least its licence."""
    if model.name.startswith(("timm:", "probe:")):
        return model.notice or f"The licence of its pretrained weights: {model.licence}."
    return model.notice


def _fitted(table: pl.DataFrame) -> dict[str, FittedRole]:
    """Map the digest of each train and dev capture to its split. Train wins if it is in both."""
    roles: tuple[FittedRole, ...] = ("dev", "train")
    return {digest: role for role in roles for digest in table.filter(split=role)[DIGEST]}


def training_summary(rows: pl.DataFrame, simulated_attacks: tuple[str, ...]) -> TrainingSummary:
    sites, size = site_column(rows), Size.of(rows)
    return TrainingSummary(
        bona_fide=size.bona_fide,
        real_attacks=attack_counts(rows),
        simulated_attacks=simulated_attacks,
        people=size.subjects or None,
        devices=rows[sites].drop_nulls().n_unique() if sites else None,
    )
