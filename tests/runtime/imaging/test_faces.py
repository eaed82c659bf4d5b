from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from helpers import SHARED, needs_shared

from padlab.runtime.imaging.boxes import judged_boxes
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.imaging.faces import FaceFinder, yunet_graph

pytestmark = needs_shared


@pytest.fixture(scope="module")
def finder():
    return FaceFinder(yunet_graph())


@pytest.fixture(scope="module")
def frames():
    return [decode_image(path) for path in sorted(SHARED.glob("faces/*/live/*.jpg"))[::50]]


@pytest.fixture(scope="module", params=[0, 50])
def portrait(request):
    return decode_image(sorted(SHARED.glob("london/**/*.jpg"))[request.param])


@pytest.fixture(scope="module")
def face(finder, portrait):
    (box,) = finder.find(portrait)
    return tuple(map(round, box))


def mismatch(first, second):
    return 1 - cv2.rectangleIntersectionArea(first, second) / max(
        first[2] * first[3], second[2] * second[3]
    )


def finds(finder, image, expected):
    (box,) = finder.find(image)
    assert min(box) >= 0
    assert box.x + box.width <= image.shape[1] + 0.1
    assert box.y + box.height <= image.shape[0] + 0.1
    return mismatch(box, expected) < 0.35


def test_boxes_are_those_of_opencvs_yunet(finder, frames):
    published = str(SHARED / "models" / "face_detection_yunet_2023mar.onnx")
    reference = cv2.FaceDetectorYN.create(published, "", (320, 240), 0.6)
    for frame in frames:
        _, faces = reference.detect(
            cv2.resize(frame, (320, 240), interpolation=cv2.INTER_AREA)[..., ::-1]
        )
        corners = np.c_[faces[:, :2], faces[:, :2] + faces[:, 2:4]] * 2
        found = [(x, y, x + width, y + height) for x, y, width, height in finder.find(frame)]
        np.testing.assert_allclose(found, corners.clip(0, [640, 480] * 2), atol=0.2)


def test_threads_share_a_finder_and_it_prints_nothing(frames, capfd):
    finder = FaceFinder(yunet_graph())
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(finder.find, frames * 3)) == [finder.find(f) for f in frames] * 3
    assert capfd.readouterr() == ("", "")


def test_a_face_cut_by_the_edge(finder, portrait, face):
    x, y, width, height = face
    assert finds(finder, portrait[:, x + width // 3 :], (0, y, width * 2 / 3, height))
    assert finds(finder, portrait[y + height // 4 :], (x, 0, width, height * 3 / 4))


@pytest.mark.parametrize("zoom", [0.4, 8])
def test_a_face_that_fills_the_frame(finder, portrait, face, zoom):
    x, y, width, height = face
    close = cv2.resize(portrait[y : y + height, x : x + width], None, fx=zoom, fy=zoom)
    assert finds(finder, close, (0, 0, width * zoom, height * zoom))


def test_a_small_face_in_48_megapixels(finder, portrait, face):
    zoom = 70 / face[2]
    small = cv2.resize(portrait, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    photo = np.full((6000, 8000, 3), 200, np.uint8)
    photo[4000 : 4000 + small.shape[0], 6500 : 6500 + small.shape[1]] = small
    assert finds(finder, photo, np.add(np.multiply(face, zoom), (6500, 4000, 0, 0)))


def test_a_distant_face_does_not_hide_one_half_its_width(finder, portrait, face):
    photo = np.full((1920, 2560, 3), 200, np.uint8)
    for left, width in ((200, 90), (1500, 54)):
        zoom = width / face[2]
        small = cv2.resize(portrait, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        photo[500 : 500 + small.shape[0], left : left + small.shape[1]] = small
    assert len(judged_boxes(finder.find(photo))) == 2


def test_a_dark_frame(finder, portrait, face):
    noise = np.random.default_rng(0).normal(0, 1, portrait.shape)
    assert finds(finder, (portrait * 0.04 + noise).clip(0, 255).astype(np.uint8), face)
    assert finder.find((noise + 4).clip(0, 255).astype(np.uint8)) == []


@pytest.mark.parametrize("offset", [(9000, 0), (0, 9000)])
def test_extreme_aspect_ratios(finder, portrait, face, offset):
    small = cv2.resize(portrait, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    strip = np.pad(small, ((offset[1],) * 2, (offset[0],) * 2, (0, 0)))
    assert finds(finder, strip, np.add(np.divide(face, 4), (*offset, 0, 0)))


@pytest.mark.parametrize("shape", [(1, 1), (1, 60000), (60000, 2), (20, 20), (20, 30000)])
def test_pictures_with_no_room_for_a_face(finder, shape):
    assert finder.find(np.full((*shape, 3), 127, np.uint8)) == []


def test_a_face_of_a_dozen_pixels_is_not_judged(finder, portrait, face):
    zoom = 12 / face[2]
    assert (
        finder.find(cv2.resize(portrait, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
        == []
    )
