"""Live captures alone cannot lower a threshold far enough to let many attacks pass."""

import itertools

import numpy as np
import pytest
from clips import encode
from helpers import read_rows, refusal, write_rows
from warmth import png, score_of, write_warmth

import padlab
from padlab.adapting.calibration.lowering import evidence_against
from padlab.runtime.folder import read_detector, write_detector
from padlab.runtime.spec import StoredDetector, Threshold

LIVE = range(-10, 10)
"""The lowest of these warmths scores 0.27."""


def textured(warmth, seed=0):
    grain = np.random.default_rng(seed).integers(-40, 41, (64, 64, 1))
    return (grain + np.array([128 + warmth, 128, 128 - warmth])).astype(np.uint8)


@pytest.fixture
def calibrate(tmp_path):
    """Return a function that calibrates on photos of given warmths. A nested list is a video."""
    original, numbers = write_warmth(tmp_path / "original"), itertools.count()

    def write(warmth, label):
        number, is_video = next(numbers), isinstance(warmth, list)
        path = tmp_path / f"{number}{'.mp4' if is_video else '.png'}"
        frames = [textured(each, number) for each in np.atleast_1d(warmth)]
        path.write_bytes(encode(frames) if is_video else png(frames[0]))
        return {"path": path.name, "label": label}

    def calibrated(live, attacks=(), detector=original, **options):
        rows = [write(w, "bona_fide") for w in live] + [write(w, "attack") for w in attacks]
        data = write_rows(tmp_path / "manifest.csv", rows)
        return padlab.calibrate(detector, data, out=tmp_path / f"new{next(numbers)}", **options)

    return calibrated


def with_attack_scores(folder, warmths):
    stored = read_detector(write_warmth(folder))
    scores = {"replay": tuple(score_of(warmth) for warmth in warmths)}
    threshold = stored.spec.threshold.model_copy(update={"attack_scores": scores})
    spec = stored.spec.model_copy(update={"threshold": threshold})
    write_detector(StoredDetector(spec, stored.classifier, None), folder)
    return folder


def test_one_bad_photo_among_twenty_is_refused_and_named_alone(calibrate, tmp_path):
    # Ten good photos also score under the old threshold, but an allowed fall would accept them.
    with pytest.raises(padlab.PadlabError, match=r"score lowest \(0\.png\), and remove"):
        calibrate([-53, *LIVE[:19]])
    assert not list(tmp_path.glob("new*"))


@pytest.mark.parametrize("lowest", [-70, -20])
def test_the_camera_is_blamed_when_nearly_all_live_captures_score_low(calibrate, tmp_path, lowest):
    with pytest.raises(padlab.PadlabError) as refused:
        calibrate([*np.linspace(lowest, -1, 44).round(), 10])
    message = str(refused.value)
    assert "44 of the 45 live captures score below 0.5, so the cause is this camera" in message
    assert "add at least 10 attacks from this camera" in message
    assert ".png" not in message and "remove" not in message
    assert not list(tmp_path.glob("new*"))


def test_the_frames_of_one_bad_video_do_not_put_the_blame_on_the_camera(calibrate):
    with pytest.raises(padlab.PadlabError, match=r"score lowest \(0\.mp4\)"):
        calibrate([list(range(-60, -45)), *range(5, 10)])


def test_a_fall_that_gains_nothing_is_called_so(calibrate):
    result = calibrate(range(5, 25), range(-80, -60))
    assert result.threshold.value < 0.5
    assert any("gains nothing" in warning for warning in result.warnings)


@pytest.mark.parametrize("attacks", [(), (-60,)])
def test_a_deep_fall_is_refused_where_no_attack_scores_are_stored(calibrate, tmp_path, attacks):
    with pytest.raises(padlab.PadlabError, match=r"0\.5 to 0\.00.*Below 0\.2.*0\.png.*10 attacks"):
        calibrate([-53, -52, *LIVE], attacks, operating_point="bpcer=0.05")
    assert not list(tmp_path.glob("new*"))


def test_with_attacks_from_the_camera_the_same_fall_is_measured_and_allowed(calibrate):
    result = calibrate(range(-53, -33), range(-80, -70), operating_point="bpcer=0.05")
    assert result.threshold.value < 0.01 and result.after.apcer_pooled.errors == 0
    assert result.threshold.baseline is None
    expected = [score_of(warmth) for warmth in range(-80, -70)]
    assert list(*result.threshold.attack_scores.values()) == pytest.approx(expected, rel=0.02)


def test_stored_attack_scores_forbid_a_small_fall_or_allow_a_larger_one(calibrate, tmp_path):
    close = with_attack_scores(tmp_path / "close", np.arange(-23.5, -4))
    with pytest.raises(padlab.PadlabError, match=r"'replay' captures.*20% would pass, up from 0%"):
        calibrate(range(-8, 12), detector=close)
    far = with_attack_scores(tmp_path / "far", range(-80, -60))
    assert calibrate(range(-25, -5), detector=far).threshold.value < 0.08
    with pytest.raises(padlab.PadlabError, match=r"Below 0\.0476"):
        calibrate(range(-35, -15), detector=far)


def test_small_falls_do_not_add_up(calibrate, tmp_path):
    once = calibrate(LIVE, detector=with_attack_scores(tmp_path / "few", [-60]))
    assert list(once.threshold.attack_scores) == ["replay"]
    with pytest.raises(padlab.PadlabError, match=r"from 0\.5 to 0\.1"):
        calibrate(range(-20, 0), detector=once.path)


def test_a_threshold_may_always_rise():
    old = Threshold(value=0.0, operating_point="eer", chosen_on="", attack_scores={"a": (0.5,)})
    assert evidence_against(old, 0.9) is None


def test_a_run_stores_its_dev_attacks_scores(tiny_run):
    rows = [row for row in read_rows(tiny_run / "scores-dev.csv") if row["label"] == "attack"]
    stored = read_detector(tiny_run).spec.threshold.attack_scores
    for kind in ("print", "replay"):
        scores = sorted(float(row["score"]) for row in rows if row["attack_type"] == kind)
        assert list(stored[kind]) == pytest.approx(scores)


def test_the_command_says_what_to_do(tmp_path):
    (tmp_path / "kiosk/live").mkdir(parents=True)
    for warmth in range(-60, -40):
        (tmp_path / f"kiosk/live/{warmth}.png").write_bytes(png(textured(warmth)))
    arguments = (write_warmth(tmp_path / "d"), tmp_path / "kiosk", "--out", tmp_path / "new")
    assert "add at least 10 attacks from this camera" in refusal("calibrate", *arguments)
