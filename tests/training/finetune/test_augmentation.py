import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import rgb2hsv
from torchvision.transforms.v2 import functional as reference

from padlab.training.finetune.augmentation import Augmentations, augmented, draw_augmentations

PICTURE = np.random.default_rng(0).integers(40, 200, (40, 40, 3), np.uint8)


def applied(augmentations, *pictures):
    return augmented(torch.tensor(np.stack(pictures)), torch.tensor(augmentations.maps())).numpy()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Augmentations(), lambda image: image),
        (Augmentations(flip=True), reference.horizontal_flip),
        (Augmentations(brightness=1.2), lambda image: reference.adjust_brightness(image, 1.2)),
        (Augmentations(contrast=0.8), lambda image: reference.adjust_contrast(image, 0.8)),
        (Augmentations(saturation=1.2), lambda image: reference.adjust_saturation(image, 1.2)),
        (
            Augmentations(left=0.1, top=0.2, width=0.9, height=0.75),
            lambda image: reference.resized_crop(image, 8, 4, 30, 36, [40, 40]),
        ),
    ],
)
def test_each_change_is_torchvisions(ours, theirs):
    expected = theirs(torch.tensor(PICTURE).permute(2, 0, 1)).permute(1, 2, 0).numpy()
    difference = np.abs(applied(ours, PICTURE)[0].astype(int) - expected)
    # At the edge of a part, padlab also blends in the pixels beyond it.
    assert (difference if ours.width == 1 else difference[1:-1, 1:-1]).max() <= 1


def test_hue_turns_by_about_the_amount_drawn():
    turned = rgb2hsv(applied(Augmentations(hue_turn=0.02), PICTURE)[0]) - rgb2hsv(PICTURE)
    assert abs(np.median(turned[..., 0])) == pytest.approx(0.02, abs=0.005)


@given(st.integers(0, 2**32), st.integers(8, 64))
def test_a_draw_stays_inside_the_crop_and_keeps_grey_grey(seed, side):
    drawn = draw_augmentations(np.random.default_rng(seed), 5)
    assert np.max([drawn.left + drawn.width, drawn.top + drawn.height]) <= 1
    changed = applied(drawn, *np.full((5, side, side, 3), 100, np.uint8))
    assert changed.shape == (5, side, side, 3)
    assert np.abs(changed - 100 * drawn.brightness[:, None, None, None]).max() <= 1


def test_a_capture_is_changed_alike_whatever_its_batch_mates():
    alone, together = (draw_augmentations(np.random.default_rng(0), count) for count in (1, 3))
    among_others = applied(together, PICTURE, 255 - PICTURE, PICTURE // 2)
    assert np.abs(among_others[0].astype(int) - applied(alone, PICTURE)[0]).max() <= 1
