"""Face finding with YuNet, on a reduced copy of the picture."""

import math
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.crops import resize, window
from padlab.runtime.imaging.decode import Pixels
from padlab.support import hub
from padlab.support.sessions import open_session

STRIDES = (8, 16, 32)
_LANDMARK_SCALE, _LANDMARK_SIDE = 1.4, 128
_PIN = hub.Pin(
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
)
_SHA256 = "b40dc8265eeee902c9d78c48261c6ba940d3ccdf2835527e33f0f8f18edb6b52"
"""The hash of the graph after `_of_any_size` has changed it."""


class FaceSearch(BaseModel):
    """The limits that decide which faces are found. Each detector stores its own."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    least_confidence: float = 0.6
    most_overlap: float = 0.3
    areas: tuple[PositiveInt, ...] = Field(
        default=(320 * 240, 1280 * 960, 2560 * 1920), min_length=1
    )
    """Copies with these numbers of pixels are searched in turn. Most need only the first."""
    clear_width: float = 24
    """The next larger copy is searched unless a face is this many pixels wide in the current one.

    Below that width a box is imprecise, and a face half as wide would be missed.
    """
    narrowest: float = 20
    """A face is too small to judge if it is narrower than this in the original picture."""
    close_up_area: PositiveInt = 128 * 128
    close_up_margin: int = Field(default=48, ge=0, le=1024)
    dark: float = 128
    """If a copy shows no face and its highlights are below this, it is brightened and retried.

    The gain is at most `most_gain`.
    """
    most_gain: float = Field(default=8, ge=1)


USUAL_SEARCH = FaceSearch()


def yunet_graph() -> bytes:
    """Return the YuNet graph that detectors store. It is cached, since onnx is slow to import."""

    def published() -> Path:
        return hub.fetch("opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx", _PIN)

    if hub.is_recording():
        published()  # This records the published file among the run's sources.
    return hub.built_once(
        "padlab-yunet.onnx", _SHA256, lambda: _of_any_size(published().read_bytes())
    )


class FaceFinder:
    """A finder that runs YuNet on ONNX Runtime, which is three times as fast as OpenCV.

    It is safe to share between threads.
    """

    def __init__(self, graph: bytes, search: FaceSearch = USUAL_SEARCH) -> None:
        self._limits = search
        # A memory arena would stay as large as the largest picture ever needed.
        self._session = open_session(graph, keep_memory=False)

    def find(self, image: Pixels) -> list[Box]:
        """Return the box of each face, clipped to the picture."""
        height, width = image.shape[:2]
        if min(height, width) < self._limits.narrowest:
            return []
        close_up = self._limits.close_up_area, self._limits.close_up_margin
        boxes = self._search(image) or self._find_at(image, *close_up)
        inside = [
            Box(*(round(float(value), 1) for value in box.inside(width, height))) for box in boxes
        ]
        return inside if any(box.width >= self._limits.narrowest for box in inside) else []

    def confidence(self, image: Pixels) -> float:
        """Return the confidence of the likeliest face. The sides must be multiples of 32."""
        planes = np.ascontiguousarray(image.transpose(2, 0, 1)[None, ::-1], np.float32)
        names = [f"{head}_{stride}" for head in ("cls", "obj") for stride in STRIDES]
        outputs = np.concatenate(self._session.run(names, {"input": planes}), axis=1)
        return math.sqrt(outputs.reshape(2, -1).prod(axis=0).max())

    def landmarks(self, image: Pixels, face: Box) -> NDArray[np.float64]:
        """Return a face's eyes, nose's tip and mouth's corners, as five rows of x and y.

        They are found on a crop of the face, which is more precise than the search for it.
        """
        left, top, side, _ = window(image.shape[1], image.shape[0], face, _LANDMARK_SCALE)
        crop = resize(image[top : top + side, left : left + side], _LANDMARK_SIDE, _LANDMARK_SIDE)
        planes = np.ascontiguousarray(crop.transpose(2, 0, 1)[None, ::-1], np.float32)
        names = [f"{head}_{stride}" for head in ("cls", "obj", "kps") for stride in STRIDES]
        outputs = self._session.run(names, {"input": planes})
        is_face, is_object, offsets = (np.hstack(outputs[at : at + 3])[0] for at in (0, 3, 6))
        cells, strides = _landmark_cells()
        points = (offsets.reshape(-1, 5, 2) + cells[:, None]) * strides[:, None, None]
        points = points * side / _LANDMARK_SIDE + (left, top)
        # The crop may show part of a neighbour, whose landmarks lie outside this face's box.
        is_own = (np.abs(points.mean(axis=1) - face.centre) < np.divide(face[2:], 2)).all(axis=1)
        return np.asarray(points[((is_face * is_object).ravel() + is_own).argmax()], np.float64)

    def _search(self, image: Pixels) -> list[Box]:
        for area in self._limits.areas:
            boxes, scale = self._find_at(image, area), _scale(image, area)
            if scale == 1 or any(box.width * scale >= self._limits.clear_width for box in boxes):
                break
        return boxes

    def _find_at(self, image: Pixels, area: int, margin: int = 0) -> list[Box]:
        """Find faces in a copy that is reduced to `area` pixels.

        A margin helps YuNet to find a face that fills the picture, or that the edge cuts off.
        """
        height, width = image.shape[:2]
        scale = _scale(image, area)
        size = (max(1, round(width * scale)), max(1, round(height * scale)))
        small = np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)
        boxes = self._detect(small, margin)
        if not boxes and (bright := np.percentile(small[::4, ::4], 99)) < self._limits.dark:
            gain = 255 / max(float(bright), 255 / self._limits.most_gain)
            boxes = self._detect(np.asarray(cv2.convertScaleAbs(small, alpha=gain)), margin)
        return [Box(*(value / scale for value in box)) for box in boxes]

    def _detect(self, image: Pixels, margin: int) -> list[Box]:
        height, width = image.shape[:2]
        rows, columns = (math.ceil((side + 2 * margin) / 32) * 32 for side in (height, width))
        planes = np.zeros((1, 3, rows, columns), np.float32)
        bgr = image.transpose(2, 0, 1)[::-1]
        planes[0, :, margin : margin + height, margin : margin + width] = bgr
        names = [f"{head}_{stride}" for stride in STRIDES for head in ("cls", "obj", "bbox")]
        outputs = dict(zip(names, self._session.run(names, {"input": planes}), strict=True))
        boxes, confidences = [], []
        for stride in STRIDES:
            confidence = np.sqrt(outputs[f"cls_{stride}"] * outputs[f"obj_{stride}"]).ravel()
            for cell in np.flatnonzero(confidence >= self._limits.least_confidence).tolist():
                right, down, *log_sides = outputs[f"bbox_{stride}"][0, cell].tolist()
                row, column = divmod(cell, columns // stride)
                across, tall = (math.exp(side) * stride for side in log_sides)
                x, y = (column + right) * stride - margin, (row + down) * stride - margin
                boxes.append(Box(x - across / 2, y - tall / 2, across, tall))
                confidences.append(float(confidence[cell]))
        return [
            boxes[i] for i in cv2.dnn.NMSBoxes(boxes, confidences, 0, self._limits.most_overlap)
        ]


@cache
def _landmark_cells() -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the column and row, and the stride, of each of YuNet's outputs for a face's crop."""
    cells = np.array(
        [
            (column, row, stride)
            for stride in STRIDES
            for row, column in np.ndindex(_LANDMARK_SIDE // stride, _LANDMARK_SIDE // stride)
        ]
    )
    return cells[:, :2], cells[:, 2]


def _of_any_size(graph: bytes) -> bytes:
    """Make the graph accept any input size.

    The published file declares 640 × 640, although the network is fully convolutional.
    """
    import onnx  # onnx is slow to import.

    model = onnx.load_model_from_string(graph)
    rows, columns = model.graph.input[0].type.tensor_type.shape.dim[2:]
    rows.dim_param, columns.dim_param = "rows", "columns"
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    serialised: bytes = model.SerializeToString()
    return serialised


def _scale(image: Pixels, area: int) -> float:
    return min(1.0, math.sqrt(area / (image.shape[0] * image.shape[1])))
