"""Finding faces and fingertips within a graph, as the finders in `runtime/imaging` do.

Boxes are an N × 4 array of x, y, width and height. Tests compare each finder with the one in
`runtime`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from padlab.export.portable.primitives import arange, choose, sorted_with_indices
from padlab.export.portable.tracing import EmbeddedModel, Traced, as_traced, branch, emit, vector
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.faces import STRIDES, FaceSearch
from padlab.runtime.imaging.fingertips import by_network
from padlab.runtime.imaging.primitives import brightened, resized


def _where(rows: Traced, keep: Traced) -> Any:
    return rows.take(emit("NonZero", keep, dtype=np.int64).reshape(-1))


def _columns(boxes: Traced) -> list[Any]:
    return [boxes[..., column] for column in range(4)]


def _stacked(columns: Sequence[Any]) -> Any:
    return emit("Concat", *(emit("Unsqueeze", own, vector([1])) for own in columns), axis=1)


def _any(truths: Traced) -> Any:
    return emit("ReduceSum", truths.astype(np.float32), keepdims=0) > 0


def _to_a_tenth(values: Any) -> Any:
    return np.rint(values * 10) / 10


def widest_first(boxes: Traced) -> Any:
    return boxes.take(sorted_with_indices(boxes[..., 2].astype(np.float32), descending=True)[1])


class TracedFaces:
    """Records in a graph what `FaceFinder` does."""

    def __init__(self, graph: bytes, search: FaceSearch) -> None:
        self._network, self._limits = EmbeddedModel(graph), search

    def confidence(self, image: Any) -> Any:
        return np.max(self._confidences(self._outputs(image)))

    def find(self, image: Any) -> Any:
        limits = self._limits
        boxes = self._search(image, limits.areas)
        [boxes] = branch(
            boxes.length() > 0,
            lambda: [boxes],
            lambda: [self._find_at(image, limits.close_up_area, limits.close_up_margin)],
        )
        height, width, _ = image.shape
        boxes = _to_a_tenth(_stacked(Box(*_columns(boxes)).inside(width, height)))
        is_large = np.minimum(height, width) >= limits.narrowest
        keeps = is_large & _any(boxes[..., 2] >= limits.narrowest)
        return boxes[: boxes.length() * keeps.astype(np.float64),]

    def _search(self, image: Any, areas: Sequence[int]) -> Any:
        boxes, scale = self._find_at(image, areas[0]), _scale(image, areas[0])
        if len(areas) == 1:
            return boxes
        is_clear = (scale >= 1) | _any(boxes[..., 2] * scale >= self._limits.clear_width)
        return branch(is_clear, lambda: [boxes], lambda: [self._search(image, areas[1:])])[0]

    def _find_at(self, image: Any, area: int, margin: int = 0) -> Any:
        scale = _scale(image, area)
        height, width = (np.maximum(np.rint(side * scale), 1) for side in image.shape[:2])
        small: Any = resized(image, height, width, "area")
        boxes = self._detect(small, margin)

        def after_brightening() -> Any:
            levels = sorted_with_indices(small[::4, ::4])[0].astype(np.float64)
            rank = 0.99 * (levels.length() - 1)
            below, above = levels.take(np.floor(rank)), levels.take(np.ceil(rank))
            bright = below + (rank - np.floor(rank)) * (above - below)
            gain = 255 / np.maximum(bright, 255 / self._limits.most_gain)
            is_dark = bright < self._limits.dark
            return branch(
                is_dark, lambda: [self._detect(brightened(small, gain), margin)], lambda: [boxes]
            )

        return branch(boxes.length() > 0, lambda: [boxes], after_brightening)[0] / scale

    def _outputs(self, image: Any) -> dict[str, Any]:
        planes = image.take([2, 1, 0], axis=2).transpose(2, 0, 1)
        return self._network({"input": emit("Unsqueeze", planes, vector([0]))})

    def _confidences(self, outputs: dict[str, Any]) -> Any:
        products = (outputs[f"cls_{stride}"] * outputs[f"obj_{stride}"] for stride in STRIDES)
        return np.sqrt(emit("Concat", *products, axis=1).reshape(-1))

    def _detect(self, image: Any, margin: int) -> Any:
        height, width, _ = image.shape
        rows, columns = (np.ceil((side + 2 * margin) / 32) * 32 for side in (height, width))
        margins = (margin, rows - height - margin), (margin, columns - width - margin), (0, 0)
        outputs, parts = self._outputs(np.pad(image, margins)), []
        for stride in STRIDES:
            offsets = outputs[f"bbox_{stride}"].reshape(-1, 4).astype(np.float64)
            right, down, *log_sides = _columns(offsets)
            cell, across = arange(offsets.length()), columns / stride
            row = np.floor(cell / across)
            centre = (cell - row * across + right) * stride - margin, (row + down) * stride - margin
            parts.append(_stacked([*centre, *(np.exp(side) * stride for side in log_sides)]))
        candidates = emit("Concat", *parts, axis=0)
        kept = emit(
            "NonMaxSuppression",
            candidates.astype(np.float32).reshape(1, -1, 4),
            self._confidences(outputs).reshape(1, 1, -1),
            vector([candidates.length()]),
            as_traced([self._limits.most_overlap], np.float32),
            as_traced([self._limits.least_confidence], np.float32),
            center_point_box=1,
            dtype=np.int64,
        )
        x, y, wide, tall = _columns(candidates.take(kept[..., 2]))
        return _stacked([x - wide / 2, y - tall / 2, wide, tall])


def _scale(image: Any, area: int) -> Any:
    return np.minimum(np.sqrt(area / (image.length(0) * image.length(1))), 1)


def fingertips(image: Any, graph: bytes) -> Any:
    """Record in a graph what `NetworkFinder.find` does."""
    size = by_network.NetworkFinder(graph).size
    scale = size / np.maximum(*image.shape[:2])
    height, width = (np.maximum(np.rint(side * scale), 1) for side in image.shape[:2])
    small = choose(
        scale < 1,
        lambda: resized(image, height, width, "area"),
        lambda: resized(image, height, width, "linear"),
    )
    margins = (0, size - height), (0, size - width), (0, 0)
    square = np.pad(small - by_network.PADDING, margins) + by_network.PADDING
    found = EmbeddedModel(graph)({by_network.IMAGE: square.astype(np.uint8)})
    corners = _where(
        found[by_network.BOXES], found[by_network.SCORES] >= by_network.LEAST_CONFIDENCE
    )
    limits = vector(image.shape[1::-1] * 2, np.float64)
    left, top, right, bottom = _columns(np.minimum(corners.astype(np.float64) / scale, limits))
    boxes = _to_a_tenth(_stacked([left, top, right - left, bottom - top]))
    return _where(boxes, np.minimum(boxes[..., 2], boxes[..., 3]) >= 1)
