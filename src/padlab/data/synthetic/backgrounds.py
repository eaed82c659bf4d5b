"""Draw the background behind a generated finger."""

import cv2
import numpy as np
from numpy.random import Generator

from padlab.data.synthetic.fields import Field, clouds, field, in_colour, ramp
from padlab.data.synthetic.media import blurred


def wall(rng: Generator, size: int) -> Field:
    colour = rng.uniform(0.35, 0.88) * rng.normal(1, 0.05, 3)
    return in_colour(1 + 0.025 * clouds(rng, size, size, (4, 4)), colour)


def wood(rng: Generator, size: int) -> Field:
    grain = 0.07 * clouds(rng, size, size, (3, 18)) + 0.05 * clouds(rng, size, size, (6, 70))
    grain = np.ascontiguousarray(grain.T) if rng.random() < 0.5 else grain
    return in_colour(1 + grain, np.array([0.72, 0.54, 0.34]) * rng.uniform(0.45, 1.15))


def tiles(rng: Generator, size: int) -> Field:
    angle, pitch = rng.uniform(0, np.pi), size / rng.uniform(3, 8)
    first, second = (np.cos(ramp(size, a) * (2 * np.pi / pitch)) for a in (angle, angle + 1.57))
    joints = np.clip((np.maximum(first, second) - 0.85) * 10, 0, 1)
    face, grout = _paint(rng), _paint(rng)
    return in_colour(1 - joints, face) + in_colour(joints, grout)


def room(rng: Generator, size: int) -> Field:
    """Draw overlapping shapes that stand for furniture, books and cables."""
    picture = wall(rng, size)
    for _ in range(rng.integers(15, 45)):
        centre = rng.uniform(0, size, 2).tolist()
        extent = (size * rng.uniform(0.1, 0.75, 2) ** 2).tolist()
        shape, colour = (centre, extent, rng.uniform(0, 180)), _paint(rng).tolist()
        if rng.random() < 0.7:
            cv2.fillConvexPoly(picture, cv2.boxPoints(shape).astype(np.int32), colour)
        else:
            cv2.ellipse(picture, shape, colour, int(rng.choice([-1, 3])))
    return picture * in_colour(1 + 0.1 * clouds(rng, size, size, (9, 9)))


def foliage(rng: Generator, size: int) -> Field:
    leaves = clouds(rng, size, size, (7, 7)) + 0.8 * clouds(rng, size, size, (24, 24))
    sky = np.clip(leaves - rng.uniform(0.6, 2), 0, 1)
    green = np.array([0.3, 0.42, 0.2]) * rng.normal(1, 0.15, 3)
    return in_colour((1 + 0.3 * leaves) * (1 - sky), green) + in_colour(sky, (0.78, 0.86, 0.95))


def _paint(rng: Generator) -> Field:
    return field(np.clip(rng.uniform(0.1, 0.85) + rng.normal(0, rng.uniform(0, 0.16), 3), 0, 1))


_PLACES = {
    "indoor": (wall, wall, wood, tiles, room, room),
    "outdoor": (wall, wall, tiles, foliage, foliage, room),
}


def draw_background(rng: Generator, size: int, lighting: str) -> Field:
    # Half size is enough, since a lens that is focused on a finger blurs the background anyway.
    places, half = _PLACES[lighting], size // 2
    picture = places[rng.integers(len(places))](rng, half)
    picture *= in_colour(1 + ramp(half, rng.uniform(0, 2 * np.pi)) * (rng.uniform(0, 0.3) / half))
    return field(cv2.resize(blurred(picture, half * rng.uniform(0.003, 0.014)), (size, size)))
