import os

import cv2
import numpy as np
import pytest
from clips import decision_of_clip, encode
from helpers import SHARED, needs_shared, raises
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from warmth import flat, png, score_of, write_warmth

from padlab import Detector, Result
from padlab.runtime.modalities import FACE
from padlab.support.errors import CaptureError


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return Detector.load(write_warmth(tmp_path_factory.mktemp("detector")))


def test_every_form_of_one_image_gets_one_score(detector, tmp_path):
    path = tmp_path / "photo.png"
    path.write_bytes(png(flat(12)))
    opencv = cv2.imread(str(path))
    results = [
        detector.check(path),
        detector.check(str(path)),
        detector.check(bytearray(path.read_bytes())),
        detector.check(Image.fromarray(flat(12))),
        detector.check(flat(12), channels="rgb"),
        detector.check(opencv, channels="bgr"),
        detector.check(cv2.cvtColor(opencv, cv2.COLOR_BGR2BGRA), channels="bgr"),
        detector.check(opencv.astype(np.uint16) * 257, channels="bgr"),
    ]
    assert len(set(results)) == 1
    assert results[0].score == pytest.approx(score_of(12))


@pytest.mark.parametrize(
    ("capture", "options", "code", "advice"),
    [
        (flat(0), {}, "missing_option", "channels='bgr'"),
        ([flat(0)], {}, "missing_option", "channels='bgr'"),
        (flat(0), {"channels": "BRG"}, "bad_option", "'BRG'"),
        (Image.fromarray(flat(0)), {"channels": "bgr"}, "conflicting_options", "channels='bgr'"),
        (flat(0) / 255, {"channels": "rgb"}, "bad_capture", "float64"),
        (flat(0).transpose(2, 0, 1), {"channels": "rgb"}, "bad_capture", "3 × 48 × 64"),
        (None, {}, "bad_capture", "cv2.imread"),
        ([], {}, "bad_capture", "empty"),
        ([png(flat(0))], {"frames": 0}, "bad_option", "frames"),
    ],
)
def test_a_callers_mistake_raises(detector, capture, options, code, advice):
    with raises(code, advice):
        detector.check(capture, **options)


def test_a_grey_array_has_no_order_to_state(detector):
    assert detector.check(np.full((40, 40), 90, np.uint8)).score == pytest.approx(0.5)


def test_a_video_is_known_by_its_content_and_judged_by_its_median_frame(detector, tmp_path):
    video = encode([flat(warmth) for warmth in (30, -30, 10, 20, -20) for _ in range(6)])
    (tmp_path / "clip.jpg").write_bytes(video)
    result = detector.check(video, frames=5, every_frame=True)
    assert result == detector.check(tmp_path / "clip.jpg", frames=5, every_frame=True)
    assert result.score == pytest.approx(score_of(10), abs=0.03)
    decisions = {index: frame.decision[0] for index, frame in result.frames.items()}
    assert decisions == {3: "b", 9: "a", 15: "b", 21: "b", 27: "a"}


def test_a_list_or_a_stack_of_frames_is_sampled(detector):
    frames = [flat(warmth) for warmth in range(-20, 40)]
    result = detector.check(frames, channels="rgb", frames=3)
    assert list(result.frames) == [10, 30, 50]
    assert result.score == pytest.approx(score_of(10))
    assert result == detector.check(np.stack(frames)[..., ::-1], channels="bgr", frames=3)


def test_an_unreadable_video_gets_no_decision(detector):
    result = detector.check(encode([flat(30)] * 9)[:200])
    assert (result.decision, result.score) == ("no_decision", None)
    assert result.reason.startswith("unreadable video")


def test_a_pipe_or_a_broken_link_gets_no_decision(detector, tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    (tmp_path / "link.mp4").symlink_to("gone.mp4")
    for name in ("pipe.mp4", "link.mp4"):
        assert detector.check(tmp_path / name).decision == "no_decision"
        assert detector.check_video(tmp_path / name).decision == "no_decision"


@given(st.lists(st.none() | st.floats(0, 1), min_size=1, max_size=20), st.floats(0, 1))
def test_a_clip_follows_the_majority_and_a_tie_rejects(scores, threshold):
    frames = [
        Result.declined(CaptureError("no face", "no_face", "Try again."), threshold)
        if s is None
        else Result.decided(s, threshold)
        for s in scores
    ]
    decisions = [frame.decision for frame in frames]
    if decisions.count("bona_fide") > len(frames) / 2:
        expected = "bona_fide"
    else:
        expected = "attack" if decisions.count("no_decision") < len(frames) / 2 else "no_decision"
    assert decision_of_clip(frames) == expected


def test_frames_without_a_face_do_not_help_a_clip_to_pass():
    live, attack = Result.decided(0.9, 0.5), Result.decided(0.1, 0.5)
    faceless = Result.declined(CaptureError("no face found", "no_face", "Try again."), 0.5)
    frames = [live] * 5 + [attack] * 3 + [faceless] * 7
    assert decision_of_clip(frames) == "attack"


@pytest.mark.parametrize("replayed", [45, 1])
def test_a_second_of_live_video_does_not_carry_nine_of_replay(detector, replayed):
    frames = [flat(30)] * 60 + [flat(-30)] * (replayed + 1)
    stamps = [*range(60), *range(60, 600, 540 // replayed), 599]
    assert detector.check(encode(frames, rate=60, stamps=stamps)).decision == "attack"


def test_a_group_sets_the_threshold_of_a_clip_and_is_never_assumed(tmp_path):
    detector = Detector.load(write_warmth(tmp_path, by_group={"Dark": 0.6, "Light": 0.9}))
    video = encode([flat(12)] * 3)
    assert detector.check(video, group="dark").decision == "bona_fide"
    assert detector.check(video, group="light").decision == "attack"
    with raises("unknown_group", "Dark, Light"):
        detector.check(video)


@needs_shared
def test_a_phones_sideways_video_needs_a_face_in_most_of_its_frames(tmp_path):
    detector = Detector.load(write_warmth(tmp_path, finder=FACE.finder()))
    portrait = Image.open(min((SHARED / "london").rglob("*.jpg"))).resize((240, 240))
    face = np.asarray(portrait.crop((30, 0, 210, 240)))
    stored = np.ascontiguousarray(np.rot90(face))

    def clip(faces):
        frames = [stored] * faces + [np.zeros_like(stored)] * (6 - faces)
        return detector.check(encode(frames, display=(-90, False)))

    assert clip(4).boxes[0] == pytest.approx(detector.check(png(face)).boxes[0], abs=6)
    assert (clip(3).decision, clip(3).code) == ("no_decision", "no_face")
    assert clip(2).reason.startswith("no face found in 4 of 6 sampled frames. Look at")
