"""What saves time on large photos and on clips changes no decision."""

import io
from itertools import product

import cv2
import numpy as np
import pytest
from clips import decision_of_clip, encode
from helpers import SHARED, needs_shared
from PIL import Image
from warmth import flat, write_warmth

import padlab
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.policies import is_settled
from padlab.runtime.reduction import decode_enough
from padlab.runtime.results import Result
from padlab.support.errors import CaptureError

FRAMES = (
    Result.decided(0.9, 0.5),
    Result.decided(0.1, 0.5),
    Result.declined(CaptureError("x"), 0.5),
)


@pytest.mark.parametrize("count", range(1, 7))
def test_a_clip_is_settled_just_where_no_further_frames_could_change_its_decision(count):
    for seen in range(1, count + 1):
        for first in product(FRAMES, repeat=seen):
            ends = {decision_of_clip(first + rest) for rest in product(FRAMES, repeat=count - seen)}
            assert is_settled(first, count) == (ends in ({"bona_fide"}, {"attack"}))
            assert not is_settled(first, count) or ends == {decision_of_clip(first)}


def test_a_clip_stops_at_a_majority_unless_every_frame_is_asked_for(tmp_path):
    detector = padlab.Detector.load(write_warmth(tmp_path / "detector"))
    video = encode([flat(10 + number) for number in range(30)])
    early, whole = detector.check(video), detector.check(video, every_frame=True)
    assert (len(early.frames), len(whole.frames)) == (8, 15)
    assert early.decision == whole.decision == "bona_fide"
    assert early.frames.items() <= whole.frames.items()


def large(scale, kind="JPEG", turned=False):
    """A webcam's frame, that many times enlarged, in the corner of a photo of 12 megapixels."""
    frame = cv2.resize(decode_image(SHARED / "faces/cam-c/live/000.jpg"), None, fx=scale, fy=scale)
    photo, file, exif = Image.new("RGB", (4032, 3024), "white"), io.BytesIO(), Image.Exif()
    photo.paste(Image.fromarray(frame))
    if turned:
        photo, exif[0x0112] = photo.transpose(Image.Transpose.ROTATE_90), 6
    photo.save(file, kind, exif=exif, compress_level=0)
    return file.getvalue()


@needs_shared
@pytest.mark.parametrize(
    ("scale", "kind", "reduction"),
    [(6.3, "JPEG", 4), (6.3, "PNG", 4), (2.5, "JPEG", 2), (1, "JPEG", 1)],
)
def test_a_large_photo_is_reduced_as_far_as_its_face_allows(padlab_face, scale, kind, reduction):
    photo = large(scale, kind, turned=True)
    decoded = decode_enough(photo, padlab_face.spec, padlab_face.locator, None)
    assert decoded.image.shape == (3024 // reduction, 4032 // reduction, 3)
    [exact], [found] = padlab_face.regions(decode_image(photo)), padlab_face.check(photo).regions
    np.testing.assert_allclose(found.box, exact, atol=0.02 * exact.width)


@needs_shared
def test_a_given_box_comes_back_as_it_was_given(padlab_face):
    photo = large(6.3)
    [found] = padlab_face.check(photo).boxes
    box = Box(*(round(length) + 0.3 for length in found))
    assert padlab_face.check(photo, box=box).boxes == (box,)


@needs_shared
def test_a_model_that_was_trained_on_aliasing_gets_every_pixel():
    detector = padlab.Detector.load("silent-face")
    assert decode_enough(large(6.3), detector.spec, detector.locator, None).reduction == 1
