"""Compose scenes that teach a fingertip finder: up to four fingers, of any tone, size and angle."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from padlab.data.synthetic.backgrounds import draw_clutter
from padlab.data.synthetic.cutouts import WIDTH, Cutout
from padlab.data.synthetic.fields import Field, clouds, field, grid, in_colour, ramp
from padlab.data.synthetic.media import as_pixels, blurred, tint, with_noise
from padlab.data.synthetic.skin import any_skin_tone
from padlab.runtime.imaging.decode import Pixels

_CHANCE_OF_COUNT = (0.14, 0.54, 0.1, 0.07, 0.15)
"""The chance that a scene has no finger, one finger, two fingers and so on."""
_NARROWEST, _WIDEST = 0.07, 0.6
"""The limits of a finger's width, as shares of the scene's longer side."""
_LEAST_IN_VIEW = 0.6
"""A top joint gets a box if at least this share of that box is in view."""


def draw_hand_scene(rng: Generator, cutouts: Sequence[Cutout], size: int) -> tuple[Pixels, Field]:
    """Return a picture whose longer side is `size`, and the corners of each top joint's box."""
    frame = rng.permutation([size, round(size * rng.choice([1, 0.75, 0.75, 0.56]))])
    scene = np.ascontiguousarray(draw_clutter(rng, size)[: frame[1], : frame[0]])
    corners = np.zeros((0, 4), np.float32)
    if count := rng.choice(len(_CHANCE_OF_COUNT), p=_CHANCE_OF_COUNT):
        hand = _hand(rng, cutouts[int(rng.integers(len(cutouts)))], count)
        scene, corners = _placed(rng, *hand, scene)
    light = 1 + ramp(size, rng.uniform(0, 2 * np.pi)) * (rng.uniform(0, 0.9) / size)
    scene *= in_colour(light[: frame[1], : frame[0]], tint(rng, 0.06))
    return as_pixels(with_noise(scene, rng.uniform(0, 0.02), rng)), corners


def _hand(rng: Generator, finger: Cutout, count: int) -> tuple[Field, list[Field]]:
    """Return an upright hand, as colours times cover and then cover, and its top joints."""
    rows, columns = 9 * WIDTH, 9 * WIDTH
    hand, joints, tone = np.zeros((rows, columns, 4), np.float32), [], any_skin_tone(rng)
    spread = max(0.0, rng.uniform(-7, 13))
    gap, arch = rng.uniform(0.92, 1.1) * WIDTH, rng.uniform(0.05, 0.3) * WIDTH
    layer, knuckle = _recoloured(rng, finger, tone), rng.uniform(3.3, 4.3) * WIDTH
    for place in rng.permutation(count) - (count - 1) / 2:
        pose = cv2.getRotationMatrix2D(
            (layer.shape[1] / 2, knuckle), rng.normal(-spread * place, 1), rng.uniform(0.92, 1.06)
        )
        drop = (0.5 + rng.uniform(-0.2, 0.2)) * WIDTH + arch * place**2
        pose[:, 2] += ((columns - layer.shape[1]) / 2 + gap * place, drop)
        shade = (*[rng.uniform(0.9, 1.1)] * 3, 1)
        _lay(field(cv2.warpAffine(layer * field(shade), pose, (columns, rows))), hand)
        joints.append(field(cv2.transform(finger.top_joint[None], pose)[0]))
    _lay(_palm(rng, tone, count, knuckle + 0.3 * WIDTH, rows), hand)
    return hand, joints


def _recoloured(rng: Generator, finger: Cutout, tone: Field) -> Field:
    """Give the finger a skin tone, light from one side, darker edges and sometimes a nail."""
    rows, columns = finger.cover.shape
    x, y = grid(rows, columns)
    across, along = (x - columns / 2) / WIDTH, y / WIDTH
    colour = finger.colour * (tone / (finger.colour[finger.cover > 0.5].mean(axis=0) + 1e-3))
    if rng.random() < 0.15:
        distance = (across / rng.uniform(0.28, 0.38)) ** 4 + ((along - 0.6) / 0.45) ** 4
        nail = in_colour(np.clip(5 - 5 * distance, 0, 1) * rng.uniform(0.3, 0.8))
        colour += nail * (tone**0.6 * tint(rng, 0.06) - colour)
    rim = rng.uniform(0, 0.9) * (1 - blurred(finger.cover, rng.uniform(2, 8)))
    shade = 1 + rng.normal(0, 0.35) * across - rim + 0.06 * clouds(rng, rows, columns, (8, 3))
    return field(np.dstack([colour * in_colour(shade.clip(0.1) * finger.cover), finger.cover]))


def _palm(rng: Generator, tone: Field, count: int, top: float, side: int) -> Field:
    """Draw a palm under the fingers, with the knuckles of those that are folded."""
    cover = np.zeros((side, side), np.float32)
    left = side / 2 - (count / 2 + rng.integers(5 - count)) * WIDTH
    for knuckle in range(4):
        centre = round(left + (knuckle + 0.5) * WIDTH), round(top + rng.uniform(0.2, 0.6) * WIDTH)
        cv2.line(cover, centre, (centre[0], side), 1, round(1.15 * WIDTH))
    cover = blurred(cover, 2)
    shade = rng.uniform(0.75, 1.05) + 0.08 * clouds(rng, side, side, (14, 14))
    return field(np.dstack([in_colour(shade * cover, tone), cover]))


def _lay(front: Field, back: Field) -> None:
    back *= cv2.merge([1 - front[..., 3]] * back.shape[2])
    back += front[..., : back.shape[2]]


def _placed(rng: Generator, hand: Field, joints: list[Field], scene: Field) -> tuple[Field, Field]:
    """Lay the hand over the scene with its shadow. Return the scene and the boxes' corners."""
    frame = np.array(scene.shape[1::-1])
    angle = rng.normal(0, 12) + rng.choice([0, 0, 90, 180, 270, *rng.uniform(0, 360, 5)])
    turn = cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2] * (rng.choice([-1, 1]), 1)
    turn *= (rng.uniform(0.88, 1.12), 1)
    points = np.vstack(joints) @ turn.T
    extent = np.ptp(points, axis=0)
    widest = min(_WIDEST * frame.max() / WIDTH, (frame / extent).min() * 1.05)
    narrowest = min(_NARROWEST * frame.max() / WIDTH, widest)
    zoom = narrowest * (widest / narrowest) ** (rng.random() ** 0.75)
    shift = (frame - zoom * extent) * rng.beta(1.5, 1.5, 2) - zoom * points.min(axis=0)
    front = field(cv2.warpAffine(hand, np.column_stack([zoom * turn, shift]), frame.tolist()))
    front = blurred(front, max(0.5, zoom * rng.exponential(0.8)))

    offset = np.column_stack([np.eye(2), rng.normal(0, 0.4 * zoom * WIDTH, 2)])
    shadow = cv2.warpAffine(np.ascontiguousarray(front[..., 3]), offset, frame.tolist())
    scene *= in_colour(1 - blurred(shadow, rng.uniform(1, 7)) * max(0.0, rng.uniform(-0.4, 0.7)))
    _lay(front, scene)

    moved = [joint @ turn.T * zoom + shift for joint in joints]
    whole = np.array([(joint.min(axis=0), joint.max(axis=0)) for joint in moved])
    seen = whole.clip(0, frame)
    share = np.ptp(seen, axis=1).prod(axis=1) / np.ptp(whole, axis=1).prod(axis=1)
    return scene, field(seen[share >= _LEAST_IN_VIEW].reshape(-1, 4))
