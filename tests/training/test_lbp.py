import json

import cv2
import numpy as np
import pytest
from helpers import SHARED, needs_shared, picture, read_rows, succeed, write_rows
from scipy.ndimage import map_coordinates
from skimage.feature import local_binary_pattern
from sklearn.metrics import roc_auc_score

import padlab
from padlab.runtime.imaging.crops import resize
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.imaging.lbp import Lbp, uniform_codes

LBP = ("--model", "lbp", "--size", "48", "--roi", "none")


def tied(grey, points, radius):
    """Pixels that equal one of their interpolated neighbours, where rounding decides the code."""
    angles = 2 * np.pi * np.arange(points) / points
    offsets = radius * np.stack([-np.sin(angles), np.cos(angles)])
    places = np.indices(grey.shape)[:, None] + offsets[..., None, None]
    neighbours = map_coordinates(grey.astype(float), places, order=1, mode="grid-constant")
    return (abs(neighbours - grey) < 1e-6).any(axis=0)


@needs_shared
@pytest.mark.parametrize(("points", "radius"), Lbp().rings)
def test_codes_agree_with_scikit_image_on_real_images(points, radius):
    for path in sorted(SHARED.glob("faces/*/*/050.jpg"))[::2]:
        grey = cv2.cvtColor(resize(decode_image(path), 224, 224), cv2.COLOR_RGB2GRAY)
        same = uniform_codes(grey, points, radius) == local_binary_pattern(
            grey, points, radius, "uniform"
        )
        assert same[~tied(grey, points, radius)].mean() >= 0.999


def test_features_are_scikit_images_histograms_cell_by_cell():
    grey = np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)
    expected = []
    for points, radius in ((8, 1), (16, 2), (24, 3)):
        codes = local_binary_pattern(grey, points, radius, "uniform").astype(int)
        for row in np.split(codes, 8):
            for cell in np.split(row, 8, axis=1):
                expected += list(np.bincount(cell.ravel(), minlength=points + 2) / cell.size)
    features = Lbp().features(np.dstack([grey] * 3))
    assert features.shape == (Lbp().length,) == (3456,)
    assert (features == expected).mean() > 0.998


@pytest.mark.parametrize(("points", "radius"), Lbp().rings)
def test_codes_are_exact_under_a_quarter_turn_and_a_change_of_brightness(points, radius):
    grey = np.random.default_rng(0).integers(3, size=(40, 50), dtype=np.uint8)  # full of ties
    codes = uniform_codes(grey, points, radius)
    assert (uniform_codes(np.rot90(grey), points, radius) == np.rot90(codes)).all()
    assert (uniform_codes(grey + 253, points, radius) == codes)[3:-3, 3:-3].all()
    assert (uniform_codes(np.full_like(grey, 201), points, radius)[3:-3, 3:-3] == points).all()


def test_cells_of_unequal_size_each_sum_to_one():
    features = Lbp().features(picture(np.random.default_rng(0), False, 21))
    assert features[:640].reshape(64, 10).sum(axis=1) == pytest.approx(1)


def test_lbp_trains_exports_and_scores_the_same_twice(manifest, tmp_path):
    for name in ("a", "b"):
        succeed("run", manifest, "--out", tmp_path / name, *LBP)
    rows = read_rows(tmp_path / "a" / "scores-test.csv")
    assert rows == read_rows(tmp_path / "b" / "scores-test.csv")
    live = [row["label"] == "bona_fide" for row in rows]
    assert roc_auc_score(live, [float(row["score"]) for row in rows]) > 0.95
    assert all(row["dev_fold"] for row in read_rows(tmp_path / "a" / "scores-dev.csv"))

    detector = tmp_path / "a" / "detector"
    spec = json.loads((detector / "detector.json").read_text())
    assert spec["lbp"] == {"rings": [[8, 1], [16, 2], [24, 3]], "grid": 8}
    assert {path.suffix for path in detector.iterdir()} == {".json", ".onnx", ".txt"}
    result = padlab.Detector.load(detector).check(manifest.parent / rows[0]["path"])
    assert result.score == pytest.approx(float(rows[0]["score"]))


def test_the_exported_detector_has_the_best_epochs_dev_loss(manifest, tmp_path, monkeypatch):
    monkeypatch.setattr("padlab.training.lbp._CHUNK", 7)
    splits = ["train"] * 6 + ["dev"] * 2 + ["test"] * 2
    rows = [
        {**row, "path": manifest.parent / row["path"], "split": splits[int(row["subject"])]}
        for row in read_rows(manifest)
        if not row["path"].endswith("0.png")  # two attacks for each bona fide
    ]
    arguments = ("--out", tmp_path / "run", "--enhance", "clahe", "--epochs", "5", *LBP)
    succeed("run", write_rows(tmp_path / "m.csv", rows), *arguments)
    dev = read_rows(tmp_path / "run" / "scores-dev.csv")
    live, attacks = (
        np.array([float(row["score"]) for row in dev if row["label"] == label])
        for label in ("bona_fide", "attack")
    )
    balanced_loss = -(np.log(live).mean() + np.log(1 - attacks).mean()) / 2
    epochs = json.loads((tmp_path / "run" / "run.json").read_text())["epochs"]
    assert len(epochs) == 5
    assert balanced_loss == pytest.approx(min(epoch["dev_loss"] for epoch in epochs), rel=1e-3)
