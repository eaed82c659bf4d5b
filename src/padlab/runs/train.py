"""Trains a detector on labelled captures, tests it, and writes its report."""

import os
import shutil
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from padlab.data.samples import DataSource, Samples
from padlab.data.sources import SampleSource, input_files, load_samples
from padlab.data.splitting.splits import Split, fitted_rows
from padlab.models.model import BuildOptions
from padlab.report.page import Page
from padlab.runs.adapting import adapt
from padlab.runs.capture_checks import with_checks
from padlab.runs.description import changes_section, run_title, training_section
from padlab.runs.finished_run import Run
from padlab.runs.folder import RunFolder
from padlab.runs.packaging import package
from padlab.runs.record import write_record
from padlab.runs.reexport import keep_for_export
from padlab.runs.run_setup import RunSetup, require_enough_captures, set_up_run
from padlab.runs.settings import RunOptions, RunSettings
from padlab.runs.starting_point import one_camera_warning
from padlab.runs.starting_runs import inherited_captures, merged_roles
from padlab.runs.testing import test_and_report
from padlab.runs.weighing import loss_takes_groups
from padlab.runtime.folder import write_detector
from padlab.runtime.spec import FittedRole
from padlab.scoring.thresholds import point_of
from padlab.support import hub
from padlab.support.advice import CodedWarning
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
    model: "str | Callable[..., nn.Module] | None" = None,
    loss: "str | Callable[[Tensor, Tensor], Tensor] | None" = None,
    augmentation: "str | Callable[..., Tensor] | None" = None,
    no_augment: bool = False,
    no_capture_checks: bool = False,
    cache: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    **options: Unpack[RunOptions],
) -> Run:
    """Train a detector, test it, and write it with its report into the folder `out`.

    The captures are split into train, dev and test, with no subject in two of them. Only train
    and dev choose the checkpoint, the precision and the threshold. The test then scores the
    exported detector. If a run is interrupted, the same call resumes it.

    Under torchrun, this function returns in the main process only. The other processes help to
    train, and then exit.

    Parameters
    ----------
    samples : Samples, path-like, list of path-like or data frame
        The labelled captures: the result of `load_samples`, or anything that it takes.
    out : str or path-like
        The run folder to write. It gets detector/, report.html, audit.json and the score tables.
    model : str or callable, default=None
        A name from `padlab models`, "timm:NAME" to fine-tune any timm network, "probe:NAME" to fit
        a linear head on a frozen one, or "FILE.py:FUNCTION". It may also be a function that builds
        a torch.nn.Module, which maps N × 3 × H × W RGB in 0 to 1 to N embeddings. By default, a
        face run adapts padlab-face, which needs no PyTorch, and a finger run trains "dino".
    loss : str or callable, default=None
        A loss for fine-tuning, or its name as "FILE.py:FUNCTION". The default is cross-entropy.
        It takes N × 2 logits and N classes, where 1 is bona fide. It returns either one loss for
        each capture, which padlab weights so that both classes count equally, or their mean. It
        also gets whichever of the keywords `groups`, `embeddings` and `weights` it declares.
    augmentation : str or callable, default=None
        An augmentation for fine-tuning in place of padlab's own, or its name as "FILE.py:FUNCTION".
        It takes and returns a training batch of N × 3 × H × W RGB in 0 to 1. It also gets the
        keyword `classes` if it declares it.
    no_augment : bool, default=False
        Train on the captures as they are, with no augmentation and no simulated attacks.
    no_capture_checks : bool, default=False
        Make a detector that also judges dark, blurred and other poor captures, instead of giving
        them no decision.
    cache : str or path-like, default=None
        A folder in which to keep crops and features, so that later runs can reuse them. It holds
        pictures of people. By default, they are deleted when the run finishes.
    overwrite : bool, default=False
        Whether to replace a finished run in `out`. The old run stays until the new one is complete.
    modality : {"face", "finger"}, default="face"
        What the captures show.
    roi : {"auto", "none"}, default="auto"
        The region of interest. "auto" finds the face or fingertip, or uses the box that the data
        gives. "none" uses the whole image, which suits captures that are already cropped.
    finder : str or path-like, default=None
        A fingertip finder that `padlab roi train` wrote, to use in place of the built-in one.
    hold_out : mapping or list of str, default=()
        The values that make up the test set and are never trained on, such as `{"device": "b"}`
        or `["device=b"]`. By default, the test set is the data's own, or else random subjects.
    no_test : bool, default=False
        Set no test set aside, as for a final fit. The report then gives the dev set's figures.
    from_scratch : bool, default=False
        Do not start from padlab-face and its data. A face run with no `model` then trains "clip".
        So does one that follows a published protocol, holds out an attack type, or changes
        `roi`, `size`, `stretch`, `enhance` or `random_weights`.
    labels_checked : bool, default=False
        Say that you have looked at the live captures that padlab-face rejects, and that they are
        live. Otherwise a run that adapts it leaves out those that it clearly calls attacks, and
        limits how far the others move the detector.
    shares : tuple of three floats, default=(0.6, 0.2, 0.2)
        The relative sizes of train, dev and test, where padlab draws them.
    seed : int, default=0
        The random seed of the split and the training.
    balance : str, default=None
        A column whose groups get equal total weight in training, within each class.
    by : str or list of str, default=()
        The columns by which the report breaks down its rates. "tone+device" crosses two columns,
        and "auto" searches them all.
    require : str, list of str or mapping, default=()
        Upper limits that the test must prove, such as "apcer=0.05" or `{"bpcer": 0.1}`. The result
        is in `Run.audit.verdict`.
    ignore_columns : str or list of str, default=()
        Columns that have no bearing on the test. With `require`, each column of yours needs a role,
        or a place here or in `by`, and the run asks before it trains.
    declined : str or list of str, default=()
        Further codes of no decision that stop an attack. The checks of quality already do.
    operating_point : str, default="eer"
        Where on the dev scores to set the threshold: "eer", or a target such as "apcer=0.05" or
        "bpcer=0.01". If it is not given, a run that adapts padlab-face keeps that detector's
        threshold, and any other run without real attacks uses "bpcer=0.05".
    precision : {"auto", "int8", "fp32", "dq"}, default="auto"
        The precision of the exported detector. "auto" gives int8 if that separates the classes as
        well as fp32, and otherwise fp32. `Run.export` describes the others.
    model_options : mapping, default={}
        Options of the chosen model, such as `{"attention": "off"}` for "colfig". Your own function
        gets them as keywords, and they may be anything that JSON can hold.
    size : int, default=None
        The side of each crop that the model sees, in pixels. The default is the model's own.
    stretch : bool, default=False
        Stretch the face or fingertip box to the model's input, instead of cropping a square
        around it.
    random_weights : bool, default=False
        Start from random weights instead of pretrained ones.
    epochs : int, default=None
        The number of passes over the training set. This and the next five keywords default to the
        model's own values. They are for fine-tuned networks, though "lbp" also takes `epochs`,
        `learning_rate` and `weight_decay`. A model refuses any that it would not use.
    batch_size : int, default=None
        The number of captures in each training step, over all processes.
    optimiser : {"adam", "adamw"}, default=None
        The optimiser.
    learning_rate : float, default=None
        The initial learning rate.
    weight_decay : float, default=None
        The strength of the weight decay.
    schedule : {"cosine", "constant"}, default=None
        How the learning rate changes during training.
    augment : bool, default=None
        Whether to augment the training captures. None leaves it to the model, and False is the
        same as `no_augment=True`.
    capture_checks : bool, default=True
        Whether the detector gives poor captures no decision. False is the same as
        `no_capture_checks=True`.
    enhance : {"none", "clahe", "by-group"}, default="none"
        Contrast enhancement before the model. "clahe" applies CLAHE and gamma correction to every
        capture alike, and "by-group" applies them with each group's own settings.
    group_column : str, default="ethnicity"
        The column of groups for `enhance="by-group"`, `group_thresholds`, or a loss that takes
        `groups`. If it is not given, such a loss gets the groups of `balance`, where that is set.
    group_contrasts : mapping, default={}
        Each group's enhancement, such as `{"dark": {"clip_limit": 2.5, "gamma": 1.3}}`. The key "*"
        stands for all other captures.
    group_thresholds : bool, default=False
        Choose one threshold for each group. With this or `enhance="by-group"`, the detector must be
        told the group of every capture that it judges.
    **reading
        The options of `load_samples` that say how `samples` is read, such as `columns`, `where`,
        `protocol` and `frames`.

    Returns
    -------
    Run
        The finished run, with its `detector`, `audit` and `scores`.

    Raises
    ------
    PadlabError
        If the options or the data cannot give a valid run. The message says what to change.

    Examples
    --------
    Train a small model on the captures of device a, and test it on those of device b:

    >>> import padlab
    >>> run = padlab.train(
    ...     "manifest.csv", out="runs/b", model="lbp", roi="none", size=32, hold_out={"device": "b"}
    ... )
    >>> run.scores()["device"].unique().to_list()
    ['b']
    >>> run.detector.spec.threshold.operating_point
    'eer'
    """
    if process_count() > 1:
        from padlab.training.finetune.sharing import work_unless_main

        work_unless_main()
    given: dict[str, Any] = dict(options)
    reading = {name: given.pop(name) for name in DataSource.model_fields if name in given}
    named: dict[str, Any] = {}
    for key, code in {"model": model, "loss": loss, "augmentation": augmentation}.items():
        named[key] = _function_name(key, code, named.values())
    named["augment"] = False if no_augment else None
    named["capture_checks"] = False if no_capture_checks else None
    with as_options():
        settings = RunSettings.model_validate(
            given | {k: v for k, v in named.items() if v is not None}
        )
    if "group_column" in options and not (settings.uses_groups or loss_takes_groups(settings)):
        raise PadlabError(
            f"{option('group_column')} has no effect here. It goes with "
            f"{option('enhance', 'by-group')}, {option('group_thresholds')} or a loss that takes "
            f"groups. For rates by group, use {option('by')}.",
            "unused_option",
        )
    RunFolder(Path(out)).require_free(overwrite=overwrite)
    loaded = load_samples(samples, **reading)
    settings = settings.model_copy(update={"data": loaded.source})
    return train_from_settings(
        settings, loaded, Path(out), overwrite=overwrite, cache=Path(cache) if cache else None
    )


def _function_name(
    key: str, code: str | Callable[..., Any] | None, taken: Collection[str | None]
) -> str | None:
    if not callable(code):
        return code
    from torch.nn import Module

    if isinstance(code, Module) and any(True for _ in code.parameters()):
        raise PadlabError(
            f"{key} is a torch.nn.Module that already has parameters. Give model a "
            "function that builds the network, so that the seed decides its initial weights. A "
            "loss or an augmentation cannot have parameters.",
            "bad_function",
        )
    if process_count() > 1 and not is_importable(code):
        raise PadlabError(
            f"Under torchrun, the other processes must be able to import {key}. Define "
            "it as a function at the top of a module.",
            "bad_function",
        )
    return name_function(code, taken)


def train_from_settings(
    settings: RunSettings,
    given: Samples | Split,
    out: Path,
    *,
    overwrite: bool = False,
    cache: Path | None = None,
) -> Run:
    """Carry out a run whose settings are validated and whose samples are loaded."""
    folder = RunFolder(out)
    folder.require_free(overwrite=overwrite, inputs=input_files(settings.data))
    with hub.recording() as downloads:
        setup = set_up_run(settings, given)
        inherited = inherited_captures(setup)
        backbone = build_backbone(setup)
    with locked_folder(out):
        folder.require_free(overwrite=overwrite)
        folder.claim()
        with folder.replacing() as new:
            page = _train_and_test(
                new, setup, backbone, cache or folder.cache, inherited, downloads
            )
        # The crops show people, so they are kept only in a folder that the user named for them.
        if not (cache and cache.resolve().is_relative_to(folder.cache.resolve())):
            remove_with_leftovers(folder.cache)
    return replace(Run.load(out), page=page)


def _train_and_test(
    folder: RunFolder,
    setup: RunSetup,
    backbone: "Backbone | None",
    cache: Path,
    inherited: dict[str, FittedRole],
    downloads: dict[str, hub.Pin],
) -> Page:
    setup, job = make_job(setup, backbone, folder.path, cache)
    folder.clear()
    changes: tuple[str, ...] = ()
    if setup.model.adapts:
        adapted = adapt(setup, job)
        setup, trained, exported = adapted.setup, adapted.trained, adapted.exported
        caveat, changes = adapted.caveat, adapted.changes
        write_table(setup.samples.table, folder.samples)
    else:
        write_table(setup.samples.table, folder.samples)
        trained = trainer_of(setup.model).train(job)
        if trained.graph:
            write_file(folder.graph, trained.graph)
        exported = package(setup, trained)
        caveat = one_camera_warning(setup.samples.table)
    keep_for_export(folder, setup.samples.table, trained, exported)
    fitted = merged_roles(inherited, dict(exported.detector.fitted))
    write_detector(replace(exported.detector, fitted=fitted), folder.detector)
    page = test_and_report(
        folder,
        setup.samples,
        exported.dev_scores,
        settings=setup.settings,
        hold_out=setup.settings.hold_out,
        title=run_title(setup),
        caveat=caveat,
        changes=changes,
        sections=[*changes_section(changes), training_section(setup, trained, exported)],
        fold_heads=trained.fold_heads,
        dev_classifier=trained.form.classifier if trained.form else None,
    )
    write_record(
        folder, setup.settings, setup.samples, trained.notes, trained.epochs, downloads, changes
    )
    shutil.rmtree(folder.checkpoints, ignore_errors=True)
    return page


def build_backbone(setup: RunSetup) -> "Backbone | None":
    if setup.model.build is None:
        return None
    import torch

    settings = setup.settings
    torch.manual_seed(settings.seed)
    options = BuildOptions(setup.preparation, not settings.random_weights, settings.model_options)
    return setup.model.build(options)


def make_job(
    setup: RunSetup, backbone: "Backbone | None", out: Path, cache_folder: Path
) -> tuple[RunSetup, Job]:
    """Crop the train and dev rows, and return the updated setup and the trainer's job.

    The setup gains its capture checks, and notes on the rows that cannot be used.
    """
    for note in setup.samples.notes:
        log.warning(note)
    cache = CropCache(cache_folder, setup.settings.kind, setup.finder, setup.limits)
    rows = fitted_rows(setup.samples.table)
    problems = pl.Series("problem", cache.fill(rows, setup.preparation.views), pl.String)
    usable = rows.filter(problems.is_null())
    if usable.height < rows.height:
        note = CodedWarning(
            f"{rows.height - usable.height:,} of {rows.height:,} train and dev captures could not "
            "be read or cropped, so they are not trained on (most often "
            f"{problems.drop_nulls().mode().sort()[0]}).",
            "unreadable_files",
        )
        log.warning(
            CodedWarning(
                f"{note} If the captures are already cropped, pass {option('roi', 'none')}.",
                "unreadable_files",
            )
        )
        setup = replace(setup, samples=setup.samples.noted(note))
    setup, judged = with_checks(setup, usable, cache, rows.height - usable.height)
    if judged.height < rows.height:
        live_only = bool(is_bona_fide(rows).all())
        advice = (
            "Those that were given could not be read or cropped, or failed a capture check. See "
            "the warning above, and add captures that can be judged."
        )
        point = point_of(setup.settings.operating_point)
        require_enough_captures(judged, point, live_only=live_only, advice=advice)
    if setup.model.build:
        cache.enhance(usable, setup.preparation.views, setup.preparation.enhancement)
    train, dev = usable.filter(split="train"), usable.filter(split="dev")
    return setup, Job(
        setup.settings,
        setup.model,
        backbone,
        setup.preparation,
        train,
        dev,
        cache,
        out,
        setup.unseen_attack_types,
    )
