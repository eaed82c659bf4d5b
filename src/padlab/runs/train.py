"""The main job: from labelled captures to a detector and its report."""

import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from padlab.data.samples import DataSource, Samples
from padlab.data.sources import SampleSource, input_files, load_samples
from padlab.data.splitting.splits import Split, fitted_rows
from padlab.models.model import BuildOptions
from padlab.runs.capture_checks import with_checks
from padlab.runs.description import run_title, training_section
from padlab.runs.folder import RunFolder
from padlab.runs.packaging import package
from padlab.runs.plan import RunPlan, make_plan, require_enough
from padlab.runs.record import write_record
from padlab.runs.reexport import keep_for_export
from padlab.runs.run import Run
from padlab.runs.settings import RunOptions, RunSettings
from padlab.runs.starting_point import one_camera_warning
from padlab.runs.starting_runs import inherited_captures, merged_roles
from padlab.runs.testing import test_and_report
from padlab.runs.weighing import loss_takes_groups
from padlab.runtime.folder import write_detector
from padlab.runtime.spec import FittedRole
from padlab.scoring.thresholds import point_of
from padlab.support import hub
from padlab.support.cores import process_count
from padlab.support.errors import PadlabError
from padlab.support.files import locked_folder, remove_with_leftovers, write_file
from padlab.support.options import option, with_keywords
from padlab.support.progress import log
from padlab.support.user_code import is_importable, name_function
from padlab.support.validation import as_options
from padlab.tables.labels import is_bona_fide
from padlab.tables.write import write_table
from padlab.training.cache import CropCache
from padlab.training.job import Job
from padlab.training.trainers import trainer_of

if TYPE_CHECKING:
    from torch import Tensor, nn

    from padlab.models.backbone import Backbone


@with_keywords
def train(
    samples: SampleSource,
    *,
    out: str | os.PathLike[str],
    model: "str | Callable[[], nn.Module] | None" = None,
    loss: "str | Callable[[Tensor, Tensor], Tensor] | None" = None,
    no_augment: bool = False,
    no_capture_checks: bool = False,
    cache: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    **options: Unpack[RunOptions],
) -> Run:
    """Train a detector, test it, and write its report into the folder `out`.

    A face run with no `model` adapts padlab-face, which needs no PyTorch. Under torchrun it
    returns in the main process only. The others help to train, and then exit.

    Args:
        samples: What `load_samples` takes or gives.
        model: A name from `padlab models`, or a function that builds a torch.nn.Module from
            N × 3 × H × W RGB in 0 to 1 to N embeddings.
        loss: A function of N × 2 logits and N classes, where 1 is bona fide. It returns a loss for
            each capture, which padlab weighs so that the classes count alike, or their mean. It
            also gets those of the keywords `groups`, `embeddings` and `weights` that it names.
        no_capture_checks: Make a detector that judges dark, blurred and other unfit captures too.
        cache: A folder of crops and features to keep and share between runs. Without it, they are
            deleted when the run finishes.
        options: The other options of `padlab run`, such as `hold_out={"device": "b"}`,
            `by=["tone"]`, `modality`, `roi`, `no_test`, `from_scratch`, `operating_point`,
            `epochs`, `size`, `seed` and `precision`, and those of `load_samples`.
    """
    if process_count() > 1:
        from padlab.training.finetune.sharing import take_role

        take_role()
    given: dict[str, Any] = dict(options)
    reading = {name: given.pop(name) for name in DataSource.model_fields if name in given}
    named = {"model": _named(model), "loss": _named(loss), "augment": False if no_augment else None}
    named["capture_checks"] = False if no_capture_checks else None
    with as_options():
        settings = RunSettings.model_validate(
            given | {k: v for k, v in named.items() if v is not None}
        )
    if "group_column" in options and not (settings.uses_groups or loss_takes_groups(settings)):
        raise PadlabError(
            f"{option('group_column')} goes with {option('enhance', 'by-group')}, "
            f"{option('group_thresholds')} or a loss that takes groups. For rates by group, use "
            f"{option('by')}."
        )
    RunFolder(Path(out)).require_free(overwrite=overwrite)
    loaded = load_samples(samples, **reading)
    settings = settings.model_copy(update={"data": loaded.source})
    return run(
        settings, loaded, Path(out), overwrite=overwrite, cache=Path(cache) if cache else None
    )


def _named(code: str | Callable[..., Any] | None) -> str | None:
    if not callable(code):
        return code
    from torch.nn import Module

    if isinstance(code, Module) and any(True for _ in code.parameters()):
        raise PadlabError(
            "Give model a function that builds the network, so that the seed decides its start. "
            "A loss cannot have parameters."
        )
    if process_count() > 1 and not is_importable(code):
        raise PadlabError(
            "Under torchrun, model and loss must be functions at the top of a module."
        )
    return name_function(code)


def run(
    settings: RunSettings,
    given: Samples | Split,
    out: Path,
    *,
    overwrite: bool = False,
    cache: Path | None = None,
) -> Run:
    folder = RunFolder(out)
    folder.require_free(overwrite=overwrite, inputs=input_files(settings.data))
    with hub.recording() as downloads:
        plan = make_plan(settings, given)
        inherited = inherited_captures(plan)
        backbone = build_backbone(plan)
    with locked_folder(out):
        folder.require_free(overwrite=overwrite)
        folder.claim()
        with folder.replacing() as new:
            _fill(new, plan, backbone, cache or folder.cache, inherited, downloads)
        # The crops show people. They stay only in a folder that the user named for them.
        if not (cache and cache.resolve().is_relative_to(folder.cache.resolve())):
            remove_with_leftovers(folder.cache)
    return Run.load(out)


def _fill(
    folder: RunFolder,
    plan: RunPlan,
    backbone: "Backbone | None",
    cache: Path,
    inherited: dict[str, FittedRole],
    downloads: dict[str, hub.Pin],
) -> None:
    plan, job = make_job(plan, backbone, folder.path, cache)
    folder.clear()
    write_table(plan.samples.table, folder.samples)
    trained = trainer_of(plan.model).train(job)
    if trained.graph:
        write_file(folder.graph, trained.graph)
    exported = package(plan, trained)
    keep_for_export(folder, plan.samples.table, trained, exported)
    fitted = merged_roles(inherited, dict(exported.detector.fitted))
    write_detector(replace(exported.detector, fitted=fitted), folder.detector)
    test_and_report(
        folder,
        plan.samples,
        exported.dev_scores,
        by=plan.settings.by,
        require=plan.settings.require,
        title=run_title(plan),
        caveat=one_camera_warning(plan.settings, plan.samples.table),
        sections=[training_section(plan, trained, exported)],
        fold_heads=trained.fold_heads,
        dev_classifier=trained.form.classifier if trained.form else None,
    )
    write_record(folder, plan.settings, plan.samples, trained.notes, trained.epochs, downloads)
    shutil.rmtree(folder.checkpoints, ignore_errors=True)


def build_backbone(plan: RunPlan) -> "Backbone | None":
    if plan.model.build is None:
        return None
    import torch

    settings = plan.settings
    torch.manual_seed(settings.seed)
    options = BuildOptions(plan.preparation, not settings.random_weights, settings.model_options)
    return plan.model.build(options)


def make_job(
    plan: RunPlan, backbone: "Backbone | None", out: Path, cache_folder: Path
) -> tuple[RunPlan, Job]:
    """Crop the rows to fit on. The plan gains its checks, and notes on the unfit rows."""
    for note in plan.samples.notes:
        log.warning(note)
    cache = CropCache(cache_folder, plan.settings.kind, plan.finder)
    rows = fitted_rows(plan.samples.table)
    problems = pl.Series("problem", cache.fill(rows, plan.preparation.views), pl.String)
    usable = rows.filter(problems.is_null())
    if usable.height < rows.height:
        note = (
            f"{rows.height - usable.height:,} of {rows.height:,} train and dev captures give "
            f"nothing to train on (mostly: {problems.drop_nulls().mode().sort()[0]})."
        )
        log.warning(f"{note} If the captures are already cropped, pass {option('roi', 'none')}.")
        plan = replace(plan, samples=plan.samples.noted(note))
    plan, judged = with_checks(plan, usable, cache, rows.height - usable.height)
    if judged.height < rows.height:
        live_only = bool(is_bona_fide(rows).all())
        require_enough(judged, point_of(plan.settings.operating_point), live_only=live_only)
    if plan.model.build:
        cache.enhance(usable, plan.preparation.views, plan.preparation.enhancement)
    train, dev = usable.filter(split="train"), usable.filter(split="dev")
    return plan, Job(
        plan.settings,
        plan.model,
        backbone,
        plan.preparation,
        train,
        dev,
        cache,
        out,
        plan.unseen_attack_types,
    )
