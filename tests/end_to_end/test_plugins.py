"""A model, a reader and a check that another package adds, through its entry point."""

import os
import shutil
import subprocess
import sys
from unittest import mock

import pytest
from helpers import raises, read_rows
from PIL import Image

import padlab
from padlab.runtime.checking.checks import CHECKS

PLUGIN = """
import polars as pl
import padlab


@padlab.register_model
def tiny_net():
    from torch import nn

    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten())


def read(found, protocol):
    label = pl.col("kind").replace({"L": "live", "S": "print"})
    return found.samples(found.names.select("path", "subject", label=label))


pattern = r"acme/(?P<subject>[a-z0-9]+)_(?P<kind>[LS])_[0-9]+[.][a-z]+"
padlab.register_data_set(padlab.DataSet("acme", "Acme", pattern, read))


def is_wide(shot):
    return shot.image.shape[1] > 3 * shot.image.shape[0]


padlab.register_check(padlab.Check("too_wide", "the picture is a panorama", "Crop it.", is_wide))
"""


@pytest.fixture
def command(tmp_path):
    (tmp_path / "acme_pad.py").write_text(PLUGIN)
    record = tmp_path / "acme_pad-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: acme-pad\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[padlab.plugins]\nacme = acme_pad\n")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])

    def run(words):
        done = subprocess.run(
            [sys.executable, "-m", "padlab", *words.split()],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_a_package_adds_a_model_a_reader_and_a_check(command, manifest, tmp_path):
    (tmp_path / "acme").mkdir()
    for number, row in enumerate(read_rows(manifest)):
        source, kind = manifest.parent / row["path"], "S" if row["label"] == "attack" else "L"
        shutil.copy(source, tmp_path / f"acme/{row['subject']}_{kind}_{number}{source.suffix}")
    command("run acme --model tiny_net --roi none --size 32 --epochs 1 --precision fp32 --out run")
    rows = read_rows(tmp_path / "run/samples.csv")
    assert {(row["dataset"], row["label"], row["attack_type"]) for row in rows} == {
        ("acme", "bona_fide", ""),
        ("acme", "attack", "print"),
    }

    Image.open(source).resize((400, 100)).save(tmp_path / "wide.png")
    assert "panorama. Crop it. (too_wide)" in command("score run wide.png")
    assert "no_decision" not in command("score run wide.png --skip-check too_wide")

    # A program without the package must not judge as if the check had been made.
    with raises("unknown_name", "'too_wide'"):
        padlab.Detector.load(tmp_path / "run")
    assert padlab.Detector.load(tmp_path / "run", skip_checks="too_wide").spec.model == "tiny_net"


def test_a_broken_package_stops_no_command(command, tmp_path):
    (tmp_path / "acme_pad.py").write_text("import nothing_like_it")
    assert command("--version").startswith("padlab ")


@pytest.mark.parametrize("fails", [lambda _: None, lambda shot: shot.image > 0, lambda _: 1 / 0])
def test_a_check_that_gives_no_yes_or_no_lets_nothing_through(tiny_run, manifest, fails):
    with mock.patch.dict(CHECKS):
        padlab.register_check(padlab.Check("mine", "it is odd", "Try again.", fails))
        with raises("bad_function", "'mine'"):
            padlab.Detector.load(tiny_run, add_checks="mine").score(manifest)


def test_a_readers_unknown_label_is_refused(tmp_path):
    def read(found, _):
        return found.samples(found.names)

    (tmp_path / "1_S.jpg").touch()
    with mock.patch("padlab.data.datasets.known.DATA_SETS", []):
        padlab.register_data_set(padlab.DataSet("a", "Acme", r"1_(?P<label>[LS])[.]jpg", read))
        with raises("unknown_label", "'S'") as raised:
            padlab.load_samples(tmp_path)
    assert "Acme" in str(raised.value)


def test_nothing_built_in_is_replaced(manifest, tmp_path):
    def lbp():
        raise AssertionError

    with raises("repeated_name", "'nuaa'"):
        padlab.register_data_set(padlab.DataSet("nuaa", "Mine", "x", lbp))
    with raises("repeated_name", "'blank'"):
        padlab.register_check(padlab.Check("blank", "", ""))
    with mock.patch.dict("padlab.models.registry._registered"):
        padlab.register_model(lbp)
        with raises("repeated_name", "'lbp'"):
            padlab.train(manifest, out=tmp_path, model="lbp")
