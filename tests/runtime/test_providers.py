"""Providers and versions of ONNX Runtime that this machine need not have."""

import json
import shutil
import tomllib
from pathlib import Path

import onnxruntime
import pytest
from packaging.requirements import Requirement

import padlab
from padlab.runtime import versions as runtime_versions


@pytest.fixture
def cuda_without_a_driver(monkeypatch):
    """ONNX Runtime lists the provider, and then opens the session on the CPU alone."""
    listed = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)


def as_int8(tiny_run, folder, runtime):
    shutil.copytree(tiny_run / "detector", folder, dirs_exist_ok=True)
    spec = json.loads((folder / "detector.json").read_text()) | {"precision": "int8"}
    spec["threshold"]["runtime"] = runtime
    (folder / "detector.json").write_text(json.dumps(spec))
    return folder


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_gpu_that_falls_back_to_the_cpu_is_refused(tiny_run, cuda_without_a_driver, capsys):
    with pytest.raises(padlab.PadlabError, match=r"fell back.*uninstall onnxruntime.*-gpu"):
        padlab.Detector.load(tiny_run, provider="cuda")
    padlab.Detector.load(tiny_run, provider="auto")
    assert "The CPU is used" in capsys.readouterr().err


def test_int8_is_not_passed_off_as_running_on_a_gpu(tiny_run, tmp_path, cuda_without_a_driver):
    with pytest.raises(padlab.PadlabError, match="--precision fp32"):
        padlab.Detector.load(as_int8(tiny_run, tmp_path, None), provider="cuda")


def test_a_threshold_records_its_runtime(tiny_run):
    assert padlab.Detector.load(tiny_run).spec.threshold.runtime == onnxruntime.__version__


@pytest.mark.parametrize(
    ("fixed_with", "running", "is_said"),
    [
        ("1.30.0", "1.32.0", False),
        ("1.40.0", "1.40.0", False),
        ("1.22.0", "1.32.0", True),
        ("1.32.0", "1.33.0", True),
        (None, "1.33.0", True),
    ],
)
def test_a_runtime_that_may_round_int8_otherwise_is_named(
    tiny_run, tmp_path, monkeypatch, capsys, fixed_with, running, is_said
):
    monkeypatch.setattr(runtime_versions, "RUNNING", running)
    padlab.Detector.load(as_int8(tiny_run, tmp_path, fixed_with))
    assert (f"this is {running}" in capsys.readouterr().err) == is_said


def test_the_install_allows_just_the_supported_versions():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    [bounds] = [r for r in map(Requirement, project["dependencies"]) if r.name == "onnxruntime"]
    for version in (f"1.{minor}.0" for minor in range(3, 60)):
        assert bounds.specifier.contains(version) == runtime_versions.is_supported(version)
