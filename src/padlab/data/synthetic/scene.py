"""Pose and light a generated finger in front of a background."""

import cv2
import numpy as np
from numpy.random import Generator

from padlab.data.synthetic.backgrounds import draw_background
from padlab.data.synthetic.fields import Field, field, in_colour, recolour
from padlab.data.synthetic.media import blurred
from padlab.data.synthetic.skin import TIP, WIDTH, Finger
from padlab.runtime.imaging.boxes import Box


def draw_scene(
    rng: Generator, finger: Finger, size: int, lighting: str, background: Field | None = None
) -> tuple[Field, Box]:
    """Return the scene, and the box around the top joint of the finger."""
    pose, box = _pose(rng, finger, size)
    skin = field(cv2.warpAffine(lit(rng, finger, lighting), pose, (size, size)))
    cover = blurred(field(cv2.warpAffine(finger.cover, pose, (size, size))), size / 450)
    behind = (1 - cover) * (1 - _shadow(rng, cover))
    if background is None:
        background = draw_background(rng, size, lighting)
    scene = skin * in_colour(cover) + background * in_colour(behind)
    if lighting == "indoor":
        warmth, exposure = rng.uniform(-0.01, 0.06), rng.uniform(0.72, 1.05)
    else:
        warmth, exposure = rng.uniform(-0.04, 0.02), rng.uniform(0.9, 1.15)
    gains = exposure * np.array([1 + warmth, 1, 1 - warmth])
    return recolour(scene, saturation=1, gains=gains), box


def _pose(rng: Generator, finger: Finger, size: int) -> tuple[Field, Box]:
    """Choose a pose with the top joint in view, and return its affine matrix and box.

    Half of the poses are nearly upright, as people hold a finger. The rest are at any angle.
    """
    angle = rng.normal(0, 12) if rng.random() < 0.5 else rng.uniform(0, 360)
    pose = field(cv2.getRotationMatrix2D(TIP, angle, rng.uniform(0.27, 0.4) * size / WIDTH))
    outline = cv2.transform(finger.top_joint, pose)[:, 0]
    corner, extent = outline.min(axis=0), np.ptp(outline, axis=0)
    placed = (size - extent) * rng.uniform(0.25, 0.75, 2)
    pose[:, 2] += placed - corner
    return pose, Box(*placed.tolist(), *extent.tolist())


def lit(rng: Generator, finger: Finger, lighting: str) -> Field:
    light = np.array([*rng.uniform(-0.6, 0.6, 2), 1])
    facing = np.maximum(
        field(cv2.transform(finger.normals, light[None] / np.hypot.reduce(light))), 0
    )
    direct = rng.uniform(0.3, 0.5) if lighting == "indoor" else rng.uniform(0.4, 0.6)
    shade = (1.04 - direct + direct * facing) * (1 + rng.uniform(0.035, 0.07) * finger.ridges)
    gloss = rng.uniform(0.02, 0.11) * np.exp(14 * (facing - 1)) * (1 + 0.8 * finger.ridges)
    return finger.colour * in_colour(shade) + in_colour(gloss)


def _shadow(rng: Generator, cover: Field) -> Field:
    small = cv2.resize(cover, (48, 48), interpolation=cv2.INTER_AREA)
    shift = np.column_stack([np.eye(2), rng.uniform(-7, 7, 2)])
    cast = field(cv2.warpAffine(small, shift, (48, 48), borderMode=cv2.BORDER_REPLICATE))
    soft = blurred(cast, rng.uniform(0.8, 3)) * max(0.0, rng.uniform(-0.2, 0.4))
    return field(cv2.resize(soft, cover.shape))
