"""Everything that can be checked or fetched before training starts."""

import importlib
from dataclasses import dataclass
from typing import Protocol, cast

import polars as pl

from padlab.auditing.columns import code_groups, parse_by
from padlab.data.leaks import check_for_run
from padlab.data.manifest import require_files
from padlab.data.samples import ROOT, Samples, with_digests, with_frames
from padlab.data.sources import load_samples
from padlab.data.splitting.folds import dev_rows, with_folds
from padlab.data.splitting.splits import UNIT, require_both_classes, split_samples
from padlab.detector.spec import Groups
from padlab.imaging.finders import StoredFinder, choose_finder
from padlab.imaging.preparation import Preparation
from padlab.metrics.thresholds import OperatingPoint
from padlab.models.model import Model
from padlab.models.registry import find_model
from padlab.runs.finder_notes import with_finder_notes
from padlab.runs.groups import choose_enhancement, find_groups, with_groups
from padlab.runs.settings import RunSettings
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.tables.read import Table
from padlab.training.job import FOLD, Job, Trained


class Trainer(Protocol):
    REFITS_CHEAPLY: bool
    """Whether it can give a head for each fold, so that out-of-group predictions serve as dev."""

    def train(self, job: Job) -> Trained: ...


@dataclass(frozen=True)
class RunPlan:
    settings: RunSettings
    samples: Samples
    model: Model
    trainer: Trainer
    preparation: Preparation
    finder: StoredFinder | None
    groups: Groups | None


def make_plan(settings: RunSettings, samples: Samples | None = None) -> RunPlan:
    """`samples` stands in for reading `settings.data`."""
    point = OperatingPoint.parse(settings.operating_point)
    model = find_model(settings.model)
    model.require_options(settings.model_options)
    trainer = cast(Trainer, importlib.import_module(f"padlab.training.trainers.{model.trainer}"))

    samples = samples or load_samples(settings.data)
    require_files(samples)
    parse_by(Table(samples.table.drop(ROOT), samples.name), settings.by)
    groups = find_groups(samples.table, settings)
    samples = _split(samples, settings, trainer)
    samples = with_finder_notes(samples, settings.roi, settings.finder)
    require_enough(samples.table, point)
    samples = with_groups(samples, groups, settings)
    _require_auditable(samples, settings.by)

    finder = choose_finder(settings.modality, settings.finder) if settings.roi == "auto" else None
    preparation = _preparation(model, settings, groups)
    return RunPlan(settings, samples, model, trainer, preparation, finder, groups)


def require_enough(table: pl.DataFrame, point: OperatingPoint) -> None:
    mend = (
        "Train, dev and test each need both classes, from people of their own. Rows that share a "
        f"subject, video or file stay together, and these form {table[UNIT].n_unique():,} such "
        "sets. Add subjects, or give a split column."
    )
    require_both_classes(table.filter(pl.col("split") == "train"), "the train split", mend)
    dev = dev_rows(table)
    require_both_classes(dev, "the dev split", mend)
    attacks = dev.filter(pl.col("label") == ATTACK)["attack_type"].fill_null(ATTACK).value_counts()
    point.require_support(int((dev["label"] == BONA_FIDE).sum()), dict(sorted(attacks.rows())))


def _require_auditable(samples: Samples, by: tuple[str, ...]) -> None:
    """The audit limits the number of groups, and it comes after the training."""
    for rows in (dev_rows(samples.table), samples.table.filter(split="test")):
        table = Table(rows, samples.name)
        for columns in (["attack_type"], *parse_by(table, by).values()):
            code_groups(table, columns)


def _split(samples: Samples, settings: RunSettings, trainer: Trainer) -> Samples:
    table = samples.table.drop(FOLD, strict=False)  # an earlier run's samples.csv has one
    samples = samples.changed(table)
    has_dev = "split" in table.columns and bool((table["split"] == "dev").any())
    samples = split_samples(
        with_digests(with_frames(samples, settings.data.frames)),
        hold_out=settings.hold_out,
        no_test=settings.no_test,
        shares=settings.shares,
        seed=settings.seed,
    )
    samples = check_for_run(samples)
    return with_folds(samples, settings.seed) if trainer.REFITS_CHEAPLY and not has_dev else samples


def _preparation(model: Model, settings: RunSettings, groups: Groups | None) -> Preparation:
    own = model.preparation(settings.modality)
    views = tuple(
        view.model_copy(update={"size": settings.size or view.size}) for view in own.views
    )
    if settings.roi == "none":  # views of one size would all be the same picture
        views = tuple({view.size: view for view in reversed(views)}.values())[::-1]
    enhancement = choose_enhancement(settings, groups)
    return own.model_copy(update={"views": views, "enhancement": enhancement})
