"""With the models cached, nothing opens a connection. strace also sees native libraries."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import timm
from safetensors.torch import save_file

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")

RUN_COMMANDS = """
import json, sys
from padlab.cli.app import main
for arguments in json.loads(sys.argv[1]):
    try:
        main(arguments)
    except SystemExit as stop:
        assert stop.code == 0, arguments
"""
CONNECT_TO_ITSELF = """
import socket
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname())
"""


def connections(folder, script, *arguments):
    # Without these, a switch that this machine happens to set could hide a leak.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("HF_", "ORT_", "XDG_", "CI", "DO_NOT_TRACK", "GITHUB_"))
    }
    trace = ["strace", "-f", "--seccomp-bpf", "-o", "trace", "-e", "trace=connect,sendto,sendmmsg"]
    subprocess.run(
        [*trace, sys.executable, "-c", script, *arguments],
        cwd=folder,
        env={**inherited, "HOME": str(folder), "HF_HOME": str(folder / "hub-home")},
        check=True,
    )
    return [line for line in (folder / "trace").read_text().splitlines() if "AF_INET" in line]


def cache_weights(folder):
    repository = folder / "hub-home/hub/models--timm--test_resnet.r160_in1k"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text("0" * 40)
    snapshot = repository / "snapshots" / ("0" * 40)
    snapshot.mkdir(parents=True)
    save_file(timm.create_model("test_resnet").state_dict(), snapshot / "model.safetensors")


def test_the_trace_sees_a_connection(tmp_path):
    assert connections(tmp_path, CONNECT_TO_ITSELF)


def test_no_command_opens_a_connection(manifest, tmp_path):
    cache_weights(tmp_path)
    (tmp_path / "study.toml").write_text('[settings]\nroi = "none"\nsize = 32\n[models.lbp]\n')
    commands = [
        f"inspect {manifest}",
        f"run {manifest} --out run --model timm:test_resnet --size 32 --roi none --epochs 1",
        "export run --precision fp32 --out exported",
        f"score exported {manifest} --out scores.csv",
        "audit run/scores-test.csv --dev run/scores-dev.csv --by tone --out audit",
        "compare run/scores-test.csv run/scores-test.csv",
        f"calibrate exported {manifest} --operating-point bpcer=0.9 --out calibrated",
        f"roi show {manifest} --modality finger --limit 2 --out sheet.png",
        f"study study.toml {manifest} --out study",
        "models",
    ]
    assert not connections(tmp_path, RUN_COMMANDS, json.dumps([c.split() for c in commands]))
