"""Simulate prints and screens from as close as a finger is held, where dots and pixels show.

The module `media` simulates them at a face's distance. `strength` runs from 0 to 1.
"""

import numpy as np
from numpy.random import Generator

from padlab.data.synthetic.fields import Field, clouds, in_colour, ramp, recolour
from padlab.data.synthetic.media import blurred

STRENGTHS = (0.15, 1.0)
"""The range that strengths are drawn from. A weaker recapture would not show."""


def printed(rng: Generator, scene: Field, strength: float) -> Field:
    """Simulate a print: duller colour, lost detail, halftone dots, paper grain and banding."""
    size = len(scene)
    gains = (1 - 0.14 * strength) * rng.normal(1, 0.03 * strength, 3)
    inked = recolour(scene, saturation=1 - 0.25 * strength, gains=gains, lift=0.08 * strength)
    angle, frequency = rng.uniform(0, np.pi), 2 * np.pi / rng.uniform(4.5, 7)
    dots = np.cos(ramp(size, angle) * frequency) + np.cos(ramp(size, angle + 1.57) * frequency)
    grain = clouds(rng, size, size, (size // 3 + 1, size // 3 + 1))
    bands = clouds(rng, size, size, (40, 1))
    paper = 1 + strength * (0.035 * dots + 0.025 * grain + 0.012 * bands)
    return blurred(inked, 0.4 + 0.9 * strength) * in_colour(paper)


def displayed(rng: Generator, scene: Field, strength: float) -> Field:
    """Simulate a screen: a cold backlight, the pixel grid, coloured moiré and a reflection."""
    size = len(scene)
    gains = 1 + strength * (np.array([-0.06, -0.02, 0.05]) + rng.normal(0, 0.015, 3))
    shown = recolour(scene, saturation=1 + 0.15 * strength, gains=gains, lift=0.03 * strength)
    beat = ramp(size, rng.uniform(0, np.pi)) * (2 * np.pi / rng.uniform(7, 20))
    beat += rng.uniform(1, 5) * clouds(rng, size, size, (3, 3))
    pixels = np.cos(ramp(size, rng.normal(0, 0.05)) * (2 * np.pi / rng.uniform(3, 4.5)))
    moire = in_colour(np.cos(beat), (0.05, 0.04, 0.03)) + in_colour(
        np.sin(beat), (0.02, -0.01, 0.02)
    )
    glass = in_colour(0.035 * strength * np.maximum(clouds(rng, size, size, (3, 3)), 0))
    pattern = 1 + strength * (moire + in_colour(0.04 * pixels))
    return blurred(shown, 0.4 + 0.5 * strength) * pattern + glass


RECAPTURES = {"print": printed, "screen": displayed}
