"""Draw one subject's finger, flat and pointing up: its outline, colour, creases and ridges."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from padlab.data.synthetic.fields import Field, clouds, field, grid, in_colour

SKIN_TONES = {
    "light": (0.90, 0.70, 0.61),
    "medium": (0.78, 0.56, 0.44),
    "brown": (0.61, 0.41, 0.30),
    "dark": (0.42, 0.27, 0.21),
}
WIDTH = 176
"""The finger's width at the top joint, in pixels of its own drawing."""
_ROWS, _COLUMNS = round(4.6 * WIDTH), round(1.3 * WIDTH)
TIP = (_COLUMNS / 2, 0.05 * WIDTH)


@dataclass(frozen=True)
class Finger:
    colour: Field
    cover: Field
    """A mask that is 1 on the finger and 0 beside it."""
    normals: Field
    ridges: Field
    top_joint: Field
    """Points on the outline from the tip to the first crease."""


def any_skin_tone(rng: Generator) -> Field:
    """Return a colour between the lightest and the darkest skin, as cameras may render it."""
    light, dark = field(SKIN_TONES["light"]), field(SKIN_TONES["dark"])
    tone = light + rng.uniform(-0.15, 1.25) * (dark - light)
    tone = tone.mean() + rng.uniform(0.4, 1.6) * (tone - tone.mean())
    return field(tone * rng.normal(1, 0.03, 3)).clip(0.03, 1)


def draw_finger(rng: Generator, skin_tone: str) -> Finger:
    x, y = grid(_ROWS, _COLUMNS)
    across, along = (x - TIP[0]) / WIDTH, (y - TIP[1]) / WIDTH
    joint = rng.uniform(1.5, 1.9)
    across = across - rng.uniform(-0.006, 0.006) * along**2
    half = _half_width(rng, along, joint)
    cover = np.clip((half - np.abs(across)) * WIDTH, 0, 1)

    side = np.clip(across / np.maximum(half, 0.3), -1, 1) * 0.92
    end = -(np.clip(1 - along / 0.6, 0, 1) ** 1.5) * 0.85
    for crease in (joint, joint + 1.4):  # The pads swell between the creases.
        end = end - 0.9 * (along - crease) * np.exp(-(((along - crease) / 0.3) ** 2))
    end = np.broadcast_to(end, side.shape)
    facing = np.sqrt(np.clip(1 - side**2 - end**2, 0.02, 1))

    ridges = _ridges(rng, across, along, joint)
    creases = _creases(rng, across, along, joint)
    flush = 0.9 * np.exp(-along / 1.1) + 1.2 * (1 - facing) + creases
    flush += 0.2 * clouds(rng, _ROWS, _COLUMNS, (16, 5))
    lightness = 1 + 0.018 * clouds(rng, _ROWS, _COLUMNS, (50, 14)) - 0.2 * creases
    base = field(SKIN_TONES[skin_tone]) * rng.uniform(0.94, 1.06) * rng.normal(1, 0.015, 3)
    colour = in_colour(lightness, base) + in_colour(flush - 0.5, base * (0.0, -0.09, -0.07))

    rows, columns = np.nonzero(cover[: round(TIP[1] + joint * WIDTH)] > 0.5)
    outline = cv2.convexHull(field(np.column_stack([columns, rows])))
    normals = field(np.dstack([side, end, facing]))
    return Finger(colour, cover, normals, ridges, field(outline))


def _half_width(rng: Generator, along: Field, joint: float) -> Field:
    cap, bluntness = rng.uniform(0.48, 0.68), rng.uniform(1.9, 2.3)
    rounding = (1 - np.clip(1 - along / cap, 0, 1) ** bluntness) ** (1 / bluntness)
    taper = 0.5 + rng.uniform(0.025, 0.06) * np.tanh(along - joint + 0.3)
    waist = 0.012 * np.exp(-(((along - joint) / 0.18) ** 2))
    return field(rounding * (taper - waist))


def _ridges(rng: Generator, across: Field, along: Field, joint: float) -> Field:
    """Draw a whorl, a loop or an arch as a wave. Spirals in its phase make the minutiae."""
    x = across - rng.uniform(-0.08, 0.08)
    y = along - joint * rng.uniform(0.45, 0.58)
    pattern = rng.choice(["whorl", "loop", "arch"], p=[0.35, 0.5, 0.15])
    if pattern == "whorl":
        distance = np.hypot(x, y * rng.uniform(0.75, 0.95))
    elif pattern == "loop":
        slant = rng.uniform(-0.7, 0.7)
        distance = np.hypot(x - slant * np.maximum(y, 0), np.minimum(y, 0) * 0.9)
    else:
        distance = np.abs(y + 0.25 * np.exp(-((x / 0.28) ** 2)) - 0.4)
    # Towards the crease every pattern gives way to ridges that run straight across.
    straight = np.clip((y - 0.15) / 0.55, 0, 1)
    distance = (1 - straight) * distance + straight * (y - 0.1 + 0.2 * x**2)
    phase = 2 * np.pi * rng.uniform(27, 33) * distance
    phase += 1.1 * clouds(rng, _ROWS, _COLUMNS, (30, 9))
    for number in range(24):
        at_x, at_y = rng.uniform(-0.45, 0.45), rng.uniform(0.1, joint + 0.6)
        phase += (-1) ** number * np.arctan2(along - at_y, across - at_x)
    wear = np.clip(0.8 + 0.25 * clouds(rng, _ROWS, _COLUMNS, (40, 12)), 0.1, 1.2)
    return field(np.cos(phase) * wear * np.where(along < joint, 1, 0.6))


def _creases(rng: Generator, across: Field, along: Field, joint: float) -> Field:
    """Draw the creases at the joints, and a few fine wrinkles."""
    folds = [(joint, 0.022, 0.9), (joint + 1.35, 0.02, 0.9), (joint + 1.48, 0.018, 0.7)]
    folds += [(joint + rng.uniform(-0.12, 0.12), 0.01, 0.4)]
    folds += [(rng.uniform(0.9, 4), 0.007, rng.uniform(0.15, 0.35)) for _ in range(5)]
    depth = np.zeros_like(across)
    for position, spread, strength in folds:
        line = position - rng.uniform(-0.1, 0.25) * across**2 + rng.uniform(-0.06, 0.06) * across
        line += 0.006 * clouds(rng, 1, _COLUMNS, (1, 9))
        fading = np.clip(0.8 + 0.3 * clouds(rng, 1, _COLUMNS, (1, 5)), 0, 1.2)
        depth += strength * fading / (1 + ((along - line) / spread) ** 2)
    return depth
