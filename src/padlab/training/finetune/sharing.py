"""Training with several processes. They share data through the run folder, so all must see it."""

import io
from contextlib import redirect_stderr, suppress
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from padlab.models.model import BuildOptions
from padlab.models.registry import find_model
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.imaging.preparation import Preparation
from padlab.support.cores import process_count
from padlab.support.errors import PadlabError
from padlab.support.files import staged_file
from padlab.support.options import option
from padlab.training import processes
from padlab.training.cache import CropCache
from padlab.training.finetune.batches import FEWEST_IN_PASS
from padlab.training.finetune.checkpoints import Progress
from padlab.training.finetune.loop import Loop
from padlab.training.job import CHECKPOINTS, Job
from padlab.training.settings import TrainingSettings


class _Task(BaseModel):
    settings: TrainingSettings
    preparation: Preparation
    folder: Path
    cache: Path
    limits: CheckLimits


def work_unless_main() -> None:
    """Return at once in the main process, and never in any other.

    The other processes join in each training that the main one starts, and exit when it ends.
    """
    if process_count() == 1:
        return
    processes.shared_store()
    if processes.is_main():
        return
    for task in processes.tasks():
        with (
            suppress(processes.CollectiveError),
            processes.in_step(),
            redirect_stderr(io.StringIO()),
        ):
            Loop(_job_of(_Task.model_validate_json(task))).fit()
    raise SystemExit(0)


def fit_together(job: Job) -> tuple[Loop, Progress]:
    """Train from the main process, together with any others that torchrun started."""
    count = process_count()
    if count == 1:
        loop = Loop(job)
        return loop, loop.fit()
    if min(job.recipe.batch_size, job.train.height) < FEWEST_IN_PASS * count:
        raise PadlabError(
            f"Each of the {count} processes needs {FEWEST_IN_PASS} captures in every step, so "
            f"{option('batch_size')} and the train split must both be at least "
            f"{FEWEST_IN_PASS * count}. Increase the smaller one, or start fewer processes.",
            "bad_option",
        )
    for split, rows in (("train", job.train), ("dev", job.dev)):
        with staged_file(_rows_file(job.folder, split), private=True) as scratch:
            rows.write_parquet(scratch)
    task = _Task(
        settings=job.settings,
        preparation=job.preparation,
        folder=job.folder.absolute(),
        cache=job.cache.root.absolute(),
        limits=job.cache.limits,
    )
    processes.hand_out(task.model_dump_json())
    with processes.in_step():
        loop = Loop(job)
        return loop, loop.fit()


def _rows_file(folder: Path, split: str) -> Path:
    return folder / CHECKPOINTS / f"{split}.parquet"


def _job_of(task: _Task) -> Job:
    """Rebuild the job in another process. It starts with random weights, which DDP replaces."""
    settings, folder = task.settings, task.folder
    if not _rows_file(folder, "train").exists():
        raise PadlabError(
            f"This machine cannot see the run folder {folder}. Set {option('out')} to a folder "
            "that all machines share.",
            "bad_output",
        )
    train, dev = (pl.read_parquet(_rows_file(folder, s), glob=False) for s in ("train", "dev"))
    model = find_model(settings.model)
    assert model.build is not None
    backbone = model.build(
        BuildOptions(task.preparation, False, model.shaping_options(settings.model_options))
    )
    cache = CropCache(task.cache, settings.kind, settings.stored_finder(), task.limits)
    return Job(settings, model, backbone, task.preparation, train, dev, cache, folder)
