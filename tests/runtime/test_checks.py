"""Captures that cannot be judged get no decision, and a code that says why."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from clips import encode
from helpers import SHARED, needs_shared, picture, raises, read_rows, succeed
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from warmth import flat, png, write_warmth

from padlab import Detector
from padlab.runtime.checking.checks import CHECKS
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.modalities import FACE, FINGER

SPOILED = {
    "too_dark": lambda image: ImageEnhance.Brightness(image).enhance(0.07),
    "too_bright": lambda image: ImageEnhance.Brightness(image).enhance(4),
    "no_colour": ImageOps.grayscale,
    "false_colour": ImageOps.invert,
    "too_small": lambda image: image.reduce(9),
    "too_blurred": lambda image: image.filter(ImageFilter.GaussianBlur(9)),
}


def mottled():
    """The colour of skin, with coarse and fine detail."""
    rng = np.random.default_rng(0)
    shading = sum(cv2.resize(rng.normal(0, 14, (n, n)), (240, 240)) for n in (6, 20, 60))
    pixels = np.add((170, 120, 100), shading[..., None])
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def portraits(ethnicity):
    rows = read_rows(SHARED / "london" / "manifest.csv")
    paths = [SHARED / "london" / row["path"] for row in rows if row["ethnicity"] == ethnicity]
    return [Image.open(path) for path in paths[:3]]


@pytest.fixture(scope="module")
def fingers(tmp_path_factory):
    finder = FINGER.finder()
    return write_warmth(tmp_path_factory.mktemp("fingers"), finder=finder, checks=tuple(CHECKS))


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    finder = FACE.finder()
    return write_warmth(tmp_path_factory.mktemp("faces"), finder=finder, checks=tuple(CHECKS))


def test_every_code_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "reference.md").read_text("utf-8")
    assert all(
        f"`{code}`" in manual for code in (*CHECKS, FINGER.not_found.code, "bad_box", "unreadable")
    )


@pytest.mark.parametrize("roi", ["auto", "none"])
@pytest.mark.parametrize("code", [None, *SPOILED])
def test_a_spoiled_capture_is_declined_with_a_given_box_or_whole(fingers, roi, code):
    image = SPOILED[code](mottled()) if code else mottled()
    result = Detector.load(fingers, roi=roi).check(image, box=(0, 0, *image.size))
    assert result.code == code
    if code:
        assert (result.decision, result.score) == ("no_decision", None)
        assert result.reason.endswith(CHECKS[code].advice)


@needs_shared
@pytest.mark.parametrize("ethnicity", ["black", "white"])
def test_real_faces_pass_and_their_spoiled_copies_say_why_not(faces, ethnicity):
    detector = Detector.load(faces)
    for image in portraits(ethnicity):
        assert detector.check(image).code is None
        assert detector.check(ImageEnhance.Brightness(image).enhance(0.6)).code is None
        assert [detector.check(spoil(image)).code for spoil in SPOILED.values()] == list(SPOILED)
        for degrees in (90, 180):
            assert detector.check(image.rotate(degrees)).code == "upside_down"
        box = detector.check(image).boxes[0]
        assert detector.check(image, box=box).code is None
        assert detector.check(mottled(), box=(20, 20, 200, 200)).code == "no_face"


@needs_shared
def test_real_fingers_are_declined_as_their_author_labelled_them(fingers):
    detector = Detector.load(fingers)
    for name, code in (("good-1", None), ("dark-1", "too_dark"), ("blurry-1", "too_blurred")):
        assert detector.check(SHARED / "fingers" / f"{name}.jpg").code == code


def test_a_silhouette_against_a_light_is_too_dark(fingers):
    image = np.array(mottled())
    image[60:180, 60:180] //= 16
    result = Detector.load(fingers).check(image, channels="rgb", box=(60, 60, 120, 120))
    assert result.code == "too_dark"


@pytest.mark.parametrize(("gain", "code"), [(0.5, None), (1.4, "too_bright")])
def test_a_white_wall_is_overexposure_only_where_the_skin_clips_too(fingers, gain, code):
    image = np.full((480, 640, 3), 255, np.uint8)
    image[:240, :240] = cv2.convertScaleAbs(np.asarray(mottled()), alpha=gain)
    assert Detector.load(fingers).check(image, channels="rgb", box=(0, 0, 240, 240)).code == code


def test_a_dark_finger_on_a_dark_ground_is_judged(fingers):
    image = cv2.convertScaleAbs(np.asarray(mottled()), alpha=0.45)
    assert Detector.load(fingers, roi="none").check(image, channels="rgb").code is None


def test_a_drawn_peg_is_found_and_not_judged(fingers):
    image = np.full((480, 640, 3), (61, 90, 70), np.uint8)
    cv2.line(image, (320, 200), (320, 480), (224, 172, 140), 120)
    result = Detector.load(fingers).check(image, channels="rgb")
    assert (result.code, len(result.regions)) == ("blank", 1)
    assert Detector.load(fingers, roi="none").check(image, channels="rgb").code == "blank"


@pytest.mark.parametrize("side", [5, 200])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_with_a_box_is_declined_by_any_detector(tmp_path, level, side):
    folder = write_warmth(tmp_path, finder=FINGER.finder(), checks=("blank",))
    image = np.random.default_rng(0).normal(level, 2, (480, 640, 3)).clip(0, 255).astype(np.uint8)
    result = Detector.load(folder).check(image, channels="rgb", box=(200, 120, side, side))
    assert result.code == "blank"


def test_a_format_1_detector_declines_only_what_no_detector_can_judge():
    detector = Detector.load(Path(__file__).parents[1] / "fixtures" / "format-1" / "detector")
    assert detector.check(np.zeros((64, 64), np.uint8)).code == "blank"
    assert detector.check(ImageOps.grayscale(mottled())).code is None


def test_a_dark_clip_says_so(fingers):
    dark = np.asarray(SPOILED["too_dark"](mottled()))
    result = Detector.load(fingers, roi="none").check(encode([dark] * 4))
    assert result.code == "too_dark"
    assert result.reason.startswith("the picture is too dark in 4 of 4 sampled frames. Move")


def test_the_score_table_has_the_code(tiny_run, tmp_path):
    live = picture(np.random.default_rng(0), attack=False)
    for name, pixels in (("a", live), ("b", live // 8), ("c", flat(20))):
        (tmp_path / f"{name}.png").write_bytes(png(pixels))
    succeed("score", tiny_run, *sorted(tmp_path.iterdir()), "--out", tmp_path / "scores.csv")
    assert [row["code"] for row in read_rows(tmp_path / "scores.csv")] == ["", "too_dark", "blank"]


@needs_shared
@pytest.mark.parametrize("ethnicity", ["black", "white"])
def test_cool_light_and_a_tilted_head_get_no_wrong_advice(faces, ethnicity):
    detector = Detector.load(faces)
    for image in portraits(ethnicity):
        cool = (np.asarray(image) * [0.55, 0.95, 1.3]).clip(0, 255).astype(np.uint8)
        assert detector.check(cool, channels="rgb").code is None
        for degrees in (-35, 35):
            assert detector.check(image.rotate(degrees, fillcolor="white")).code is None


@needs_shared
def test_an_older_detector_keeps_the_limits_that_it_had(faces, tmp_path):
    older = shutil.copytree(faces, tmp_path / "older")
    spec = json.loads((older / "detector.json").read_text())
    del spec["limits"]
    (older / "detector.json").write_text(json.dumps(spec | {"format": 2}))
    cool = (np.asarray(portraits("white")[0]) * [0.55, 0.95, 1.3]).clip(0, 255).astype(np.uint8)
    assert Detector.load(older).check(cool, channels="rgb").code == "false_colour"


@needs_shared
@pytest.mark.parametrize("colour", [(0, 0, 0), (25, 8, 5), (170, 30, 20)])
def test_a_covered_lens_is_not_asked_to_look_at_the_camera(faces, colour):
    glow = np.linspace(0.5, 1, 640)[None, :, None] * np.ones((480, 1, 1)) * colour
    noisy = np.random.default_rng(0).normal(glow, 2).clip(0, 255).astype(np.uint8)
    assert Detector.load(faces).check(noisy, channels="rgb").code in ("blank", "too_dark")


@needs_shared
def test_a_room_with_nobody_in_it_has_no_face(faces):
    assert Detector.load(faces).check(mottled()).code == "no_face"


@pytest.mark.parametrize("as_clip", [list, encode])
def test_a_clip_of_one_picture_gets_no_decision(fingers, as_clip):
    still = np.asarray(mottled())
    order = {"channels": "rgb"} if as_clip is list else {}
    detector = Detector.load(fingers, roi="none")
    result = detector.check(as_clip([still] * 6), **order)
    assert (result.decision, result.code) == ("no_decision", "still_picture")
    assert {frame.decision for frame in result.frames.values()} == {"no_decision"}
    moving = [np.roll(still, 2 * step, axis=1) for step in range(6)]
    assert detector.check(as_clip(moving), **order).decision == "bona_fide"
    assert detector.check(as_clip([still]), **order).decision == "bona_fide"


def test_a_deployer_can_turn_one_check_off(fingers, tmp_path):
    grey, dark = ImageOps.grayscale(mottled()), SPOILED["too_dark"](mottled())
    detector = Detector.load(fingers, roi="none", skip_checks=["no_colour"])
    assert (detector.check(grey).code, detector.check(dark).code) == (None, "too_dark")
    grey.save(tmp_path / "grey.png")
    command = ("score", fingers, tmp_path / "grey.png", "--roi", "none")
    assert succeed(*command).out.startswith("no_decision")
    assert succeed(*command, "--skip-check", "no_colour").out.startswith("attack")
    with raises("unknown_name", "'colour'") as caught:
        Detector.load(fingers, skip_checks="colour")
    assert "too_dark" in str(caught.value)


@pytest.mark.parametrize(
    ("gain", "warmth", "outcome"),
    [
        (0.7, 20, "bona_fide"),
        (0.7, -5, "too_dark"),
        (0.7, -50, "attack"),
        (1.1, -5, "attack"),
    ],
)
def test_a_borderline_capture_with_a_doubtful_score_gets_advice(tmp_path, gain, warmth, outcome):
    limits = CheckLimits(clear_attack=0.1)
    detector = Detector.load(write_warmth(tmp_path, checks=("too_dark",), limits=limits))
    shading = np.asarray(mottled())[..., :1] * gain - 30
    image = (shading + np.array([warmth, 0, -warmth])).clip(0, 255).astype(np.uint8)
    result = detector.check(image, channels="rgb")
    assert (result.code or result.decision) == outcome
    plain = detector.for_choosing_threshold().check(image, channels="rgb")
    assert plain.decision == ("bona_fide" if warmth > 0 else "attack")
