"""A coarse search, over every size and direction, for a rounded end between two parallel sides."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from padlab.runtime.imaging.fingertips.cues import (
    Edges,
    Floats,
    facing,
    floats,
    rising,
    skin_likeness,
)

_WIDTH = 12
"""The picture is shrunk until a finger of the width sought is this many pixels wide."""
_WIDTH_STEP = 1.2
_DIRECTIONS = 24
_MARGIN = 2 * _WIDTH
_OUT_OF_FRAME = 0.3
"""A stretch of outline gets this score where it lies outside the picture."""
_CENTRE = 0.9
"""A guess's position is this many finger widths behind the tip."""


@dataclass(frozen=True)
class Guess:
    score: float
    x: float
    y: float
    width: float
    angle: float

    def place(self, across: Floats, along: Floats) -> Floats:
        """Convert distances beside the axis and behind the tip, in widths, to picture points."""
        cosine, sine = np.cos(self.angle), np.sin(self.angle)
        x = across * cosine - (along - _CENTRE) * sine
        y = across * sine + (along - _CENTRE) * cosine
        return floats(np.stack([self.x + self.width * x, self.y + self.width * y], axis=-1))


def model_outline(
    side_points: int, cap_points: int, length: float
) -> tuple[Floats, Floats, Floats]:
    """Return a typical finger's outline: each point's `across`, `along` and normal angle.

    The points run up one side, around the tip and down the other side.
    """
    turn = np.linspace(np.pi, 2 * np.pi, cap_points)
    side = np.linspace(0.55, length, side_points + 1)[1:]
    half = np.interp(side, (0.55, 1.5), (0.47, 0.52))
    across = np.concatenate([-half[::-1], 0.47 * np.cos(turn), half])
    along = np.concatenate([side[::-1], 0.55 * (1 + np.sin(turn)), side])
    normal = np.concatenate([np.full(side_points, np.pi), turn, np.zeros(side_points)])
    return floats(across), floats(along), floats(normal)


def _templates() -> Iterator[tuple[float, list[list[list[int]]], list[list[int]]]]:
    """Yield a template for each direction: its angle, its outline's parts and points inside it.

    Each point of the outline is (x, y, edge direction).
    """
    across, along, normal = model_outline(5, 9, 1.7)
    for angle in np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False):
        pose = Guess(0, _MARGIN, _MARGIN, _WIDTH, angle)
        bins = np.rint((normal + angle) * _DIRECTIONS / (2 * np.pi)) % (_DIRECTIONS // 2)
        points = np.column_stack([np.rint(pose.place(across, along)), bins]).astype(int).tolist()
        within = np.rint(pose.place(floats([0, 0, 0]), floats([0.45, 0.9, 1.35]))).astype(int)
        yield angle, [points[:5], points[5:10], points[9:14], points[14:]], within.tolist()


_TEMPLATES = list(_templates())


def search(colours: Floats, narrowest: float, *, most: int) -> list[Guess]:
    """Return up to `most` guesses that differ from each other, best first."""
    guesses: list[Guess] = []
    width = narrowest
    while width < min(colours.shape[:2]):
        guesses += _search_width(colours, width)
        width *= _WIDTH_STEP
    kept: list[Guess] = []
    for guess in sorted(guesses, key=lambda guess: -guess.score):
        if len(kept) < most and not any(_alike(guess, other) for other in kept):
            kept.append(guess)
    return kept


def _alike(a: Guess, b: Guess) -> bool:
    near = np.hypot(a.x - b.x, a.y - b.y) < 0.2 * a.width
    return bool(near and 0.8 < a.width / b.width < 1.25 and np.cos(a.angle - b.angle) > 0.9)


def _search_width(colours: Floats, width: float) -> Iterator[Guess]:
    scale = _WIDTH / width
    small = floats(cv2.resize(colours, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    rows, columns = small.shape[:2]
    edges = Edges(small)
    normals = np.linspace(0, np.pi, _DIRECTIONS // 2, endpoint=False)
    support = [_padded(facing(*edges.planes, normal=normal)) for normal in normals]
    flesh: Floats = rising(edges.roughness, 0.3, 0.05) * skin_likeness(small)
    flesh = _padded(floats(cv2.blur(flesh, (5, 5))))

    best, angles = np.zeros((2, rows, columns), np.float32)
    for angle, parts, within in _TEMPLATES:
        # The scores are multiplied, so that both sides and both shoulders must be present.
        score = np.ones_like(best)
        for part in parts:
            score *= sum(support[n][y : y + rows, x : x + columns] for x, y, n in part)
        for x, y in within:
            score *= flesh[y : y + rows, x : x + columns]
        np.copyto(angles, angle, where=score > best)
        np.maximum(best, score, out=best)
    ys, xs = np.nonzero((best == cv2.dilate(best, np.ones((5, 5)))) & (best > 0.02))
    for peak in np.argsort(-best[ys, xs], kind="stable")[:6]:
        x, y = xs[peak], ys[peak]
        centre = (x + 0.5) / scale - 0.5, (y + 0.5) / scale - 0.5
        # The score is weighted by width, or small shapes in clutter would crowd out the finger.
        yield Guess(float(best[y, x]) * width, *centre, width, float(angles[y, x]))


def _padded(plane: Floats) -> Floats:
    return np.pad(plane, _MARGIN, constant_values=_OUT_OF_FRAME)
