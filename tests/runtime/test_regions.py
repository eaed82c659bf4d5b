"""Several faces in one capture."""

import numpy as np
import pytest
from warmth import flat, score_of, write_warmth

from padlab import Detector
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.observing import MOST_UNCOUNTED

LARGE, HALF, SMALL = Box(0, 0, 100, 100), Box(100, 0, 50, 50), Box(100, 60, 40, 40)


class FixedFinder:
    missing = "no face found"

    def __init__(self, *boxes):
        self.boxes = list(boxes)

    def find(self, image):
        return self.boxes


def scene(large, half, small):
    image = flat(large, 150, 100)
    image[:50, 100:], image[60:, 100:140] = flat(half, 50, 50), flat(small, 40, 40)
    return image


@pytest.fixture
def detector(tmp_path):
    detector = Detector.load(write_warmth(tmp_path))
    detector.locator.finder = FixedFinder(SMALL, LARGE, HALF)
    return detector


@pytest.fixture
def runs(detector, monkeypatch):
    done, run = [], detector.classifier.run
    monkeypatch.setattr(detector.classifier, "run", lambda inputs: done.append(1) or run(inputs))
    return done


def test_every_face_has_its_own_score_and_says_whether_it_counted(detector):
    result = detector.check(scene(30, 10, -30), channels="rgb")
    assert (result.decision, result.code, result.boxes) == ("bona_fide", None, (LARGE, HALF))
    assert result.score == pytest.approx(score_of(10))
    assert [(region.box, region.score, region.counted) for region in result.regions] == [
        (LARGE, pytest.approx(score_of(30)), True),
        (HALF, pytest.approx(score_of(10)), True),
        (SMALL, pytest.approx(score_of(-30)), False),
    ]


def test_a_clip_scores_the_uncounted_face_in_its_deciding_frame_alone(detector, runs):
    result = detector.check([scene(30, w, -w) for w in (5, 25, 15)], channels="rgb")
    assert result.regions[2].score == pytest.approx(score_of(-15))
    assert len(runs) == 3 * 2 + 1


def test_a_crowd_is_listed_whole_and_scored_in_part(detector, runs):
    detector.locator.finder = FixedFinder(LARGE, *[SMALL] * 30)
    result = detector.check(scene(30, 10, -30), channels="rgb")
    assert len(result.regions) == 31
    assert sum(r.score is not None for r in result.regions) == len(runs) == 1 + MOST_UNCOUNTED


def test_a_counted_face_that_fails_a_check_cannot_ride_on_another(tmp_path):
    detector = Detector.load(write_warmth(tmp_path, checks=("blank",)))
    detector.locator.finder = FixedFinder(LARGE, HALF)
    image = scene(30, 30, 30)
    image[:, :100, 1] = np.arange(100)
    result = detector.check(image, channels="rgb")
    assert (result.code, result.boxes) == ("blank", ())
    assert [(region.box, region.score) for region in result.regions] == [
        (LARGE, None),
        (HALF, None),
    ]
