"""Fingers without their background, either drawn or cut out of a photo, to compose scenes from."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from padlab.data.synthetic import skin
from padlab.data.synthetic.fields import Field, field, grid
from padlab.data.synthetic.media import as_float_image, blurred
from padlab.data.synthetic.scene import lit
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.fingertips.outline import TOP_JOINT

WIDTH = 64
"""A cut-out finger is this many pixels wide."""
_ROWS, _COLUMNS = round(4.5 * WIDTH), round(1.5 * WIDTH)
_TIP = field([_COLUMNS / 2, 0.1 * WIDTH])
_REPEATED = 0.7
"""Below the top joint, a photographed finger repeats this much of that joint, in finger widths."""


@dataclass(frozen=True)
class Cutout:
    """A finger that points up, in the middle of its picture and with its tip at the top."""

    colour: Field
    cover: Field
    """A mask that is 1 on the finger and 0 beside it."""
    top_joint: Field
    """Points on the outline from the tip to the first crease."""


def drawn_cutout(rng: Generator) -> Cutout:
    finger = skin.draw_finger(rng, "medium")
    scale = WIDTH / skin.WIDTH
    colour, cover = (
        field(cv2.resize(plane, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
        for plane in (lit(rng, finger, rng.choice(["indoor", "outdoor"])), finger.cover)
    )
    return Cutout(colour, cover, finger.top_joint[:, 0] * scale)


def photographed_cutout(photo: Pixels, outline: Field) -> Cutout:
    """Cut out the top joint that the default finder outlined, and lengthen it to a whole finger."""
    tip = outline[len(outline) // 2]
    down = ((outline[0] + outline[-1]) / 2 - tip) / (TOP_JOINT * WIDTH)
    axes = np.column_stack([(down[1], -down[0]), down])
    scale = min(1 / float(np.linalg.norm(down)), 1)
    small = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    to_small = scale * np.column_stack([axes, tip - axes @ _TIP])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = _COLUMNS, _ROWS
    colour = cv2.warpAffine(small, to_small, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    top_joint = field((outline - tip) @ np.linalg.inv(axes).T + _TIP)
    cover = np.zeros((_ROWS, _COLUMNS), np.float32)
    cv2.fillPoly(cover, [top_joint.round().astype(np.int32)], 1)

    y, base = grid(_ROWS, _COLUMNS)[1][:, 0], top_joint[[0, -1], 1].min() - 2
    stretch = _REPEATED * WIDTH
    back = stretch - np.abs((y - base) / 2 % (2 * stretch) - stretch)
    rows = np.where(y < base, y, base - back).astype(int)
    # The mask shrinks a little, to leave behind most of the old background along its edge.
    cover = (2 * blurred(cover[rows], 1.5) - 1).clip(0, 1)
    return Cutout(as_float_image(np.asarray(colour[rows], np.uint8)), cover, top_joint)
