import shutil
from unittest import mock

import pytest
from helpers import read_rows, write_captures, write_rows
from PIL import Image

from padlab.data.datasets.known import DATA_SETS
from padlab.runtime.checking.checks import CHECKS


@pytest.fixture
def a_readers_folder(tiny_run, manifest, tmp_path, monkeypatch):
    """The working folder has the files that examples name. What they register is forgotten."""
    shutil.copytree(manifest.parent, tmp_path, dirs_exist_ok=True)
    shutil.copytree(tiny_run, tmp_path / "runs/a")
    for name in ("photo.png", "photo.jpg"):
        Image.open(tmp_path / "a/000/live/0.png").save(tmp_path / name)
    write_rows(tmp_path / "live.csv", [r for r in read_rows(manifest) if r["label"] == "bona_fide"])
    others = read_rows(write_captures(tmp_path / "others", subjects=4, seed=1))
    write_rows(tmp_path / "test.csv", [r | {"path": f"others/{r['path']}"} for r in others])
    monkeypatch.chdir(tmp_path)
    data_sets = list(DATA_SETS)
    with mock.patch.dict(CHECKS), mock.patch.dict("padlab.models.registry._registered"):
        yield
    DATA_SETS[:] = data_sets
