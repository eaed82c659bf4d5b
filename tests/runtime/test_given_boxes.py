"""Boxes that were drawn before the pictures were reduced, or that are not in pixels."""

from dataclasses import replace

import polars as pl
import pytest
from helpers import raises
from PIL import Image
from warmth import write_warmth

from padlab import Detector
from padlab.runtime.folder import read_detector
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.finders import StoredFinder
from padlab.runtime.modalities import FINGER
from padlab.tables.columns import BOX_COLUMNS, DIGEST, ROOT
from padlab.training.cache import CropCache

OUTSIDE = "the given box lies outside the picture"


@pytest.mark.parametrize(
    ("box", "reason"),
    [
        (Box(60, 0, 20, 20), OUTSIDE),
        (Box(0, 40, 20, 20), OUTSIDE),
        (Box(-20, 0, 20, 20), OUTSIDE),
        (Box(50, -10, 20, 20), None),
    ],
)
def test_a_box_outside_the_picture_is_neither_judged_nor_trained_on(tmp_path, box, reason):
    Image.new("RGB", (60, 40)).save(tmp_path / "1.png")
    write_warmth(tmp_path / "detector")
    stored = replace(read_detector(tmp_path / "detector"), finder=StoredFinder("outline", None))
    assert Detector(stored).check(tmp_path / "1.png", box=box).code == (reason and "bad_box")
    row = {"path": "1.png", ROOT: str(tmp_path), DIGEST: "0"}
    rows = pl.DataFrame([row | dict(zip(BOX_COLUMNS, map(str, box), strict=True))])
    cache = CropCache(tmp_path / "cache", FINGER, stored.finder, stored.spec.limits)
    assert cache.fill(rows, stored.spec.views) == [reason]


@pytest.mark.parametrize(
    ("box", "advice"),
    [
        ((0.3, 0.3, 0.4, 0.4), "Multiply fractions"),
        ((0, 0, 1, 1), "Multiply fractions"),
        ((10, 10, -20, 20), "above 0"),
        ((float("nan"), 10, 20, 20), "above 0"),
        ((10, 10, 20), "x, y, width and height"),
    ],
)
def test_a_box_that_is_not_in_pixels_is_a_mistake(tmp_path, box, advice):
    detector = Detector.load(write_warmth(tmp_path))
    for check in (detector.check, detector.check_video):
        with raises("bad_box", advice):
            check(b"", box=box)
