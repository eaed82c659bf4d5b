"""Providers and versions of ONNX Runtime that this machine need not have."""

import json
import shutil
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnxruntime.capi import onnxruntime_pybind11_state as errors
from packaging.requirements import Requirement

import padlab
from padlab.runtime import versions as runtime_versions
from padlab.support.sessions import open_session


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
    monkeypatch.setattr(runtime_versions, "INSTALLED_VERSION", running)
    padlab.Detector.load(as_int8(tiny_run, tmp_path, fixed_with))
    assert (f"{running} is installed" in capsys.readouterr().err) == is_said


def test_the_install_allows_just_the_supported_versions():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    [bounds] = [r for r in map(Requirement, project["dependencies"]) if r.name == "onnxruntime"]
    assert bounds.specifier == runtime_versions.REQUIREMENT
    for version in (f"1.{minor}.0" for minor in range(3, 60)):
        assert bounds.specifier.contains(version) == runtime_versions.is_supported(version)


@pytest.fixture
def opened(monkeypatch):
    """The providers that were asked for. Each session claims to be on the first of them."""
    asked, listed = [], ["CUDAExecutionProvider", "DmlExecutionProvider", "CPUExecutionProvider"]

    class Session(onnxruntime.InferenceSession):
        def __init__(self, graph, options, providers, **settings):
            super().__init__(graph, options, ["CPUExecutionProvider"], **settings)
            self.first = providers[0]
            asked.append(providers[0])

        def get_providers(self):
            return [self.first if isinstance(self.first, str) else self.first[0]]

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    return asked


def test_fp32_on_cuda_is_not_tf32_and_the_gpu_can_be_turned_off(tiny_run, opened, monkeypatch):
    padlab.Detector.load(tiny_run, provider="auto")
    monkeypatch.setenv("PADLAB_DEVICE", "CPU")
    padlab.Detector.load(tiny_run, provider="auto")
    assert opened == [("CUDAExecutionProvider", {"use_tf32": "0"}), "CPUExecutionProvider"]


def test_the_cuda_libraries_that_pip_installs_are_loaded_first(
    tiny_run, opened, monkeypatch, capsys
):
    def preload():
        opened.append("libraries")
        print("Failed to load libcudnn")

    monkeypatch.setattr(onnxruntime, "preload_dlls", preload)
    capsys.readouterr()
    padlab.Detector.load(tiny_run, provider="cuda")
    assert opened == ["libraries", ("CUDAExecutionProvider", {"use_tf32": "0"})]
    assert capsys.readouterr().out == ""


def test_the_manual_and_the_message_install_cuda_with_a_supported_version(tiny_run):
    command = f'pip install "onnxruntime-gpu[cuda,cudnn]{runtime_versions.REQUIREMENT}"'
    assert command in (Path(__file__).parents[2] / "docs/deploying.md").read_text(encoding="utf-8")
    with pytest.raises(padlab.PadlabError) as raised:
        padlab.Detector.load(tiny_run, provider="no such provider")
    assert command in str(raised.value)


def test_directml_gets_one_run_at_a_time(tiny_run, opened, monkeypatch):
    classifier, running, seen = padlab.Detector.load(tiny_run, provider="dml").classifier, [], []
    inputs, run = {"view0": np.zeros((1, 32, 32, 3), np.uint8)}, classifier._session.run

    def watched(*given):
        running.append(None)
        time.sleep(0.01)
        seen.append(len(running))
        running.pop()
        return run(*given)

    monkeypatch.setattr(classifier._session, "run", watched)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(classifier.run, [inputs] * 8))
    assert seen == [1] * 8


@pytest.mark.parametrize("kind", [errors.Fail, errors.EPFail, errors.RuntimeException])
def test_a_gpu_that_fails_to_start_is_no_damaged_detector(
    tiny_run, cuda_without_a_driver, monkeypatch, kind
):
    def failing(graph, threads, providers=None):
        if providers:
            raise kind("no CUDA driver")
        return open_session(graph, threads)

    monkeypatch.setattr("padlab.runtime.providers.open_session", failing)
    with pytest.raises(padlab.PadlabError, match=r"could not start.*no CUDA driver"):
        padlab.Detector.load(tiny_run, provider="cuda")
    assert padlab.Detector.load(tiny_run, provider="auto").spec.model == "timm:test_resnet"


def test_arm_processors_quantise_as_the_others_do(tiny_run):
    options = open_session(
        (tiny_run / "detector/classifier.onnx").read_bytes()
    ).get_session_options()
    assert options.get_session_config_entry("mlas.disable_kleidiai") == "1"
