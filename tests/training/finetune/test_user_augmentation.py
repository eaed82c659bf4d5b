import random

import numpy as np
import pytest
import torch
from helpers import job_for, raises
from torch import nn
from torchvision.transforms import v2

from padlab.support.user_code import name_function
from padlab.training.finetune.loop import Loop


def build():
    return nn.Sequential(nn.AvgPool2d(8), nn.Flatten(), nn.Linear(48, 8))


@pytest.fixture
def loop_with(manifest, tmp_path):
    def make(augmentation, out="run", **settings):
        settings |= {"model": name_function(build), "roi": "none", "size": 32, "epochs": 2}
        settings |= {"augmentation": augmentation and name_function(augmentation), "batch_size": 16}
        return Loop(job_for(manifest, tmp_path / out, tmp_path / "cache", **settings))

    return make


def test_it_replaces_padlabs_own_and_sees_each_training_capture_once_an_epoch(loop_with):
    seen = []

    def unchanged(pictures, classes):
        assert pictures.shape[1:] == (3, 32, 32)
        is_warm = pictures[:, 0].mean((1, 2)) > pictures[:, 2].mean((1, 2))
        assert is_warm.tolist() == classes.bool().tolist()
        seen.append(len(pictures))
        return pictures

    loop = loop_with(unchanged)
    seen.clear()
    assert loop.fit() == loop_with(None, "plain", augment=False).fit()
    assert sum(seen) == 2 * len(loop.train)


def test_the_network_learns_from_what_it_returns(loop_with):
    def colours_swapped(pictures):
        return pictures.flip(1)

    usual, swapped = (
        loop_with(own, str(bool(own)), learning_rate=0.01).fit().epochs[-1]
        for own in (None, colours_swapped)
    )
    assert swapped.train_loss < 0.69 < swapped.dev_loss
    assert usual.dev_loss < 0.69


def test_random_draws_repeat_after_an_interruption(loop_with):
    steps = []

    def noisy(pictures):
        steps.append((random.random(), np.random.rand(), float(torch.rand(()))))  # noqa: NPY002
        if len(steps) == stop:
            raise KeyboardInterrupt
        return v2.RandomHorizontalFlip()(pictures) * np.mean(steps[-1])

    stop = 0
    whole = loop_with(noisy, "whole").fit()
    assert len(set(steps)) == len(steps)
    stop = 2 * len(steps) - 1
    with pytest.raises(KeyboardInterrupt):
        loop_with(noisy).fit()
    assert loop_with(noisy).fit() == whole


def test_a_changed_augmentation_under_the_same_name_does_not_resume(loop_with):
    def dimmed(factor):
        return lambda pictures: factor * pictures

    prints = [loop_with(dimmed(factor)).checkpoints.fingerprint for factor in (0.9, 0.9, 0.8)]
    assert prints[0] == prints[1] != prints[2]


@pytest.mark.parametrize(
    ("augmentation", "said"),
    [
        (v2.Normalize([0.5] * 3, [0.2] * 3), "inside the network"),
        (lambda pictures: pictures * 255, "from 0 to 1"),
        (lambda pictures: pictures * torch.nan, "gave nan"),
        (v2.CenterCrop(16), "gave (16, 3, 16, 16)"),
        (lambda pictures: None, "gave NoneType"),
    ],
)
def test_a_wrong_result_is_refused_before_training(loop_with, augmentation, said):
    with raises("bad_function", said):
        loop_with(augmentation)
