import cv2
import numpy as np
import pytest

from padlab.runtime.imaging.bars import PURE_BLACK, without_bars
from padlab.runtime.imaging.boxes import Box


def scene(rng, height=120, width=160, darkest=60):
    return cv2.resize(rng.integers(darkest, 256, (6, 8, 3), np.uint8), (width, height))


@pytest.mark.parametrize("seed", range(20))
def test_bars_on_any_sides_are_cut_off_and_the_box_follows(seed):
    rng = np.random.default_rng(seed)
    top, bottom, left, right = rng.integers(1, 100, 4) * rng.integers(0, 2, 4)
    image = scene(rng)
    barred = np.pad(image, ((top, bottom), (left, right), (0, 0)))
    shown, box = without_bars(barred, Box(left + 10, top + 20, 30, 40), PURE_BLACK)
    assert np.array_equal(shown, image)
    assert box == Box(10, 20, 30, 40)


@pytest.mark.parametrize("quality", [50, 75, 92])
@pytest.mark.parametrize("bar", [21, 27, 43, 80])
def test_the_fringe_that_compression_leaves_in_a_bar_goes_with_it(quality, bar):
    barred = np.pad(scene(np.random.default_rng(0)), ((0, 0), (bar, bar), (0, 0)))
    saved = cv2.imdecode(cv2.imencode(".jpg", barred, (cv2.IMWRITE_JPEG_QUALITY, quality))[1], 1)
    assert without_bars(saved, None, PURE_BLACK)[0].shape == (120, 160, 3)


def test_a_real_bezel_a_light_in_the_dark_and_a_black_picture_stay_whole():
    rng = np.random.default_rng(0)
    bezel = rng.integers(0, 9, (160, 200, 3), np.uint8)
    bezel[20:140, 20:180] = scene(rng)
    lamp = np.pad(scene(rng, 20, 20), ((50, 50), (70, 70), (0, 0)))
    for image in (bezel, lamp, 0 * lamp, lamp[:1, :1]):
        assert without_bars(image, None, PURE_BLACK)[0].shape == image.shape
