"""Bursts, given boxes, and what an answer tells beside its decision."""

import base64
import io

import numpy as np
import pytest
from clips import encode
from faces_in_view import LARGE, SMALL, FixedFinder, two_faces
from PIL import Image
from warmth import flat, png, score_of, write_warmth

from padlab import Detector
from padlab.server.settings import MOST_STILLS


def burst(stills):
    return [("file", still) for still in stills]


@pytest.mark.parametrize(
    ("warmths", "decision"),
    [
        ([20, -20, 9], "bona_fide"),
        ([20, -20, -9], "attack"),
        ([20, None, None], "no_decision"),
        ([None, 20, 9], "bona_fide"),
        (list(range(-30, 10)), "attack"),
    ],
)
def test_a_burst_is_one_clip_as_in_python(start, detector, warmths, decision):
    stills = [b"damaged" if warmth is None else png(flat(warmth)) for warmth in warmths]
    client, expected = start(), detector.check(stills)
    answer = client.post("/v1/check?per_frame=1", files=burst(stills)).json()
    assert (answer["decision"], answer["score"]) == (decision, expected.score)
    assert answer["code"] == expected.code
    frames = {frame["frame"]: frame["score"] for frame in answer["frames"]}
    assert frames == {index: frame.score for index, frame in expected.frames.items()}
    assert frames[answer["deciding_frame"]] == answer["score"]
    assert f'padlab_decisions_total{{decision="{decision}"}} 1.0' in client.get("/metrics").text


def test_every_still_of_a_burst_is_held_to_the_limits(start):
    client, small = start(max_megapixels=0.2), png(flat(9))
    assert client.post("/v1/check", files=burst([small, png(flat(9, 500, 400))])).status_code == 413
    assert client.post("/v1/check", files=burst([small] * MOST_STILLS)).status_code == 200
    assert client.post("/v1/check", files=burst([small] * (MOST_STILLS + 1))).status_code == 400


def test_a_box_stands_in_for_the_finder(start, detector):
    detector.locator.finder, picture = FixedFinder(), two_faces(30, -30)
    client, address = start(), "/v1/check?box=110, 30, 20, 20"
    assert client.post("/v1/check", content=png(picture)).json()["decision"] == "bona_fide"
    for request in (
        {"content": png(picture)},
        {"content": encode([picture] * 3)},
        {"files": burst([png(picture)] * 2)},
    ):
        answer = client.post(address, **request).json()
        assert (answer["decision"], answer["boxes"]) == ("attack", [SMALL._asdict()])
    assert client.post("/v1/check?box=900,0,9,9", content=png(picture)).json()["code"] == "bad_box"


def test_a_box_is_honoured_or_refused(start, detector):
    client, photo = start(), png(flat(9))
    assert "whole images" in client.post("/v1/check?box=1,1,9,9", content=photo).json()["detail"]
    detector.locator.finder = FixedFinder()
    for box in ("", "1,2,3", "a,b,c,d", "0.3,0.3,0.4,0.4", "1,1,-5,5", "1,1,nan,5", "inf,1,5,5"):
        answer = client.post("/v1/check", params={"box": box}, content=photo)
        assert answer.status_code == 422 and "in pixels" in answer.json()["detail"]
    answer = client.post("/v1/check", data={"box": "1,1,9,9"}, files={"file": photo})
    assert answer.status_code == 400 and "?box=" in answer.json()["detail"]


def test_each_face_has_its_own_score_and_no_face_has_a_code(start, detector):
    detector.locator.finder, client = FixedFinder(SMALL, LARGE), start()
    answer = client.post("/v1/check", content=png(two_faces(30, -30))).json()
    assert answer["boxes"] == [LARGE._asdict()]
    assert answer["regions"] == [
        {"box": LARGE._asdict(), "score": pytest.approx(score_of(30)), "counted": True},
        {"box": SMALL._asdict(), "score": pytest.approx(score_of(-30)), "counted": False},
    ]
    assert client.post("/v1/check", content=png(flat(0) * 0)).json()["code"] == "no_face"
    assert client.post("/v1/check", content=b"x").json()["code"] == "unreadable"


def test_the_hash_follows_the_detector_and_not_its_place(start, tmp_path):
    folders = [write_warmth(tmp_path / "a"), write_warmth(tmp_path / "b")]
    folders.append(write_warmth(tmp_path / "c", by_group={"x": 0.6}))
    clients = [start(Detector.load(folder)) for folder in folders]
    a, b, c = (each.post("/v1/check?group=x", content=b"x").json()["detector"] for each in clients)
    assert a == b != c
    assert clients[0].get("/v1/detector").json()["detector"] == a


def test_a_clips_preview_is_its_deciding_frame(start):
    client, frames = start(), [flat(warmth, 2000, 40) for warmth in (60, -60, 20)]
    for request in ({"content": encode(frames)}, {"files": burst(map(png, frames))}):
        preview = client.post("/v1/check?preview=1", **request).json()["preview"]
        shown = Image.open(io.BytesIO(base64.b64decode(preview["url"].partition(",")[2])))
        assert (preview["width"], preview["height"], shown.width) == (2000, 40, 1024)
        np.testing.assert_allclose(np.mean(shown, axis=(0, 1)), (148, 128, 108), atol=4)
    assert client.post("/v1/check?preview=1", content=b"x").json()["preview"] is None
