"""Fitting a finger's outline to the edges near a guess, and scoring how finger-like it is."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from padlab.runtime.imaging.fingertips.cues import (
    WITHOUT_SHADING,
    Edges,
    Floats,
    facing,
    floats,
    rising,
    skin_likeness,
)
from padlab.runtime.imaging.fingertips.search import Guess, model_outline

TOP_JOINT = 1.7
"""The top joint is taken to be this many finger widths long.

Its crease is often too faint to find.
"""

_SIDE, _CAP, _STRETCH = 12, 25, 6
"""The numbers of the outline's points: along each side, around the tip, and between two bends."""
_ACROSS, _ALONG, _NORMAL = (values[:, None] for values in model_outline(_SIDE, _CAP, 1.9))
_PARTS = (slice(0, 13), slice(12, 21), slice(20, 29), slice(28, 37), slice(36, 49))
"""The outline's parts are a side, a shoulder, the tip, the other shoulder and the other side."""
_TIP = _PARTS[2]
_SAMPLING = 24
"""A finger is this many pixels wide in the upright patch that is examined."""
_SHIFTS = floats(np.arange(-5, 6) / _SAMPLING)
_PATCH_ACROSS, _PATCH_ALONG = (
    floats(axis / _SAMPLING) for axis in np.meshgrid(np.arange(-24, 25), np.arange(-12, 73))
)


@dataclass(frozen=True)
class Fingertip:
    confidence: float
    outline: Floats
    """The points around the top joint, from the base of one side to that of the other."""


class _Patch:
    """A patch shows a guess's surroundings with the tip at the top. Its unit is a finger width."""

    def __init__(self, pyramid: list[Floats], guess: Guess) -> None:
        level = int(np.clip(np.log2(guess.width / _SAMPLING) + 0.3, 0, len(pyramid) - 1))
        points = guess.place(_PATCH_ACROSS, _PATCH_ALONG)
        x, y = points[..., 0], points[..., 1]
        rows, columns = pyramid[0].shape[:2]
        self.colours = _interpolated(pyramid[level], x / 2**level, y / 2**level)
        self.in_frame = floats((x >= 0) & (x < columns) & (y >= 0) & (y < rows))
        self.edges = Edges(self.colours)

    def support(self, across: Floats, along: Floats) -> Floats:
        """Return how surely an edge runs along the model outline at each of these points."""
        planes = (_sample(plane, across, along) for plane in self.edges.planes)
        return facing(*planes, normal=_NORMAL)


def fit_outline(pyramid: list[Floats], guess: Guess) -> Fingertip:
    """Fit an outline near a guess, and return it with a confidence.

    `pyramid` holds the picture's log colours, with each level half the size of the one before.
    """
    patch = _Patch(pyramid, guess)
    across, along = _snap_to_edges(patch)
    width = float((across[::-1] - across)[:_SIDE].mean())
    # Large shapes are favoured, since a finger photo is a close-up and clutter has many small
    # shapes that look like fingers.
    prominence = rising(width * guess.width / np.sqrt(pyramid[0][..., 0].size), -0.04, 0.25)
    confidence = (
        prominence * _outline_score(patch, across, along) * _skin_score(patch, across, along)
    )
    confidence *= _smoothness_score(patch, float(across.mean()), float(along.min()), width)
    base = along.min() + TOP_JOINT * width
    along = np.minimum(along, base)
    along[[0, -1]] = base
    return Fingertip(float(confidence), guess.place(across[:, 0], along[:, 0]))


def _snap_to_edges(patch: _Patch) -> tuple[Floats, Floats]:
    across, along = _ACROSS + np.cos(_NORMAL) * _SHIFTS, _ALONG + np.sin(_NORMAL) * _SHIFTS
    strength = _sample(patch.edges.strength, across, along)
    # The edge's strength pulls the outline onto its crest, and off the shading beside it.
    gain = patch.support(across, along) * (1 + strength / (strength + 0.1))
    path = _best_path(np.where(_sample(patch.in_frame, across, along) > 0.5, gain, 0.5))[:, None]
    return np.take_along_axis(across, path, 1), np.take_along_axis(along, path, 1)


def _outline_score(patch: _Patch, across: Floats, along: Floats) -> float:
    """Score from 0 to 1 how complete and how distinct the outline is."""
    seen = _sample(patch.in_frame, across, along) > 0.5
    support = np.where(seen, patch.support(across, along), 0.4)
    every_part = np.prod([support[part].mean() for part in _PARTS]) ** (1 / len(_PARTS))
    crest = np.median(_sample(patch.edges.strength, across, along))
    return float(
        rising(every_part, 0.38, 0.85)
        * rising(np.percentile(support, 15), -0.8, 0.55)
        * rising(crest, -0.05, 0.2)
        * rising(seen.mean(), 0.5, 0.9)
    )


def _skin_score(patch: _Patch, across: Floats, along: Floats) -> float:
    """Score from 0 to 1 whether the inside is even skin, ending at the tip and joining a hand."""
    axis = (across + across[::-1]) / 2
    depths = floats([0.1, 0.4, 0.7])
    within = axis + (across - axis) * depths, along + np.maximum(0.7 - along, 0) * (1 - depths)
    inside = _sample(patch.colours, *within)
    skin = np.median(inside.reshape(-1, 3), axis=0)
    mottling = np.linalg.norm((inside - skin) * (0.2, 1, 1), axis=-1).mean()
    roughness = np.percentile(_sample(patch.edges.roughness, *within), 90)

    around = across + 0.15 * np.cos(_NORMAL), along + 0.15 * np.sin(_NORMAL)
    contrast = np.linalg.norm(_sample(patch.colours, *around)[:, 0] - inside[:, -1], axis=-1)
    # A crease can pass for a tip, but has skin on both sides.
    at_tip = np.median(contrast[_TIP])
    ends = rising(at_tip, -0.05, 0.15) * rising(at_tip / (np.median(contrast) + 1e-6), -0.1, 0.6)

    further = np.meshgrid(axis[0] + floats([-0.15, 0, 0.15]), floats([2.1, 2.4, 2.7, 2.95]))
    change = np.linalg.norm((_sample(patch.colours, *further) - skin) * WITHOUT_SHADING, axis=-1)
    goes_on = rising((change * _sample(patch.in_frame, *further)).mean(), 1.4, 0.3)
    even = rising(mottling, 0.6, 0.15) * rising(roughness, 0.3, 0.08)
    return float(skin_likeness(inside).mean() * even * ends * goes_on)


def _smoothness_score(patch: _Patch, axis: float, tip: float, width: float) -> float:
    """Score from 0 to 1 how little the lightness varies along the finger.

    Shading varies only across a finger, whereas a face's features vary in both directions.
    """
    across = floats(axis + width * np.linspace(-0.35, 0.35, 13))
    along = floats(tip + width * np.linspace(0.35, 1.6, 26))
    lightness = _sample(patch.colours, *np.meshgrid(across, along))[..., 0]
    return float(rising(np.abs(lightness[2:] - lightness[:-2]).mean(), 0.13, 0.045))


def _sample(plane: Floats, across: Floats, along: Floats) -> Floats:
    left, top = _PATCH_ACROSS[0, 0], _PATCH_ALONG[0, 0]
    return _interpolated(plane, (across - left) * _SAMPLING, (along - top) * _SAMPLING)


def _interpolated(plane: Floats, x: Floats, y: Floats) -> Floats:
    return floats(cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def _best_path(gain: Floats) -> NDArray[np.intp]:
    """Return each outline point's shift, on the path of straight stretches with the most gain."""
    shifts = np.arange(gain.shape[1])
    start, end = shifts[:, None, None], shifts[None, :, None]
    lines = np.rint(start + (end - start) * np.arange(_STRETCH) / _STRETCH).astype(int)
    stiffness = 0.12 * (end - start)[..., 0] ** 2
    total, previous = np.zeros(len(shifts)), []
    for first in range(0, len(gain) - 1, _STRETCH):
        reached = total[:, None] + gain[first + np.arange(_STRETCH), lines].sum(axis=-1) - stiffness
        previous.append(reached.argmax(axis=0))
        total = reached.max(axis=0)
    path = [(total + gain[-1]).argmax()]
    for came_from in reversed(previous):
        path = [*lines[came_from[path[0]], path[0]], *path]
    return np.array(path)
