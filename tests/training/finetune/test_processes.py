"""Two CPU processes under torchrun, on loopback."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import read_rows, succeed

SMALL = ("--random-weights", "--size", "32", "--roi", "none", "--epochs", "2")


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = ("--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", port)
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    return subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *map(str, (*launch, *arguments))],
        env=os.environ | {"GLOO_SOCKET_IFNAME": loopback, "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        timeout=900,
    )


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("processes")


@pytest.fixture(scope="module")
def launch(manifest, runs):
    return torchrun(Path(__file__).with_name("under_torchrun.py"), manifest, runs)


def assert_each_test_sample_is_scored_once(run):
    tested = [row["path"] for row in read_rows(run / "samples.csv") if row["split"] == "test"]
    assert sorted(row["path"] for row in read_rows(run / "scores-test.csv")) == sorted(tested)


def test_the_processes_share_out_each_epoch(launch, runs):
    assert "whole exits 0" in launch.stdout, launch.stderr
    first, second = ((runs / f"whole-seen-{rank}").read_text().split() for rank in "01")
    assert min(len(first), len(second)) > 40
    assert sorted(first + second) == sorted(f"{e}:{p}" for e in range(2) for p in range(48))
    assert_each_test_sample_is_scored_once(runs / "whole")
    assert "over 2 processes" in (runs / "whole" / "report.html").read_text()


def test_two_processes_learn_what_one_does(launch, runs, manifest, tmp_path, monkeypatch):
    monkeypatch.setattr("padlab.training.finetune.network.bf16_is_faster", lambda _: False)
    options = ("--model", "timm:test_vit", "--batch-size", 7, "--precision", "fp32", *SMALL)
    succeed("run", manifest, "--out", tmp_path, *options)
    alone, shared = (json.loads((r / "run.json").read_text()) for r in (tmp_path, runs / "whole"))
    for ours, theirs in zip(shared["epochs"], alone["epochs"], strict=True):
        assert ours == pytest.approx(theirs, rel=1e-4)


def test_they_resume_to_the_same_result(launch, runs):
    assert launch.stderr.count("Resuming after 1 of 2 epochs") == 1
    for name in ("model/weights.safetensors", "scores-test.csv"):
        assert (runs / "resumed" / name).read_bytes() == (runs / "whole" / name).read_bytes()


def test_lbp_runs_in_the_main_process(launch, runs):
    assert launch.stdout.count("lbp exits 0") == 1
    assert_each_test_sample_is_scored_once(runs / "lbp")


def test_a_mistake_is_told_once(launch):
    assert launch.stderr.count("Training diverged") == 1
    assert len(re.findall(r"\[bad_option\]: .*--batch-size.* at least 4", launch.stderr)) == 1


def test_an_error_in_one_process_ends_all(launch, runs):
    assert launch.returncode != 0
    assert launch.stderr.count("Error: process 1: the second process lost its disk") == 1
    assert "Connection" not in launch.stderr
    assert not (runs / "broken" / "run.json").exists()


def test_the_command_fits_a_frozen_model_and_prints_once(manifest, tmp_path):
    options = ("--model", "dino", "--random-weights", "--size", 28, "--roi", "none")
    done = torchrun(
        "-m", "padlab", "run", manifest, "--out", tmp_path, "--precision", "fp32", *options
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Report:") == 1
    assert done.stderr.count("Reading files: 80 done") == 1
    assert_each_test_sample_is_scored_once(tmp_path)
