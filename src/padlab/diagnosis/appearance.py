"""Measuring a picture's brightness, and its face's size, sharpness, yaw and skin lightness."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from padlab.runtime.checking import measures
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.crops import cut, resize, window
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.faces import FaceFinder
from padlab.runtime.pose import head_pose, yaw_degrees

_CROP_SCALE, _CROP_SIDE = 1.4, 128
_CHEEK_RADIUS = 0.14
_LEAST_SURROUNDINGS = 0.2


def measured(image: Pixels, face: Box | None, finder: FaceFinder | None) -> dict[str, float]:
    """Return the measures by column name. Without a face or a finder, only brightness is given."""
    found = {"brightness": round(_brightness(image, face))}
    if face is None or finder is None:
        return dict(found)
    points = finder.landmarks(image, face)
    return found | {
        "face_width": round(face.width),
        "sharpness": round(
            float(measures.sharpness(measures.thumbnail(cut(image, face, 1, "box")))), 2
        ),
        "yaw": round(yaw_degrees(head_pose(points).turn)),
        "skin_lightness": round(_skin_lightness(image, face, points)),
    }


def _brightness(image: Pixels, face: Box | None) -> float:
    """Return the mean grey level around the face, so that dark skin is not read as dim light."""
    grey = cv2.cvtColor(measures.thumbnail(image), cv2.COLOR_RGB2GRAY)
    around = np.ones(grey.shape, bool)
    if face is not None:
        x, y, width, height = np.multiply(face, len(grey)) / (image.shape[1::-1] * 2)
        around[max(int(y), 0) : math.ceil(y + height), max(int(x), 0) : math.ceil(x + width)] = (
            False
        )
    return float(grey[around].mean() if around.mean() >= _LEAST_SURROUNDINGS else grey.mean())


def _skin_lightness(image: Pixels, face: Box, points: NDArray[np.float64]) -> float:
    """Return the CIE L* of the cheeks, with the picture's highlights taken as white.

    That corrects for a low exposure. It cannot correct for a face that is lit differently from its
    surroundings.
    """
    left, top, side, _ = window(image.shape[1], image.shape[0], face, _CROP_SCALE)
    crop = resize(cut(image, face, _CROP_SCALE), _CROP_SIDE, _CROP_SIDE)
    points = (points - (left, top)) * _CROP_SIDE / side
    cheeks = np.zeros(crop.shape[:2], np.uint8)
    radius = max(2, round(_CHEEK_RADIUS * float(np.linalg.norm(points[1] - points[0]))))
    for centre in (0.55 * points[:2] + 0.45 * points[3:]).clip(0, len(crop) - 1):
        cv2.circle(cheeks, centre.round().astype(int).tolist(), radius, (1,), cv2.FILLED)
    white = max(measures.highlights(measures.thumbnail(image)), 1)
    levelled = (crop.astype(np.float32) / white).clip(0, 1)
    return float(np.median(cv2.cvtColor(levelled, cv2.COLOR_RGB2LAB)[cheeks > 0, 0]))
