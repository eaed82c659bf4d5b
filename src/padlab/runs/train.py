"""The main job: from labelled captures to a detector and its report."""

import platform
import shutil
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

import polars as pl
import torch

from padlab.auditing.audit import Audit
from padlab.data.samples import Samples
from padlab.detector.folder import write_detector
from padlab.files import locked_folder, write_file, write_json
from padlab.metrics.thresholds import OperatingPoint
from padlab.models.model import Backbone, BuildOptions
from padlab.progress import say
from padlab.runs.folder import RunFolder
from padlab.runs.packaging import package
from padlab.runs.plan import RunPlan, make_plan, require_enough
from padlab.runs.reexport import keep_for_export
from padlab.runs.settings import RunSettings
from padlab.runs.starting_runs import inherited_captures, merged_roles
from padlab.runs.testing import write_results
from padlab.tables.write import write_table
from padlab.training.cache import CropCache
from padlab.training.finetune.sharing import take_role
from padlab.training.job import Job, Trained

_RECORDED_PACKAGES = ("padlab", "torch", "timm", "onnxruntime", "numpy", "scikit-learn", "pillow")


def run(
    settings: RunSettings,
    out: Path,
    *,
    overwrite: bool = False,
    cache: Path | None = None,
    samples: Samples | None = None,
) -> Audit:
    """`samples` stands in for reading `settings.data`; `cache` is a crop cache to share.

    Under torchrun it returns in the main process only. The others help to train, and then exit.
    """
    take_role()
    folder = RunFolder(out)
    folder.require_free(overwrite=overwrite, inputs=settings.data.paths)
    plan = make_plan(settings, samples)
    inherited = inherited_captures(plan)
    backbone = _build(plan)
    with locked_folder(out):
        folder.require_free(overwrite=overwrite)
        folder.claim()
        plan, job = _crop(plan, backbone, folder, cache)
        folder.clear()
        write_table(plan.samples.table, folder.samples)
        trained = plan.trainer.train(job)
        write_file(folder.graph, trained.graph)
        packaged = package(plan, trained)
        keep_for_export(folder, plan.samples.table, trained, packaged)
        fitted = merged_roles(inherited, dict(packaged.detector.fitted))
        write_detector(replace(packaged.detector, fitted=fitted), folder.detector)
        result = write_results(plan, trained, packaged, folder)
        write_json(folder.record, _record(plan, trained))
        shutil.rmtree(folder.checkpoints, ignore_errors=True)
    return result


def prepare(settings: RunSettings, folder: RunFolder, cache: Path) -> Job:
    """What a run would give its trainer, for trying or timing the trainer alone."""
    plan = make_plan(settings)
    return _crop(plan, _build(plan), folder, cache)[1]


def _build(plan: RunPlan) -> Backbone | None:
    settings = plan.settings
    torch.manual_seed(settings.seed)
    options = BuildOptions(plan.preparation, not settings.random_weights, settings.model_options)
    return plan.model.build(options) if plan.model.build else None


def _crop(
    plan: RunPlan, backbone: Backbone | None, folder: RunFolder, shared_cache: Path | None
) -> tuple[RunPlan, Job]:
    for note in plan.samples.notes:
        say(note)
    cache = CropCache(shared_cache or folder.cache, plan.finder)
    rows = plan.samples.table.filter(pl.col("split").is_in(["train", "dev"]))
    problems = pl.Series("problem", cache.fill(rows, plan.preparation.views), pl.String)
    usable = rows.filter(problems.is_null())
    if usable.height < rows.height:
        note = (
            f"{rows.height - usable.height:,} of {rows.height:,} train and dev captures give "
            f"nothing to train on (mostly: {problems.drop_nulls().mode().sort()[0]})."
        )
        say(f"{note} If the captures are already cropped, pass --roi none.")
        plan = replace(plan, samples=plan.samples.changed(plan.samples.table, note))
        require_enough(usable, OperatingPoint.parse(plan.settings.operating_point))
    train, dev = usable.filter(split="train"), usable.filter(split="dev")
    job = Job(
        plan.settings,
        plan.model,
        backbone,
        plan.preparation,
        train,
        dev,
        cache,
        folder,
        shared_cache,
    )
    return plan, job


def _record(plan: RunPlan, trained: Trained) -> dict[str, object]:
    versions = {name: version(name) for name in _RECORDED_PACKAGES}
    return {
        "format": 1,
        "settings": plan.settings.model_dump(mode="json"),
        "seed": plan.settings.seed,
        "versions": {"python": platform.python_version(), **versions},
        "synthetic": plan.samples.synthetic,
        "notes": [*plan.samples.notes, *trained.notes],
        "epochs": [asdict(epoch) for epoch in trained.epochs],
    }
