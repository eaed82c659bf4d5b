"""One colour of skin, stored in Display P3 in each way that phones have."""

import io

import av
import numpy as np
import pillow_heif
import pytest
from clips import encode
from helpers import SHARED, needs_shared
from PIL import Image, ImageCms

from padlab.runtime.imaging.colour import BT2020, from_primaries, to_bt709
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.imaging.video import _upright, read_frames

IN_P3, IN_SRGB, DISPLAY_P3 = (191, 143, 115), (200, 140, 110), 12
ANDROID = SHARED.parent / "cases/captures/android-p3.png"


@needs_shared
def test_a_profile_is_read_by_its_content_and_not_by_its_name():
    assert decode_image(ANDROID)[0, 0].tolist() == pytest.approx(IN_SRGB, abs=1)


@needs_shared
def test_numbered_primaries_give_what_littlecms_gives_for_their_profile():
    pixels, file = np.random.default_rng(0).integers(60, 200, (64, 64, 3), np.uint8), io.BytesIO()
    with Image.open(ANDROID) as image:
        Image.fromarray(pixels).save(file, "PNG", icc_profile=image.info["icc_profile"])
    gaps = np.abs(from_primaries(pixels, DISPLAY_P3).astype(int) - decode_image(file.getvalue()))
    assert np.percentile(gaps, 99) <= 1


def test_an_srgb_profile_changes_nothing():
    pixels, file = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8), io.BytesIO()
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(pixels).save(file, "PNG", icc_profile=profile)
    assert np.array_equal(decode_image(file.getvalue()), pixels)


def test_the_matrix_for_bt2020_is_that_of_itu_r_bt2407():
    assert to_bt709(BT2020)[0] == pytest.approx([1.6605, -0.5876, -0.0728], abs=1e-4)


def test_a_heic_image_that_names_its_primaries():
    file, colour = io.BytesIO(), {"color_primaries": DISPLAY_P3, "transfer_characteristics": 13}
    picture = pillow_heif.from_pillow(Image.new("RGB", (64, 64), IN_P3))
    picture.save(file, quality=-1, chroma=444, matrix_coefficients=6, full_range_flag=1, **colour)
    assert decode_image(file.getvalue())[0, 0].tolist() == pytest.approx(IN_SRGB, abs=2)


def test_a_video_that_names_its_primaries():
    frames = [np.full((32, 32, 3), IN_P3, np.uint8)]
    plain, wide = (
        next(read_frames(encode(frames, color_primaries=own), [0]))[1][16, 16].astype(int)
        for own in (1, DISPLAY_P3)
    )
    assert wide - plain == pytest.approx(np.subtract(IN_SRGB, IN_P3), abs=1)


@pytest.mark.parametrize("transfer", [0, 3, 9, 10])
def test_a_reserved_or_logarithmic_transfer_tag_does_not_stop_a_video(transfer):
    frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), IN_P3, np.uint8)).reformat(
        format="yuv420p"
    )
    frame.color_trc = transfer
    assert _upright(frame, 1)[0, 0].tolist() == pytest.approx(IN_P3, abs=3)
