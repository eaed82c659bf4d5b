"""Running a fingertip finder from `padlab roi train` on ONNX Runtime.

The graph takes `image`, one square of RGB bytes. It outputs `boxes`, as left, top, right and bottom
in that square's pixels, and their `scores`, best first.
"""

import cv2
import numpy as np

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.fingertips.cues import Floats
from padlab.support.sessions import open_session

IMAGE, BOXES, SCORES = "image", "boxes", "scores"
PADDING = 128
LEAST_CONFIDENCE = 0.5


def letterbox(image: Pixels, size: int) -> tuple[Pixels, float]:
    """Fit the image into the top left of a grey square. Return the square and the scale."""
    scale = size / max(image.shape[:2])
    height, width = (max(1, round(side * scale)) for side in image.shape[:2])
    square = np.full((size, size, 3), PADDING, np.uint8)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    square[:height, :width] = cv2.resize(image, (width, height), interpolation=method)
    return square, scale


class NetworkFinder:
    def __init__(self, graph: bytes) -> None:
        self._session = open_session(graph)
        self.size: int = self._session.get_inputs()[0].shape[0]

    def detect(self, square: Pixels) -> tuple[Floats, Floats]:
        corners, scores = self._session.run([BOXES, SCORES], {IMAGE: square})
        return corners, scores

    def find(self, image: Pixels) -> list[Box]:
        square, scale = letterbox(image, self.size)
        corners, scores = self.detect(square)
        limits = image.shape[1::-1] * 2
        found = np.minimum(corners[scores >= LEAST_CONFIDENCE] / scale, limits)
        found[:, 2:] -= found[:, :2]
        boxes = [Box(*(round(value, 1) for value in box)) for box in found.tolist()]
        return [box for box in boxes if min(box.width, box.height) >= 1]
