"""How far a head is turned, from five landmarks: the eyes, the nose's tip and the mouth's corners.

The eyes and the mouth's corners lie nearly in one plane, and the tip of the nose stands out from
it. The turn is the nose's sideways position within that plane. Tilting a flat picture moves all
five points together and leaves that position as it is, so only a face with depth can change it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_FRONTAL = np.array([(-0.5, 0), (0.5, 0), (-0.4, 1.1), (0.4, 1.1)])
"""Where the eyes and the mouth's corners lie in a frontal face, in distances between the eyes."""
_NOSE_LENGTH = 0.35
"""How far the tip of the nose stands out, in distances between the eyes."""


class Pose(NamedTuple):
    turn: float
    """About 0 for a frontal face, and 0.2 or more for a clear turn.

    It is positive if the nose points to the right of the picture, which is the person's own left.
    """
    breadth: float
    """The distance between the eyes, as a multiple of their distance from the mouth."""


def head_pose(landmarks: NDArray[np.float64]) -> Pose:
    points = np.column_stack([landmarks - landmarks.mean(axis=0), np.ones(len(landmarks))])
    to_frontal = np.linalg.lstsq(points[[0, 1, 3, 4]], _FRONTAL)[0]
    across, down = landmarks[1] - landmarks[0], (landmarks[3:] - landmarks[:2]).mean(axis=0)
    breadth = abs(np.linalg.det([across, down])) / max(down @ down, 1e-9)
    return Pose(float(points[2] @ to_frontal[:, 0]), float(breadth))


def turn_for_narrowing(before: Pose, after: Pose, nose_length: float) -> float:
    """Return the change of turn that a face with this nose shows when it narrows so much.

    A tilted picture narrows as a turning head does, but its turn changes only by chance.
    """
    cosine = min(after.breadth / max(before.breadth, 1e-9), 1)
    return nose_length * math.tan(math.acos(cosine))


def yaw_degrees(turn: float) -> float:
    """Estimate by how many degrees a head with this turn faces away from the camera."""
    return math.degrees(math.atan2(abs(turn), _NOSE_LENGTH))
