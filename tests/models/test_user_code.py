import json

import pytest
import torch
from helpers import job_for, raises, refusal, succeed
from torch import nn

import padlab
from padlab.models.option_values import option_values
from padlab.training.finetune.loop import Loop

CODE = """
from pathlib import Path
from torch import nn

Path(__file__).with_name("ran").touch()

def build():
    return nn.Sequential(nn.AvgPool2d(8), nn.Flatten(), nn.Linear(48, 8))

def hinge(logits, classes):
    return (1 - (logits[:, 1] - logits[:, 0]) * (2 * classes - 1)).clamp(min=0).mean()

def sized(width, **others):
    Path(__file__).with_name("options").write_text(repr(others))
    return nn.Sequential(nn.AvgPool2d(8), nn.Flatten(), nn.Linear(48, width))

def mirrored(pictures):
    return pictures.flip(3)

def no_module():
    return 3

def maps():
    return nn.Conv2d(3, 4, 1)
"""
SMALL = ("--roi", "none", "--size", "32", "--epochs", "2", "--precision", "fp32")
SETTINGS = {"roi": "none", "size": 32, "epochs": 1}


@pytest.fixture
def code(tmp_path):
    (tmp_path / "nets.py").write_text(CODE)
    return tmp_path / "nets.py"


def build():
    return nn.Sequential(nn.AvgPool2d(8), nn.Flatten(), nn.Linear(48, 8))


def test_code_runs_when_it_is_named_and_never_on_opening_the_run(code, manifest, tmp_path):
    out = tmp_path / "run"
    own = ("--model", f"{code}:build", "--loss", f"{code}:hinge")
    succeed("run", manifest, "--out", out, *own, *SMALL)
    assert "The loss is nets.py:hinge" in (out / "report.html").read_text()
    assert json.loads((out / "detector/detector.json").read_text())["model"] == "nets.py:build"

    (tmp_path / "ran").unlink()
    code.write_text(f"{CODE}\n# changed")
    run = padlab.Run.load(out)
    assert run.detector.embed(manifest).shape == (80, 8)
    assert run.audit.overall.bpcer.total
    run.export(tmp_path / "again", precision="fp32")
    assert not (tmp_path / "ran").exists()


def test_options_and_an_augmentation_reach_the_users_code(code, manifest, tmp_path):
    meant = {"1e-3": 0.001, "-2": -2, "false": False, "False": False, "None": None, "'16'": "16"}
    meant |= {"8,16": [8, 16], "[.5]": [0.5], "gelu": "gelu", "007": "007", "a/b.pt": "a/b.pt"}
    meant |= {"2024-10-10": "2024-10-10", "": ""}
    typed = [f"--model-option=o{n}={text}" for n, text in enumerate(meant)]
    own = ("--model", f"{code}:sized", "--augmentation", f"{code}:mirrored")
    out = tmp_path / "run"
    succeed("run", manifest, "--out", out, *own, *typed, "--model-option", "width=5", *SMALL)
    expected = {f"o{n}": value for n, value in enumerate(meant.values())}
    assert (tmp_path / "options").read_text() == repr(expected)
    run = padlab.Run.load(out)
    assert run.settings.model_options == expected | {"width": 5}
    assert run.detector.embed(manifest).shape == (80, 5)
    assert "augmented by nets.py:mirrored" in (out / "report.html").read_text()


def test_padlabs_own_models_take_their_options_as_text(manifest, tmp_path):
    assert option_values("colfig", {"swin": "1.10"}) == {"swin": "1.10"}
    with raises("bad_option", "False"):
        padlab.train(manifest, out=tmp_path, model="colfig", model_options={"attention": False})


def test_three_lambdas_each_keep_their_own_role(manifest, tmp_path):
    run = padlab.train(
        manifest,
        out=tmp_path,
        model=lambda widths: nn.Sequential(build(), nn.Linear(*widths)),
        model_options={"widths": (8, 3)},
        loss=lambda logits, classes: nn.functional.cross_entropy(logits, classes),
        augmentation=lambda pictures: pictures.flip(3),
        precision="fp32",
        **SETTINGS,
    )
    assert run.detector.embed(manifest).shape == (80, 3)


@pytest.mark.parametrize(
    ("typed", "kind", "said"),
    [
        (("--model", "lbp"), "unused_option", "--augmentation"),
        (("--model", "resnet18", "--no-augment"), "conflicting_options", "--no-augment"),
    ],
)
def test_an_augmentation_is_never_ignored(code, manifest, tmp_path, typed, kind, said):
    own = ("--augmentation", f"{code}:mirrored")
    assert said in refusal("run", manifest, "--out", tmp_path / "run", *own, *typed, code=kind)


def test_a_module_is_found_in_the_working_folder(code, manifest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code.rename("own_nets.py")
    job = job_for(manifest, tmp_path, tmp_path / "cache", model="own_nets:build", **SETTINGS)
    assert job.backbone.width == 8


@pytest.mark.parametrize(
    ("name", "kind", "said"),
    [
        ("{}:missing", "bad_function", "'missing'"),
        ("{}:no_module", "bad_function", "torch.nn.Module"),
        ("{}:maps", "bad_function", "(2, 4, 32, 32)"),
        ("{}:sized", "missing_option", "--model-option width=VALUE"),
        ("absent.py:build", "missing_file", "absent.py"),
        ("absent.module:build", "bad_function", "'absent.module'"),
    ],
)
def test_mistakes_are_named(code, manifest, tmp_path, name, kind, said):
    assert said in refusal(
        "run", manifest, "--out", tmp_path, "--model", name.format(code), *SMALL, code=kind
    )


def loop_with(loss, manifest, folder):
    from padlab.support.user_code import name_function

    names = {"model": name_function(build), "loss": loss and name_function(loss)}
    return Loop(job_for(manifest, folder, folder / "cache", **names, **SETTINGS))


@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_cross_entropy_as_the_users_loss_trains_as_the_default(manifest, tmp_path, reduction):
    def loss(logits, classes):
        return nn.functional.cross_entropy(logits, classes, reduction=reduction)

    usual, own = (loop_with(f, manifest, tmp_path / str(bool(f))).fit() for f in (None, loss))
    assert own.epochs[0].dev_loss == pytest.approx(usual.epochs[0].dev_loss, rel=1e-3)


def test_a_changed_loss_under_the_same_name_does_not_resume(manifest, tmp_path):
    def scaled(factor):
        return lambda logits, classes: factor * nn.functional.cross_entropy(logits, classes)

    prints = [loop_with(scaled(f), manifest, tmp_path).checkpoints.fingerprint for f in (1, 1, 2)]
    assert prints[0] == prints[1] != prints[2]


def test_a_loss_of_the_wrong_shape_or_a_built_network_is_refused(manifest, tmp_path):
    with raises("bad_function", "each capture"):
        loop_with(lambda logits, _: torch.relu(logits), manifest, tmp_path)
    with raises("bad_function", "parameters"):
        padlab.train(manifest, out=tmp_path / "run", model=build())
