"""What cameras, browsers and filters do to a picture gets true advice, and never "attack"."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import SHARED, needs_shared
from warmth import write_warmth

from padlab import Detector
from padlab.runtime.checking import measures
from padlab.runtime.checking.checks import CHECKS
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.checking.shot import Shot
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.modalities import FACE

LIVE, REPLAY = "faces/cam-c/live/000.jpg", "faces/cam-a/spoof/020.jpg"
DARK_SKIN_IN_SHADE, FILTERED = "field/webcam-4/046.jpg", "field/selfies-2/233.jpg"
FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-3" / "detector"
FORMAT_4_CHECKS = ("too_noisy", "too_smooth", "squashed")


def shared(name):
    return decode_image(SHARED / name)


def outcome(detector, image, **options):
    result = detector.check(np.ascontiguousarray(image), channels="rgb", **options)
    return result.code or result.decision


def noisy(image, levels):
    return np.random.default_rng(0).normal(0.7 * image, levels).clip(0, 255).astype(np.uint8)


def widened(image, factor):
    return cv2.resize(image, None, fx=min(factor, 1), fy=min(1 / factor, 1))


def crowd(rows, columns):
    head = cv2.resize(
        shared("london/001.jpg")[90:590, 90:590], (100, 100), interpolation=cv2.INTER_AREA
    )
    return np.tile(head, (rows, columns, 1))


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faces")
    return write_warmth(folder, finder=FACE.finder(), checks=tuple(CHECKS))


@pytest.mark.parametrize("levels", [2, 8, 20])
def test_the_measure_of_noise_is_its_standard_deviation_whatever_the_shading(levels):
    shading = np.linspace(80, 160, 200)[:, None] + 30 * (np.arange(200) > 100)
    grey = np.rint(np.random.default_rng(0).normal(shading, levels)).astype(np.uint8)
    assert measures.noise(np.dstack([grey] * 3)) == pytest.approx(levels, rel=0.05)


@needs_shared
def test_a_crowd_is_declined_before_any_face_is_checked_or_scored(faces, monkeypatch):
    detector = Detector.load(faces)
    monkeypatch.delattr(Shot, "picture")
    monkeypatch.setattr(detector.classifier, "run", None)
    result = detector.check(crowd(14, 18), channels="rgb")
    assert (result.code, result.scored) == ("too_crowded", False)


@needs_shared
def test_a_few_faces_and_a_portrait_before_a_crowd_are_judged(faces):
    detector = Detector.load(faces, skip_checks="too_small")
    assert len(detector.check(crowd(2, 5), channels="rgb").boxes) == 10
    scene = crowd(5, 8)
    scene[100:, :400] = cv2.resize(shared("london/002.jpg"), (400, 400))
    result = detector.check(scene, channels="rgb")
    assert len(result.boxes) == 1
    assert len(result.regions) > 10


@needs_shared
def test_every_live_photo_on_its_side_is_asked_to_be_upright(faces):
    detector = Detector.load(faces)
    files = sorted((SHARED / "faces").glob("cam-*/live/0[05]0.jpg"))
    turned = [np.rot90(decode_image(file), quarters) for file in files for quarters in (1, 3)]
    assert [outcome(detector, image) for image in turned] == ["upside_down"] * 20


class FooledByTheChin:
    """A face finder that prefers a close crop upside down, and a wide one as `wide` says."""

    def __init__(self, wide):
        self.wide = wide

    def confidence(self, image):
        half = len(image) // 2
        is_inverted = image[:half].mean() > 1.5 * image[half:].mean()
        return (0.9 if len(image) == 64 else self.wide) if is_inverted else 0.85


@pytest.mark.parametrize(("wide", "is_turned"), [(0.6, False), (0.9, True)])
def test_a_face_is_upside_down_only_if_its_surroundings_agree(wide, is_turned):
    image = np.full((300, 300, 3), 200, np.uint8)
    image[:150] = 50
    shot = Shot(image, Box(100, 100, 100, 100), CheckLimits(), FooledByTheChin(wide))
    assert CHECKS["upside_down"].fails(shot) == is_turned


@needs_shared
def test_noise_asks_for_light_and_blocks_only_when_it_is_heavy(padlab_face):
    assert outcome(padlab_face, noisy(shared(LIVE), 6)) == "bona_fide"
    for name, levels, scored in ((DARK_SKIN_IN_SHADE, 8, True), (LIVE, 20, False)):
        result = padlab_face.check(noisy(shared(name), levels), channels="rgb")
        assert (result.code, result.scored) == ("too_noisy", scored)
        assert "light" in result.reason


@needs_shared
def test_smoothed_skin_is_told_from_blur(faces):
    detector, image = Detector.load(faces), shared(FILTERED)

    def borderline(picture):
        [shot] = detector.locator.locate(picture, None).shots
        return [code for code in ("too_blurred", "too_smooth") if CHECKS[code].nearly_fails(shot)]

    assert borderline(image) == ["too_smooth"]
    assert borderline(cv2.GaussianBlur(image, (0, 0), 5)) == ["too_blurred"]


@needs_shared
def test_black_bars_change_no_score_and_boxes_stay_in_the_whole_picture(padlab_face):
    for name in (LIVE, REPLAY):
        plain = padlab_face.check(shared(name), channels="rgb")
        barred = np.pad(shared(name), ((80, 80), (107, 107), (0, 0)))
        x, y, width, height = plain.boxes[0]
        moved = x + 107, y + 80, width, height
        assert padlab_face.check(barred, channels="rgb", box=moved).score == plain.score
        found = padlab_face.check(barred, channels="rgb")
        assert found.decision == plain.decision
        assert found.boxes[0] == pytest.approx(moved, abs=15)
    assert outcome(padlab_face, barred, box=(2, 200, 100, 100)) in ("too_small", "blank")


@needs_shared
@pytest.mark.parametrize("factor", [0.42, 0.56, 1.78, 2.37])
def test_a_squashed_live_face_is_no_attack_and_a_squashed_replay_stays_out(padlab_face, factor):
    assert outcome(padlab_face, widened(shared(LIVE), factor)) in ("bona_fide", "squashed")
    assert outcome(padlab_face, widened(shared(REPLAY), factor)) != "bona_fide"


@needs_shared
def test_a_box_of_the_callers_own_shape_is_not_squashed(faces):
    locator, wide = Detector.load(faces).locator, widened(shared(LIVE), 2.37)
    [found] = locator.locate(wide, None).shots
    [given] = locator.locate(wide, found.box).shots
    assert [CHECKS["squashed"].nearly_fails(shot) for shot in (found, given)] == [True, False]


@needs_shared
def test_a_format_3_detector_gets_none_of_the_newer_rules(faces, tmp_path):
    older = shutil.copytree(faces, tmp_path / "older")
    spec = json.loads((older / "detector.json").read_text())
    stored = json.loads((FIXTURE / "detector.json").read_text())["limits"]
    checks = [code for code in spec["checks"] if code not in FORMAT_4_CHECKS]
    spec |= {"format": 3, "limits": stored, "checks": checks}
    (older / "detector.json").write_text(json.dumps(spec))
    detector = Detector.load(older, skip_checks="too_small")
    assert len(detector.check(crowd(3, 4), channels="rgb").boxes) == 12
    files = sorted((SHARED / "faces").glob("cam-*/live/000.jpg"))
    assert "no_face" in [outcome(detector, np.rot90(decode_image(file))) for file in files]
    [shot] = detector.locator.locate(shared(FILTERED), None).shots
    assert CHECKS["too_blurred"].nearly_fails(shot)
    assert (detector.spec.limits.black_bar, detector.spec.limits.turned_context) == (None, None)
