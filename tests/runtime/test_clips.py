"""A frame counts for as long as it is shown, in any kind of clip."""

import numpy as np
import pytest
from clips import animate, encode
from faces_in_view import FixedFinder
from warmth import flat, png, score_of, write_warmth

import padlab
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.imaging.video import VideoLimits, is_video

LIVE, REPLAY = [flat(20 + number) for number in range(20)], flat(-30)


@pytest.fixture
def detector(tmp_path):
    return padlab.Detector.load(write_warmth(tmp_path / "detector"))


def held(kind, hold):
    """Twenty live frames of 25 ms, a replay held for `hold` such frames, and twenty more."""
    frames = [*LIVE, REPLAY, *LIVE]
    if kind == "mp4":
        return encode(frames, rate=40, stamps=[*range(21), *range(20 + hold, 40 + hold)])
    return animate(frames, kind, [25] * 20 + [25 * hold] + [25] * 20)


@pytest.mark.parametrize("kind", ["mp4", "WEBP", "PNG", "AVIF"])
@pytest.mark.parametrize(("hold", "decision"), [(60, "attack"), (45, "attack"), (35, "bona_fide")])
def test_a_held_frame_counts_for_as_long_as_it_is_shown(detector, kind, hold, decision):
    assert detector.check(held(kind, hold)).decision == decision
    assert detector.check(held(kind, hold), every_frame=True).decision == decision


def test_a_clip_of_three_frames_is_weighed_by_time_too(detector):
    clip = animate([LIVE[0], REPLAY, LIVE[1]], "PNG", [200, 600, 200])
    assert detector.check(clip).decision == "attack"


def test_one_live_frame_that_fills_a_clip_is_a_still_picture(tmp_path):
    detector = padlab.Detector.load(write_warmth(tmp_path, checks=("still_picture",)))
    clip = animate([REPLAY, LIVE[0], REPLAY], "WEBP", [20, 5000, 20])
    assert detector.check(clip).code == "still_picture"


@pytest.mark.parametrize("kind", ["WEBP", "PNG"])
def test_a_face_in_the_frame_that_most_programs_show_must_be_live_too(detector, kind):
    detector.locator.finder = FixedFinder()
    result = detector.check(animate([REPLAY, *LIVE], kind))
    assert (result.decision, result.deciding_frame) == ("attack", 0)
    assert detector.check(animate([np.zeros_like(REPLAY), *LIVE], kind)).decision == "bona_fide"


def test_a_picture_of_one_frame_is_no_clip():
    assert not any(map(is_video, [png(REPLAY), animate([REPLAY], "WEBP"), b"\x89PNG, cut short"]))


@pytest.mark.parametrize(
    "limits", [VideoLimits(seconds=1), VideoLimits(pixels=100), VideoLimits(pixels=64 * 48)]
)
def test_an_animation_is_bounded_as_a_video_is(detector, limits):
    clip = animate(LIVE * 4, "WEBP")
    assert detector.check_video(clip, limits=limits).code == "over_limit"


def test_a_damaged_animation_gets_no_decision(detector):
    clip = animate(LIVE, "PNG")
    assert detector.check(clip[: len(clip) // 2]).code == "unreadable"


@pytest.mark.parametrize("seed", range(3))
def test_a_videos_score_in_a_table_does_not_depend_on_the_threshold(tmp_path, seed):
    """The dim frames are borderline, so a high threshold gives them advice and no score."""
    warmths = np.random.default_rng(seed).permutation(np.arange(-21, 24, 3)).tolist()
    frames = [flat(own) + np.uint8(60 * (own not in (3, 6))) for own in warmths]
    (tmp_path / "clip.mp4").write_bytes(encode(frames))
    limits = CheckLimits(clear_attack=0.01)
    folder = write_warmth(tmp_path / "detector", checks=("too_dark",), limits=limits)
    for threshold in (0.05, 0.4, 0.95):
        detector = padlab.Detector.load(folder)
        at = detector.spec.threshold.model_copy(update={"value": threshold})
        detector.spec = detector.spec.model_copy(update={"threshold": at})
        [score] = detector.score(tmp_path / "clip.mp4")["score"]
        assert score == pytest.approx(score_of(0), abs=0.03)


def test_scored_says_whether_the_classifier_has_judged(tmp_path):
    limits = CheckLimits(clear_attack=0.1)
    detector = padlab.Detector.load(
        write_warmth(tmp_path / "d", checks=("too_dark",), limits=limits)
    )
    pictures = {"clear": flat(-40), "dark": flat(0) // 8, "doubtful": flat(-10), "live": flat(10)}
    (tmp_path / "in").mkdir()
    for name, pixels in pictures.items():
        (tmp_path / "in" / f"{name}.png").write_bytes(png(pixels))
    expected = [
        ("attack", True),
        ("no_decision", False),
        ("no_decision", True),
        ("bona_fide", True),
    ]
    results = [detector.check(png(pixels)) for pixels in pictures.values()]
    assert [(result.decision, result.scored) for result in results] == expected
    assert detector.score(tmp_path / "in")["decision", "scored"].rows() == expected
    dark = pictures["dark"]
    assert detector.check([dark, dark, flat(10)], channels="rgb").scored
    assert not detector.check([dark, dark], channels="rgb").scored
