"""An install without the extras or the GPL decoders, imitated by hiding their modules."""

import subprocess
import sys

import numpy as np
import pillow_heif
import pytest
from clips import encode
from helpers import SHARED, read_rows, write_rows
from PIL import Image

WITHOUT_EXTRAS = """
from importlib.machinery import PathFinder
absent = "torch torchvision timm accelerate onnxscript onnx_ir fastapi sklearn av pillow_heif"
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in absent.split() else find(name, *rest)
from padlab.cli.app import main
main()
"""


def plain(*arguments):
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_scoring_needs_no_torch(tiny_run, manifest):
    outcome = plain("score", tiny_run / "detector", manifest.parent / "a/000/live/0.png")
    assert outcome.returncode == 0, outcome.stderr
    assert "bona_fide" in outcome.stdout


def test_a_file_names_the_decoder_that_it_needs(tiny_run, manifest, tmp_path):
    photo = Image.open(manifest.parent / "a/000/live/0.png")
    photo.save(tmp_path / "a.jpg")
    pillow_heif.from_pillow(photo).save(tmp_path / "b.heic")
    (tmp_path / "c.mp4").write_bytes(encode([np.asarray(photo)] * 3))
    (tmp_path / "d.png").write_bytes(b"no picture")
    outcome = plain("score", tiny_run, tmp_path, "--out", tmp_path / "scores.csv")
    assert outcome.returncode == 0, outcome.stderr
    reasons = [row["reason"] for row in read_rows(tmp_path / "scores.csv")]
    assert reasons[0] == ""
    assert "pip install pillow-heif" in reasons[1]
    assert "pip install av" in reasons[2]
    assert "pip install" not in reasons[3]


@pytest.mark.parametrize(
    ("command", "extra"),
    [("demo", "train"), ("serve detector", "serve")],
)
def test_other_commands_name_their_extra(command, extra):
    outcome = plain(*command.split())
    assert outcome.returncode == 2
    assert "Error [missing_extra]" in outcome.stderr and f"padlab[{extra}]" in outcome.stderr


def test_adapting_padlab_face_needs_no_torch(padlab_face, tmp_path):
    rows = [row for row in read_rows(SHARED / "field/manifest.csv") if row["site"] == "selfies-2"]
    live = write_rows(
        tmp_path / "live.csv", [r | {"source_root": SHARED / "field"} for r in rows[:3]]
    )
    command = ("run", live, "--no-test", "--out", tmp_path / "run")
    assert "padlab[train]" in plain(*command, "--from-scratch").stderr
    outcome = plain(*command)
    assert outcome.returncode == 0, outcome.stderr
    assert "OpenAI's model card" in plain("models").stdout
