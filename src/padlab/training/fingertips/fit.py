"""The training loop of the fingertip finder."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torchvision.transforms import v2

from padlab.data.synthetic.cutouts import Cutout
from padlab.data.synthetic.hands import draw_hand_scene
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.fingertips.by_network import PADDING, letterbox
from padlab.runtime.imaging.fingertips.cues import Floats, floats
from padlab.support.errors import PadlabError
from padlab.support.progress import track
from padlab.training.fingertips.network import as_input
from padlab.training.hardware import best_device, memory_errors_explained

_BATCH, _PHOTOS_AMONG_SCENES = 8, 2
_STEPS = 800
"""Unless the user asks for a number of epochs, training takes this long for any set of photos."""
_LEARNING_RATE, _BACKBONE_SHARE = 1.5e-3, 0.2
_BACKGROUND_ODDS = 9
"""After a full training on generated scenes, a box needs these odds of being a fingertip.

Real rooms hold more things that look like a finger than drawn ones do, and by then a true
fingertip's odds are far higher.
"""
_EMPTY_SHARE = 0.1
"""The share of examples that are cut from beside the boxes, and so show no fingertip.

A set of finger photos has no such examples of its own, such as a blank wall.
"""
_RECOLOUR = v2.Compose(
    [
        v2.ColorJitter(brightness=(0.35, 1.3), contrast=0.3, saturation=0.5),
        v2.RandomApply([v2.GaussianBlur(9, (0.5, 3.0))], 0.25),
    ]
)


@dataclass(frozen=True)
class BoxedPhoto:
    photo: Pixels
    """The photo, shrunk until its longer side equals the network's input size."""
    corners: Floats
    """The left, top, right and bottom of each box."""


@memory_errors_explained()
def fit(
    network: Any,
    photos: Sequence[BoxedPhoto],
    cutouts: Sequence[Cutout],
    *,
    size: int,
    epochs: int | None,
    seed: int,
) -> None:
    """Train on the photos, and on scenes that are composed from the cut-out fingers, if any."""
    device, rng = best_device(), np.random.default_rng(seed)
    network.to(device, memory_format=torch.channels_last).train()
    body = dict.fromkeys(network.backbone.body.parameters())
    heads = [parameter for parameter in network.parameters() if parameter not in body]
    optimiser = torch.optim.AdamW([{"params": list(body)}, {"params": heads}], fused=True)
    photos_each = _PHOTOS_AMONG_SCENES if cutouts else _BATCH
    steps = math.ceil(epochs * len(photos) / photos_each) if epochs else _STEPS
    order = chain.from_iterable(rng.permutation(len(photos)) for _ in count())
    for step in track(range(steps), "Training the finder", steps):
        rate = _LEARNING_RATE * min(1, 20 * (step + 1) / steps, 1.5 * (1 - step / steps))
        for group, share in zip(optimiser.param_groups, (_BACKBONE_SHARE, 1), strict=True):
            group["lr"] = rate * share
        varied = [vary(photos[position], size, rng) for position in islice(order, photos_each)]
        varied += [_scene(cutouts, size, rng) for _ in range(_BATCH - photos_each)]
        images = [_RECOLOUR(as_input(torch.tensor(e.photo, device=device))) for e in varied]
        losses = network(images, [_target(example, device) for example in varied])
        loss = torch.stack(list(losses.values())).sum()
        if not torch.isfinite(loss):
            raise PadlabError(
                "Training the finder diverged: its loss is no longer finite. Try another --seed "
                "or --backbone.",
                "training_diverged",
            )
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimiser.step()
    if cutouts and steps >= _STEPS:
        network.roi_heads.box_predictor.cls_score.bias.data[0] += math.log(_BACKGROUND_ODDS)


def _scene(cutouts: Sequence[Cutout], size: int, rng: Generator) -> BoxedPhoto:
    picture, corners = draw_hand_scene(rng, cutouts, size)
    return BoxedPhoto(letterbox(picture, size)[0], corners)


def _target(example: BoxedPhoto, device: torch.device) -> dict[str, Tensor]:
    labels = torch.ones(len(example.corners), dtype=torch.int64, device=device)
    return {"boxes": torch.tensor(example.corners, device=device), "labels": labels}


def vary(example: BoxedPhoto, size: int, rng: Generator) -> BoxedPhoto:
    """Mirror, rotate, zoom and shift the example at random on a square, keeping every box whole.

    It rotates only by right angles, since any other angle would make the boxes fit loosely.
    """
    photo, corners = example.photo, example.corners
    if len(corners) and rng.random() < _EMPTY_SHARE:
        photo, corners = _beside(photo, corners), corners[:0]
    matrix = np.eye(2)[rng.permutation(2)] * rng.choice([-1, 1], 2)
    frame = np.array([[0, 0], photo.shape[1::-1]])
    kept = (corners.reshape(-1, 2) if len(corners) else frame) @ matrix.T
    zoom = size / frame.max() * math.exp(rng.uniform(-0.45, 0.45))
    zoom = min(zoom, size / np.ptp(kept, axis=0).max()) if len(corners) else zoom
    # The photo slides to a random place on the square, but no box may leave the square.
    placed = frame @ matrix.T * zoom
    slack = size - np.ptp(placed, axis=0)
    shift = slack * rng.random(2) - placed.min(axis=0)
    if len(corners):
        shift = np.clip(shift, -kept.min(axis=0) * zoom, size - kept.max(axis=0) * zoom)
    # OpenCV measures from the centres of pixels, while boxes are measured from their corners.
    warp = np.column_stack([matrix * zoom, shift + (matrix * zoom) @ (0.5, 0.5) - 0.5])
    border = cv2.BORDER_CONSTANT if rng.random() < 0.5 else cv2.BORDER_REPLICATE
    square = cv2.warpAffine(photo, warp, (size, size), borderMode=border, borderValue=[PADDING] * 3)
    moved = np.sort(corners.reshape(-1, 2, 2) @ matrix.T * zoom + shift, axis=1)
    return BoxedPhoto(np.asarray(square, np.uint8), floats(moved.reshape(-1, 4)))


def _beside(photo: Pixels, corners: Floats) -> Pixels:
    """Return the largest strip of the photo that no box touches, stretched to the photo's size."""
    left, top = np.floor(corners[:, :2].min(axis=0)).astype(int)
    right, bottom = np.ceil(corners[:, 2:].max(axis=0)).astype(int)
    strips = (photo[:top], photo[bottom:], photo[:, :left], photo[:, right:], photo[:1, :1])
    return np.asarray(cv2.resize(max(strips, key=np.size), photo.shape[1::-1]), np.uint8)
