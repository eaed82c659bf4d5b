"""Draw the background behind a generated finger."""

import cv2
import numpy as np
from numpy.random import Generator

from padlab.data.synthetic.fields import Field, clouds, field, in_colour, ramp
from padlab.data.synthetic.media import blurred
from padlab.data.synthetic.skin import any_skin_tone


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


def _texture(rng: Generator, size: int) -> Field:
    """Draw cloth, carpet or stone, as noise at several scales."""
    picture = in_colour(np.ones((size, size), np.float32), _paint(rng))
    for _ in range(3):
        down, across = np.exp(rng.uniform(1, np.log(size), 2)).astype(int).tolist()
        noise = clouds(rng, size, size, (down, rng.choice([down, across])))
        picture *= 1 + in_colour(noise * rng.uniform(0, 0.2), rng.normal(1, 0.2, 3))
    return picture


def _backdrop(rng: Generator, size: int) -> Field:
    """Draw one plain colour, which may be black, white, vivid or that of skin."""
    colours = (rng.uniform(0, 1.1) * np.ones(3), rng.random(3), any_skin_tone(rng))
    return in_colour(1 + 0.03 * clouds(rng, size, size, (4, 4)), colours[rng.integers(3)])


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


def draw_clutter(rng: Generator, size: int) -> Field:
    """Draw any background, sharp or blurred, often with things that a finder could mistake."""
    places = (wall, wood, tiles, room, room, foliage, _texture, _texture, _backdrop, _backdrop)
    picture = places[rng.integers(len(places))](rng, size)
    for _ in range(max(0, int(rng.integers(-3, 4)))):
        cover, width = np.zeros((size, size), np.float32), size * rng.uniform(0.08, 0.55)
        sides = width, width * rng.uniform(1, 1.7)
        shape = rng.uniform(0, size, 2).tolist(), sides, rng.uniform(0, 180)
        if rng.random() < 0.6:
            cv2.ellipse(cover, shape, 1, cv2.FILLED)
        else:
            cv2.fillConvexPoly(cover, cv2.boxPoints(shape).astype(np.int32), 1)
        # Skin-coloured things with dark marks stand for faces, and the others for any object.
        marks = np.clip(clouds(rng, size, size, (round(6 * size / width),) * 2) - 0.7, 0, 0.7)
        colour = any_skin_tone(rng) if rng.random() < 0.6 else _paint(rng)
        thing = in_colour(1 - marks * rng.uniform(0.3, 1.2), colour)
        picture += in_colour(cover) * (thing - picture)
    return blurred(picture, size * rng.uniform(0.04, 0.12) ** 2)
