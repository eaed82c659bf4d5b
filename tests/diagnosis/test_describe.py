"""What is visible in a capture."""

import cv2
import numpy as np
import polars as pl
import pytest
from helpers import SHARED, needs_shared, read_rows, succeed, write_rows

import padlab
from padlab.diagnosis.appearance import measured
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.modalities import FACE


def test_brightness_is_of_the_room_and_not_of_the_skin():
    picture = np.full((200, 300, 3), 180, np.uint8)
    picture[50:150, 100:200] = 20
    assert measured(picture, Box(100, 50, 100, 100), None) == {"brightness": 180}


@needs_shared
def test_skin_lightness_survives_a_low_exposure():
    finder, portrait = FACE.finder().open(), decode_image(SHARED / "london/001.jpg")
    [face] = finder.find(portrait)
    full, dim = (measured(cv2.convertScaleAbs(portrait, alpha=g), face, finder) for g in (1, 0.4))
    assert dim["skin_lightness"] == pytest.approx(full["skin_lightness"], abs=2)
    assert dim["brightness"] == pytest.approx(0.4 * full["brightness"], abs=2)
    assert full["yaw"] < 15


@needs_shared
@pytest.mark.usefixtures("padlab_face")
def test_a_description_joins_a_vendors_scores_from_any_folder(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "masked.jpg").symlink_to(SHARED / "field/selfies-1/113.jpg")
    (tmp_path / "set" / "plain.jpg").symlink_to(SHARED / "london/001.jpg")
    (tmp_path / "set" / "torn.jpg").write_text("x")
    rows = [
        {"path": f"{name}.jpg", "label": "live", "glasses": "?"}
        for name in ("masked", "plain", "torn")
    ]
    manifest, out = write_rows(tmp_path / "set" / "list.csv", rows), tmp_path / "described.csv"
    succeed("inspect", manifest, "--describe", "--manifest", out)
    described = read_rows(out)
    assert [row["face_covering"] for row in described] == ["yes", "no", ""]
    assert (described[1]["glasses"], described[1]["own_glasses"]) == ("no", "")
    scores = pl.DataFrame({"path": [row["path"] for row in rows], "score": [0.1, 0.9, 0.9]})
    for labels in (out, padlab.describe(manifest)):
        audit = padlab.audit(scores, labels=labels, threshold=0.5, by="face_covering")
        assert audit.groups["face_covering"].values["yes"].bpcer.errors == 1
    succeed(
        "inspect", tmp_path / "set" / "plain.jpg", "--describe", "--manifest", out, "--overwrite"
    )
    assert int(read_rows(out)[0]["face_width"]) > 100
