"""Neither live captures alone nor a few wrong labels can lower a threshold far."""

import itertools

import numpy as np
import pytest
from clips import encode
from helpers import raises, read_rows, refusal, warned, write_rows
from warmth import png, score_of, write_warmth

import padlab
from padlab.runtime.folder import read_detector, write_detector
from padlab.runtime.spec import StoredDetector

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


def test_a_clear_attack_that_is_labelled_live_is_named_and_sets_no_threshold(calibrate):
    result, clean = calibrate([-53, *LIVE]), calibrate(LIVE)
    assert result.left_out == ("0.png",)
    assert "(1 file): 0.png." in warned(result.warnings, "labels_left_out")
    assert result.threshold.value == pytest.approx(clean.threshold.value, abs=0.01)
    assert len(result.detector.fitted) == 20
    for rates in (result.after, result.cross_validated):
        assert rates.bpcer.total == 21 and rates.bpcer.errors >= 1


def test_too_few_captures_after_leaving_one_out_is_refused_with_its_name(calibrate, tmp_path):
    with raises("too_few_captures", ": 0.png.") as caught:
        calibrate([-53, *LIVE[:19]])
    caught.match("labels_checked=True.*there are 19")
    assert not list(tmp_path.glob("new*"))


def test_clear_attacks_may_not_make_up_most_of_the_live_captures(calibrate):
    live, attacks = [*range(-75, -54), *range(20)], range(-87, -77)
    with raises("doubtful_labels"):
        calibrate(live, attacks)
    result = calibrate(live, attacks, labels_checked=True)
    assert (result.left_out, result.after.misclassified.errors) == ((), 0)


@pytest.mark.parametrize("count", [1, 3, 15])
@pytest.mark.parametrize(
    ("attacks", "point"),
    [((), "bpcer=0.05"), (range(-80, -60), "bpcer=0.05"), (range(-80, -60), None)],
)
def test_narrowly_rejected_captures_do_not_pull_the_threshold_down(
    calibrate, count, attacks, point
):
    result = calibrate([*range(-45, -45 + count), *range(5, 25)], attacks, operating_point=point)
    assert result.threshold.value == 0.5
    assert (result.threshold.operating_point, result.after.bpcer.errors) == ("fixed", count)
    warning = warned(result.warnings, "threshold_held")
    assert all(f" {number}.png" in warning for number in range(count))
    assert f" {count}.png" not in warning


def test_a_deep_fall_needs_both_checked_labels_and_attacks(calibrate):
    live, options = [-45, *range(5, 25)], {"operating_point": "bpcer=0.05", "labels_checked": True}
    assert calibrate(live, **options).threshold.value == 0.5
    assert calibrate(live, range(-80, -70), **options).threshold.value < 0.02


def test_the_rates_describe_the_detector_that_was_written(calibrate, tmp_path):
    # Without the fold that holds the lowest captures, the threshold would rise far.
    result = calibrate([-2, *range(1, 10), *range(30, 50)])
    assert result.threshold.value < 0.5
    rejected = [
        result.detector.check(tmp_path / f"{n}.png").decision == "attack" for n in range(30)
    ]
    assert result.after.bpcer.errors == sum(rejected) == 0
    assert result.cross_validated.bpcer.errors <= result.before.bpcer.errors == 1


@pytest.mark.parametrize("lowest", [-48, -20])
def test_the_camera_is_blamed_when_nearly_all_live_captures_score_low(calibrate, tmp_path, lowest):
    with raises("unsafe_threshold") as refused:
        calibrate([*np.linspace(lowest, -1, 44).round(), 10])
    message = str(refused.value)
    assert "44 of the 45 live captures" in message and "this camera" in message
    assert "at least 10 attacks" in message
    assert ".png" not in message and "remove" not in message
    assert not list(tmp_path.glob("new*"))


def test_the_frames_of_one_bad_video_do_not_put_the_blame_on_the_camera(calibrate):
    result = calibrate([list(range(-45, -30)), *range(5, 10)])
    assert result.threshold.value == 0.5
    assert any("(1 file): 0.mp4." in warning for warning in result.warnings)


def test_one_clear_frame_leaves_its_whole_video_out(calibrate):
    result = calibrate([[-70, *range(-12, -2)], *range(20)])
    assert result.left_out == ("0.mp4",) and result.threshold.value >= 0.5


def test_a_fall_that_gains_nothing_is_called_so(calibrate):
    result = calibrate(range(5, 25), range(-80, -60))
    assert result.threshold.value < 0.5
    assert any("gains nothing" in warning for warning in result.warnings)


def test_an_eer_threshold_does_not_fall_halfway_to_easy_attacks(calibrate):
    threshold = calibrate(range(-7, 13), range(-80, -60)).threshold
    assert threshold.value == pytest.approx(score_of(-7), rel=0.02)
    assert threshold.operating_point == "eer"


@pytest.mark.parametrize("attacks", [(), (-60,)])
def test_a_threshold_falls_only_for_the_captures_above_the_limit(calibrate, attacks):
    result = calibrate([-43, -42, *LIVE], attacks, operating_point="bpcer=0.05")
    assert result.threshold.value == pytest.approx(score_of(LIVE[0]), rel=0.02)
    assert any("0.png, 1.png." in own and "10 attacks" in own for own in result.warnings)


def test_with_attacks_from_the_camera_the_same_fall_is_measured_and_allowed(calibrate):
    result = calibrate(range(-48, -28), range(-80, -70), operating_point="bpcer=0.05")
    assert result.threshold.value < 0.01 and result.after.apcer_pooled.errors == 0
    assert result.threshold.baseline is None
    expected = [score_of(warmth) for warmth in range(-80, -70)]
    assert list(*result.threshold.attack_scores.values()) == pytest.approx(expected, rel=0.02)


def test_stored_attack_scores_forbid_a_small_fall_or_allow_a_larger_one(calibrate, tmp_path):
    close = with_attack_scores(tmp_path / "close", np.arange(-23.5, -4))
    result = calibrate(range(-8, 12), detector=close)
    assert score_of(-5.5) < result.threshold.value < score_of(-4.5)
    assert result.known_attacks.endswith(
        "goes from 0% to 5% (replay). Those attacks may come from other cameras, so rely on the "
        "change more than on the shares."
    )
    far = with_attack_scores(tmp_path / "far", range(-80, -60))
    assert calibrate(range(-25, -5), detector=far).threshold.value < 0.08
    assert calibrate([-25, *range(5, 25)], detector=far).threshold.value == 0.5
    with raises("unsafe_threshold", "Below 0.0476"):
        calibrate(range(-35, -15), detector=far)


def test_small_falls_do_not_add_up(calibrate, tmp_path):
    once = calibrate(LIVE, detector=with_attack_scores(tmp_path / "few", [-60]))
    assert list(once.threshold.attack_scores) == ["replay"]
    with raises("unsafe_threshold", "from 0.5 to 0.1"):
        calibrate(range(-20, 0), detector=once.path)


def test_a_threshold_may_always_rise(calibrate):
    assert calibrate(range(30, 50)).threshold.value > 0.9


def test_a_run_stores_its_dev_attacks_scores(tiny_run):
    rows = [row for row in read_rows(tiny_run / "scores-dev.csv") if row["label"] == "attack"]
    stored = read_detector(tiny_run).spec.threshold.attack_scores
    for kind in ("print", "replay"):
        scores = sorted(float(row["score"]) for row in rows if row["attack_type"] == kind)
        assert list(stored[kind]) == pytest.approx(scores)


def test_the_command_says_what_to_do(tmp_path):
    (tmp_path / "kiosk/live").mkdir(parents=True)
    for warmth in range(-45, -25):
        (tmp_path / f"kiosk/live/{warmth}.png").write_bytes(png(textured(warmth)))
    arguments = (write_warmth(tmp_path / "d"), tmp_path / "kiosk", "--out", tmp_path / "new")
    assert "at least 10 attacks" in refusal("calibrate", *arguments, code="unsafe_threshold")
