"""Sessions of padlab-face on real recordings and photos."""

import copy

import cv2
import numpy as np
import pytest
from helpers import SHARED
from steering import Looped, Steered, on_sheet, play, recording, steered_recording

from padlab import LivenessSession
from padlab.runtime.imaging.crops import cut
from padlab.runtime.imaging.decode import decode_image


@pytest.fixture(scope="module")
def turning(padlab_face):
    return steered_recording(padlab_face, SHARED / "clips/53.mp4")


def test_a_turn_to_the_persons_left_moves_the_nose_to_the_right(padlab_face, turning):
    seen = padlab_face.observer().observe(turning.frames[turning.stops["left"]])
    assert seen.landmarks[2, 0] > seen.found[0].centre[0]
    mirrored = padlab_face.observer().observe(seen.image[:, ::-1])
    assert mirrored.pose.turn == pytest.approx(-seen.pose.turn, abs=0.15)


def test_real_turns_are_accepted_and_a_victims_photo_never_reaches_the_matcher(
    padlab_face, turning
):
    """The photo is shown beside the head, and a small copy on the forehead.

    The threshold is 0, since the detector would otherwise suspect the pasted photo.
    """
    detector = copy.copy(padlab_face)
    threshold = detector.spec.threshold.model_copy(update={"value": 0})
    detector.spec = detector.spec.model_copy(update={"threshold": threshold})
    victim = decode_image(SHARED / "faces/cam-c/live/000.jpg")
    victim = cut(victim, padlab_face.regions(victim)[0], 1.2)
    frames = []
    for pixels in turning.frames:
        x, y, width, _ = map(round, padlab_face.regions(pixels)[0])
        frames.append(pixels.copy())
        frames[-1][y : y + 110, x + width : x + width + 110] = cv2.resize(victim, (110, 110))
        frames[-1][y : y + 36, x + 60 : x + 96] = cv2.resize(victim, (36, 36), None, 0, 0, 3)
    session = LivenessSession(detector, turns=1, seed=0)
    play(session, Steered(frames, turning.rate, turning.stops), rate=3)
    assert session.result.decision == "bona_fide"
    for picture in (session.result.picture, *session.result.turn_pictures):
        [face] = padlab_face.locator.finder.find(cv2.resize(np.asarray(picture), (300, 300)))
        assert face.centre == pytest.approx((150, 150), abs=25)


def test_a_bystander_does_not_sway_the_followed_faces_scores(padlab_face, turning):
    other = recording(SHARED / "clips/38.mp4")[0][20]
    other = cv2.resize(cut(other, padlab_face.regions(other)[0], 1.5), (180, 180))
    frames = [pixels.copy() for pixels in turning.frames]
    for pixels in frames:
        pixels[100:280, -180:] = other
    session = LivenessSession(padlab_face, turns=1, seed=0)
    play(session, Steered(frames, turning.rate, turning.stops), rate=3)
    assert session.state.followed.others and session.result.decision == "bona_fide"


def test_a_live_photo_fails_whether_it_is_held_still_or_tilted(padlab_face, turning):
    photo = turning.frames[turning.stops["look"]]
    [face] = padlab_face.regions(photo)
    sheets = [on_sheet(photo, face, yaw) for yaw in range(-45, 46, 15)]
    for camera in (Looped([photo], 1), Steered(sheets, 6, {"right": 0, "look": 3, "left": 6})):
        session = LivenessSession(padlab_face, seed=0)
        play(session, camera, rate=3)
        assert session.result.code == "too_slow"
