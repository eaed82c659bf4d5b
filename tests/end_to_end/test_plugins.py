"""A model, a reader and a check that another package adds, through its entry point."""

import os
import shutil
import subprocess
import sys

import pytest
from helpers import read_rows
from PIL import Image

import padlab

PLUGIN = """
import polars as pl
import padlab


@padlab.register_model
def tiny_net():
    from torch import nn

    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten())


def read(found, protocol):
    label = pl.col("kind").replace({"L": "bona_fide", "S": "attack"})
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
    assert {row["dataset"] for row in read_rows(tmp_path / "run/samples.csv")} == {"acme"}

    Image.open(source).resize((400, 100)).save(tmp_path / "wide.png")
    assert "panorama. Crop it. (too_wide)" in command("score run wide.png")
    assert "no_decision" not in command("score run wide.png --skip-check too_wide")

    # A program without the package must not judge as if the check had been made.
    with pytest.raises(padlab.PadlabError, match="no capture check 'too_wide'"):
        padlab.Detector.load(tmp_path / "run")
    assert padlab.Detector.load(tmp_path / "run", skip_checks="too_wide").spec.model == "tiny_net"
