"""From a trained graph to a detector, with the threshold fixed on that very form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from padlab.data.samples import DIGEST
from padlab.detector.folder import FittedRole, StoredDetector
from padlab.detector.heads import LinearHead
from padlab.detector.spec import DetectorSpec, Threshold
from padlab.export.precision import Exporter
from padlab.export.quantisation import Precision
from padlab.metrics.thresholds import OperatingPoint
from padlab.progress import say
from padlab.runs.plan import RunPlan
from padlab.training.job import Trained


@dataclass(frozen=True)
class Packaged:
    detector: StoredDetector
    dev_scores: pl.DataFrame
    notes: tuple[str, ...] = ()
    """Plain sentences for the report."""


def package(plan: RunPlan, trained: Trained) -> Packaged:
    point = OperatingPoint.parse(plan.settings.operating_point)
    spec = DetectorSpec(
        **dict(plan.preparation),
        model=plan.model.name,
        modality=plan.settings.modality,
        finder=plan.finder.kind if plan.finder else None,
        threshold=Threshold(value=0.5, operating_point=str(point), chosen_on="nothing yet"),
        groups=plan.groups,
        synthetic=plan.samples.synthetic,
    )
    stored = StoredDetector(spec, trained.graph, plan.finder, _fitted(plan.samples.table))
    precision = plan.settings.precision
    per_group = plan.settings.group_thresholds
    return package_as(
        precision, stored, plan.samples.table, trained.fold_heads, per_group=per_group
    )


def package_as(
    precision: Precision,
    stored: StoredDetector,
    table: pl.DataFrame,
    fold_heads: Sequence[LinearHead],
    *,
    per_group: bool,
) -> Packaged:
    """`stored` holds the fp32 graph. `per_group` asks for a threshold for each group."""
    exported = Exporter(stored, table, fold_heads, per_group=per_group).export(precision)
    for note in exported.notes:
        say(note)
    changes = {"threshold": exported.decided.threshold, "precision": exported.precision}
    detector = replace(
        stored, spec=stored.spec.model_copy(update=changes), classifier=exported.graph
    )
    return Packaged(detector, exported.decided.dev, exported.notes)


def _fitted(table: pl.DataFrame) -> dict[str, FittedRole]:
    roles: tuple[FittedRole, ...] = ("dev", "train")
    return {digest: role for role in roles for digest in table.filter(split=role)[DIGEST]}
