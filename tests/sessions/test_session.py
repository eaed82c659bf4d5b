"""The state machine, on drawn faces whose turn and score the test sets."""

import gc
import weakref
from collections import Counter
from itertools import groupby

import numpy as np
import pytest
from helpers import raises
from hypothesis import given, settings
from hypothesis import strategies as st
from puppet import ATTACK, DOUBTFUL, HOME, LIVE, Puppet, frame, puppet_detector
from steering import play
from warmth import score_of, write_warmth

import padlab
from padlab import LivenessSession
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.imaging.boxes import Box
from padlab.sessions.state import SessionRules, SessionState, draw_tasks

BESIDE = Box(206, 70, 100, 100)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    limits = CheckLimits(clear_attack=0.1, dark_picture=20, dark_region=20)
    return puppet_detector(tmp_path_factory.mktemp("puppet"), checks=("too_dark",), limits=limits)


def run(detector, camera, rate=5, **options):
    session = LivenessSession(detector, **{"seed": 0} | options)
    return session, play(session, camera, rate)


def prompts(steps):
    return [prompt for prompt, _ in groupby(step.prompt for _, step in steps)]


def with_warmth_at(detector, warmths, turns=3):
    """An obedient session in which the nth scored frame has the nth warmth."""
    session = LivenessSession(detector, turns, seed=0)
    camera = Puppet(lambda turn, _: frame((HOME, turn, warmths[len(session.state.scored)])))
    return session, play(session, camera)


@pytest.mark.parametrize("rate", [2, 3, 10, 30])
@pytest.mark.parametrize("turns", [0, 1, 3, 6])
def test_someone_who_obeys_is_accepted(detector, turns, rate):
    session, steps = run(detector, Puppet(), rate, turns=turns)
    result, asked = session.result, prompts(steps)
    assert (result.decision, result.code) == ("bona_fide", None)
    assert result.score == pytest.approx(score_of(LIVE))
    assert asked[::2] == ["look"] * (turns + 1) and asked[-1] == "done"
    assert len(session.state.scored) == max(5, 2 * turns + 1)
    assert {step.code for _, step in steps} == {None}

    def turn_in(picture):
        return (picture.getpixel((picture.width // 2, picture.height // 2))[1] - 70) / 100

    assert turn_in(result.picture) == pytest.approx(0, abs=0.03)
    sides = [{"left": 0.3, "right": -0.3}[prompt] for prompt in asked[1:-1:2]]
    assert [turn_in(own) for own in result.turn_pictures] == pytest.approx(sides, abs=0.03)


def test_the_order_and_the_waits_are_random_and_go_both_ways():
    drawn = [draw_tasks(SessionRules(), None) for _ in range(600)]
    orders = Counter(tuple(task.prompt for task in tasks[1::2]) for tasks in drawn)
    assert len(orders) == 6 and min(orders.values()) > 40
    assert all({"left", "right"} == set(order) for order in orders)
    assert len({tasks[0].wait for tasks in drawn}) == 600


@pytest.mark.parametrize(
    ("turn", "delay", "code"),
    [(-0.3, 0.8, "wrong_turn"), (0.1, 0.8, "too_slow"), (0.3, 7, "too_slow")],
)
def test_a_wrong_small_or_late_turn_ends_the_session(detector, turn, delay, code):
    session, steps = run(detector, Puppet(turn=turn, delay=delay))
    assert (session.result.decision, session.result.code) == ("no_decision", code)
    assert (steps[-1][1].code, steps[-1][1].reason) == (code, session.result.reason)
    assert session.attempted and session.result.picture is None


def test_a_turn_before_its_prompt_ends_the_session(detector):
    early = Puppet(lambda _, time: frame((HOME, 0.3 * (time > 0.45), LIVE)))
    session, steps = run(detector, early, rate=10)
    assert (prompts(steps), session.result.code) == (["look", "done"], "wrong_turn")
    assert not session.attempted


def test_one_odd_frame_is_neither_a_turn_nor_a_wrong_turn(detector):
    def glitching(turn, time):
        return frame((HOME, -turn + 0.4 * (not turn) if round(5 * time) % 5 == 4 else turn, LIVE))

    assert run(detector, Puppet(glitching))[0].result.decision == "bona_fide"
    assert run(detector, Puppet(glitching, turn=0))[0].result.code == "too_slow"


def test_a_picture_that_narrows_more_than_its_nose_moves_has_not_turned(tmp_path):
    detector = puppet_detector(tmp_path)
    detector.locator.finder.narrowing = 0.6
    assert run(detector, Puppet(turn=0.25))[0].result.code == "too_slow"
    assert run(detector, Puppet(turn=0.55))[0].result.decision == "bona_fide"


@pytest.mark.parametrize("offset", [-0.15, 0.15])
def test_a_camera_to_one_side_does_not_fail_the_person(detector, offset):
    camera = Puppet(lambda turn, _: frame((HOME, turn + offset, LIVE)))
    assert run(detector, camera)[0].result.decision == "bona_fide"


@pytest.mark.parametrize("place", range(7))
def test_an_attack_in_any_scored_frame_fails_the_session(detector, place):
    session, _ = with_warmth_at(detector, [ATTACK if n == place else LIVE for n in range(7)])
    assert (session.result.decision, session.result.jpegs) == ("attack", ())


def test_scored_frames_with_no_decision_count_against_the_session(detector):
    once, _ = with_warmth_at(detector, [DOUBTFUL, *[LIVE] * 6])
    assert once.result.decision == "bona_fide"
    assert np.asarray(once.result.picture)[64, 64, 0] == pytest.approx(128 + LIVE, abs=3)
    twice, _ = with_warmth_at(detector, [DOUBTFUL, LIVE, DOUBTFUL, *[LIVE] * 4])
    assert (twice.result.decision, twice.result.code) == ("no_decision", "too_dark")
    only_turn, _ = with_warmth_at(detector, [LIVE, LIVE, LIVE, DOUBTFUL, LIVE], turns=1)
    assert only_turn.result.decision == "no_decision"


@settings(max_examples=15)
@given(st.lists(st.sampled_from([LIVE, DOUBTFUL, ATTACK]), min_size=7, max_size=7))
def test_the_steps_do_not_depend_on_the_scores(detector, warmths):
    assert with_warmth_at(detector, warmths)[1] == with_warmth_at(detector, [LIVE] * 7)[1]


def test_the_person_is_guided_to_a_good_frame_for_free(detector):
    session = LivenessSession(detector)
    frames = [frame(), frame((HOME, 0, LIVE)) // 12, frame((HOME, 0.4, LIVE)), b"no picture"]
    codes = [session.observe(own, time, channels="rgb").code for time, own in enumerate(frames)]
    assert codes == ["no_face", "too_dark", "not_facing", "unreadable"]
    assert session.observe(frame(), 31, channels="rgb").prompt == "done"
    assert (session.result.code, session.attempted) == ("no_face", False)


def test_a_larger_bystander_who_turns_and_looks_like_an_attack_does_not_fail_the_person(detector):
    def with_bystander(turn, time):
        return frame((HOME, turn, LIVE), *[(BESIDE, -turn, ATTACK)] * (time > 1))

    session, _ = run(detector, Puppet(with_bystander))
    assert session.result.decision == "bona_fide"
    for picture in (session.result.picture, *session.result.turn_pictures):
        pixels = np.asarray(picture).astype(int)
        assert (pixels[..., 2] - pixels[..., 0]).max() < 40


def test_a_face_of_the_same_size_gets_advice_before_an_attempt_is_spent(detector):
    pair = Puppet(lambda turn, _: frame((HOME, turn, LIVE), (HOME._replace(x=220), 0, LIVE)))
    session, steps = run(detector, pair)
    assert {step.code for time, step in steps if time < 4} == {"several_faces"}
    assert session.result.decision == "bona_fide"


def test_a_bystanders_turns_do_not_count(detector):
    camera = Puppet(lambda turn, _: frame((HOME, 0, LIVE), (Box(210, 90, 60, 60), turn, LIVE)))
    assert run(detector, camera)[0].result.code == "too_slow"


@pytest.mark.parametrize(("gone", "code"), [(1, None), (60, "face_lost")])
def test_a_neighbour_never_takes_the_place_of_a_face_that_is_gone(detector, gone, code):
    """The neighbour is so close that a face which moved there would be followed."""
    own, neighbour = Box(140, 80, 40, 100), Box(184, 80, 40, 100)

    def draw(turn, time):
        return frame((neighbour, turn, ATTACK), *[(own, turn, LIVE)] * (not 6 < time < 6 + gone))

    session, _ = run(detector, Puppet(draw))
    assert (session.result.code, session.result.decision == "attack") == (code, False)


def test_a_face_that_moves_about_is_followed(detector):
    def swaying(turn, time):
        return frame((HOME._replace(x=120 + 80 * np.sin(time)), turn, LIVE))

    assert run(detector, Puppet(swaying), rate=3)[0].result.decision == "bona_fide"


def test_without_turns_a_still_picture_is_not_accepted(tmp_path):
    detector = puppet_detector(tmp_path, checks=("still_picture",))
    assert run(detector, Puppet(), turns=0)[0].result.code == "still_picture"
    changing = Puppet(lambda _, time: frame((HOME, 0, LIVE), shade=round(9 * time)))
    assert run(detector, changing, turns=0)[0].result.decision == "bona_fide"


def test_a_session_that_is_stored_after_each_frame_goes_the_same_way(detector):
    whole, steps = run(detector, Puppet())
    stored, camera = LivenessSession(detector, seed=0).state.model_dump_json(), Puppet()
    for time, step in steps:
        session = LivenessSession.resume(detector, SessionState.model_validate_json(stored))
        assert session.observe(camera.frame(time), time, channels="rgb") == step
        camera.hear(step.prompt, time)
        stored = session.state.model_dump_json()
    assert session.result == whole.result
    assert session.observe(frame((HOME, 0, ATTACK)), 99, channels="rgb") == steps[-1][1]
    assert session.result == whole.result


def test_a_frame_with_no_face_is_freed_without_the_garbage_collector(detector):
    pixels = frame()
    held = weakref.ref(pixels)
    gc.disable()
    try:
        assert LivenessSession(detector).observe(pixels, 0, channels="rgb").code == "no_face"
        del pixels
        assert held() is None
    finally:
        gc.enable()


def test_mistakes_in_a_call_are_named(detector, tmp_path):
    for turns in (-1, 7, 1.5, "3", True):
        with raises("bad_option", "turns"):
            LivenessSession(detector, turns)
    with raises("unsupported"):
        LivenessSession(padlab.Detector.load(write_warmth(tmp_path)))
    session = LivenessSession(detector)
    session.observe(frame(), 2, channels="rgb")
    for time in (1, float("nan"), "3"):
        with raises("bad_option", "time"):
            session.observe(frame(), time, channels="rgb")
