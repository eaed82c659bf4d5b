import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import rgb2hsv
from torchvision.transforms.v2 import functional as reference

from padlab.training.finetune.augmentation import Augmentation, draw_augmentation

PICTURE = np.random.default_rng(0).integers(40, 200, (40, 40, 3), np.uint8)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Augmentation(), lambda image: image),
        (Augmentation(flip=True), reference.horizontal_flip),
        (Augmentation(brightness=1.2), lambda image: reference.adjust_brightness(image, 1.2)),
        (Augmentation(contrast=0.8), lambda image: reference.adjust_contrast(image, 0.8)),
        (Augmentation(saturation=1.2), lambda image: reference.adjust_saturation(image, 1.2)),
        (
            Augmentation(left=0.1, top=0.2, width=0.9, height=0.75),
            lambda image: reference.resized_crop(image, 8, 4, 30, 36, [40, 40]),
        ),
    ],
)
def test_each_change_is_torchvisions(ours, theirs):
    expected = theirs(torch.tensor(PICTURE).permute(2, 0, 1)).permute(1, 2, 0).numpy()
    assert np.abs(ours.apply(PICTURE).astype(int) - expected).max() <= 1


def test_hue_turns_by_about_the_amount_drawn():
    turned = rgb2hsv(Augmentation(hue_turn=0.02).apply(PICTURE)) - rgb2hsv(PICTURE)
    assert abs(np.median(turned[..., 0])) == pytest.approx(0.02, abs=0.005)


@given(st.integers(0, 2**32), st.integers(8, 64))
def test_a_draw_stays_inside_the_crop_and_keeps_grey_grey(seed, side):
    drawn = draw_augmentation(np.random.default_rng(seed))
    assert max(drawn.left + drawn.width, drawn.top + drawn.height) <= 1
    changed = drawn.apply(np.full((side, side, 3), 100, np.uint8))
    assert changed.shape == (side, side, 3)
    assert np.abs(changed - 100 * drawn.brightness).max() <= 1
