"""After a kill or a full disk, the same command finishes with the same result."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from helpers import job_for, padlab, refusal, succeed, tiny

from padlab.training import records
from padlab.training.finetune import trainer as finetune

SHORT = tiny("--epochs", "2")
STAGES = (
    ".crops",
    "samples.csv",
    "epoch-1.safetensors",
    "epoch-2.safetensors",
    "weights.safetensors",
    "fp32.onnx",
    "detector",
    "scores-test.csv",
    "report.html",
    "run.json",
)


def contents(run):
    """Every file, left-over ones too. Plots carry dates and the cache is no result."""
    files = {str(p.relative_to(run)): p for p in run.rglob("*") if p.is_file()}
    return {
        name: None if name.startswith("plots") or name == "report.html" else path.read_bytes()
        for name, path in files.items()
        if not name.startswith("cache")
    }


def before_each_output(patch, action):
    """Every output but the cache is renamed into place. The folder changes at these moments."""
    rename, write = Path.replace, records._write_at

    def appended(path, *rest):
        if path.suffix in STAGES:
            action(path.suffix)
        write(path, *rest)

    def watched(source, target):
        for stage in STAGES:
            if str(target).endswith(stage):
                action(stage)
        return rename(source, target)

    patch.setattr(Path, "replace", watched)
    patch.setattr(records, "_write_at", appended)


@pytest.fixture(scope="module", autouse=True)
def export_once():
    """Export takes most of a tiny run's time, and the same weights give the same graph."""
    export, graphs = finetune.export_graph, {}

    def remembered(job, backbone, head):
        if head.weight.tobytes() not in graphs:
            graphs[head.weight.tobytes()] = export(job, backbone, head)
        return graphs[head.weight.tobytes()]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(finetune, "export_graph", remembered)
        yield


@pytest.fixture(scope="module")
def moments(manifest, tmp_path_factory):
    """An unbroken run, and copies of its folder as a kill at each stage would leave it."""
    folder = tmp_path_factory.mktemp("moments")

    def copy(stage):
        if not (folder / stage).exists():
            shutil.copytree(folder / "whole", folder / stage)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("padlab.support.cores.usable_cores", lambda: 1)  # no writes under a copy
        before_each_output(patch, copy)
        succeed("run", manifest, "--out", folder / "whole", *SHORT)
    return folder


@pytest.mark.parametrize("stage", STAGES)
def test_a_killed_run_finishes(moments, manifest, stage):
    outcome = succeed("run", manifest, "--out", moments / stage, *SHORT)
    assert contents(moments / stage) == contents(moments / "whole")
    assert ("Resuming" in outcome.err) == (STAGES.index(stage) >= 3)


def test_a_run_finishes_after_the_disk_filled_at_every_stage(moments, manifest, tmp_path):
    failed = []

    def fill(stage):
        if stage not in failed:
            failed.append(stage)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.MonkeyPatch.context() as patch:
        before_each_output(patch, fill)
        for _ in STAGES:
            assert "No space left" in refusal(
                "run", manifest, "--out", tmp_path, *SHORT, code="system"
            )
            assert not (tmp_path / "run.json").exists()
    succeed("run", manifest, "--out", tmp_path, *SHORT)
    assert contents(tmp_path) == contents(moments / "whole")


def test_a_checkpoint_that_the_system_cuts_short_is_one_message(
    moments, manifest, tmp_path, tmp_path_factory
):
    resource = pytest.importorskip("resource")
    cache = ("--cache", tmp_path_factory.mktemp("cache"))  # The crops would not fit either.
    job_for(
        manifest,
        tmp_path,
        cache[1],
        model="timm:test_resnet",
        random_weights=True,
        size=32,
        roi="none",
    )
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        message = refusal("run", manifest, "--out", tmp_path, *cache, *SHORT, code="system")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "epoch-1.safetensors" in message
    succeed("run", manifest, "--out", tmp_path, *SHORT)
    assert contents(tmp_path) == contents(moments / "whole")


def test_a_second_command_cannot_write_the_folder(moments, manifest, tmp_path, monkeypatch):
    intruders = []

    def intrude(stage):
        if stage in ("epoch-2.safetensors", "run.json"):
            options = ("--out", tmp_path, "--overwrite", "--seed", 5)
            intruders.append(padlab("run", manifest, *options, *SHORT))

    before_each_output(monkeypatch, intrude)
    succeed("run", manifest, "--out", tmp_path, *SHORT)
    assert [(i.code, "[output_busy]" in i.err) for i in intruders] == [(2, True)] * 2
    assert contents(tmp_path) == contents(moments / "whole")


def test_an_interrupted_overwrite_keeps_the_old_run_until_the_new_is_whole(
    moments, manifest, tmp_path
):
    out = shutil.copytree(moments / "whole", tmp_path / "run")
    old, seen = contents(out), []
    command = ("run", manifest, "--out", out, "--overwrite", "--seed", 1, *SHORT)

    def interrupt(stage):
        if stage not in seen:
            seen.append(stage)
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        before_each_output(patch, interrupt)
        for _ in STAGES:
            assert padlab(*command).code != 0
            assert {n: c for n, c in contents(out).items() if not n.startswith(".next")} == old
    succeed(*command)
    assert contents(out).keys() == old.keys()
    assert contents(out)["detector/classifier.onnx"] != old["detector/classifier.onnx"]
