"""The default fingertip finder, which needs no training and no weights."""

import cv2
import numpy as np

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.fingertips.cues import Floats, floats, log_colours
from padlab.runtime.imaging.fingertips.outline import Fingertip, fit_outline
from padlab.runtime.imaging.fingertips.search import search

_WORKING_SIDE = 320
"""The search runs on a copy that has as many pixels as a square with this side."""
_NARROWEST = 22
"""The narrowest finger that is looked for is this many pixels wide in that copy."""
_GUESSES = 24
_MIN_CONFIDENCE = 0.2
_RIVAL_SHARE = 0.6
"""Any further finger needs at least this share of the best finger's confidence."""


class OutlineFinder:
    def find(self, image: Pixels) -> list[Box]:
        """Return a box around the top joint of each finger, most confident first.

        The boxes are in pixels of the full image.
        """
        return [box_around(outline) for outline in self.outlines(image)]

    def outlines(self, image: Pixels) -> list[Floats]:
        """Return the points around each top joint, as `Fingertip.outline` orders them."""
        height, width = image.shape[:2]
        scale = _WORKING_SIDE / np.sqrt(height * width)
        size = round(width * scale), round(height * scale)
        if min(*size, height, width) <= _NARROWEST:
            return []
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        small = np.asarray(cv2.resize(image, size, interpolation=method), np.uint8)
        return [
            np.clip((fingertip.outline.astype(float) + 0.5) / scale, 0, (width, height))
            for fingertip in _fingertips(small)
        ]


def box_around(points: Floats) -> Box:
    corner, extent = points.min(axis=0), np.ptp(points, axis=0)
    return Box(*(round(float(value), 1) for value in (*corner, *extent)))


def _fingertips(image: Pixels) -> list[Fingertip]:
    pyramid = [log_colours(image)]
    for _ in range(3):
        pyramid.append(floats(cv2.pyrDown(pyramid[-1])))
    fitted = [
        fit_outline(pyramid, guess) for guess in search(pyramid[0], _NARROWEST, most=_GUESSES)
    ]
    kept: list[Fingertip] = []
    for fingertip in sorted(fitted, key=lambda fingertip: -fingertip.confidence):
        needed = max(_MIN_CONFIDENCE, _RIVAL_SHARE * kept[0].confidence if kept else 0)
        again = any(_lies_on(fingertip, other) or _lies_on(other, fingertip) for other in kept)
        if fingertip.confidence >= needed and not again:
            kept.append(fingertip)
    return kept


def _lies_on(part: Fingertip, finger: Fingertip) -> bool:
    """Return whether the middle of `part` lies on the finger, down to about the knuckle."""
    outline = finger.outline
    down = (outline[0] + outline[-1]) / 2 - outline[len(outline) // 2]
    whole = np.vstack([outline[0] + 2 * down, outline, outline[-1] + 2 * down])
    return cv2.pointPolygonTest(whole, part.outline.mean(axis=0).tolist(), False) >= 0
