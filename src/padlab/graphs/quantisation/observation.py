"""Calibration: measuring the tensors of a float graph on a sample of training captures."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from padlab.graphs.graph import Floats, Graph, Node
from padlab.graphs.quantisation.fusion import CONV, in_float, layers, parameters, shared_key
from padlab.runtime.imaging.preparation import GraphInputs
from padlab.support.cores import usable_cores
from padlab.support.sessions import open_session

_MOST_ROWS = 256
_WIDEST_COVARIANCE = 2048


@dataclass
class InputStatistics:
    """Sums over the input vectors that a layer's weights multiply, for each channel group."""

    count: int
    total: Floats
    products: Floats | None

    @property
    def mean(self) -> Floats:
        return self.total / self.count

    @property
    def covariance(self) -> Floats | None:
        if self.products is None:
            return None
        return self.products / self.count - np.outer(self.mean, self.mean)


@dataclass(frozen=True)
class Observed:
    ranges: dict[str, tuple[float, float]]
    """The lowest and highest value of each tensor, by its name."""
    statistics: dict[str, InputStatistics]
    """The statistics of each layer's input, by the layer's `shared_key`."""


def tensor_values(
    graph: Graph, names: Iterable[str], captures: Sequence[GraphInputs]
) -> Iterator[dict[str, Floats]]:
    """Run the graph on each capture in turn, and yield the values of the named tensors."""
    wanted = list(dict.fromkeys(names))
    session = open_session(in_float(graph).serialise(wanted), usable_cores(4))
    for capture in captures:
        yield dict(zip(wanted, session.run(wanted, capture), strict=True))


def observe(graph: Graph, ranged: Iterable[str], captures: Sequence[GraphInputs]) -> Observed:
    ranges = dict.fromkeys(ranged, (0.0, 0.0))
    statistics: dict[str, InputStatistics] = {}
    weighted = layers(graph)
    for tensors in tensor_values(
        graph, [*ranges, *(layer.inputs[0] for layer in weighted)], captures
    ):
        for name, (low, high) in ranges.items():
            ranges[name] = (
                min(low, float(tensors[name].min())),
                max(high, float(tensors[name].max())),
            )
        for layer in weighted:
            vectors = _vectors(graph, layer, tensors[layer.inputs[0]])
            count, groups, width = vectors.shape
            if shared_key(layer) not in statistics:
                dense = groups == 1 and width <= _WIDEST_COVARIANCE
                products = np.zeros((width, width), np.float32) if dense else None
                total = np.zeros((groups, width))
                statistics[shared_key(layer)] = InputStatistics(0, total, products)
            own = statistics[shared_key(layer)]
            own.count += count
            own.total += vectors.sum(axis=0)
            if own.products is not None:
                own.products += vectors[:, 0].T @ vectors[:, 0]
    return Observed(ranges, statistics)


def _vectors(graph: Graph, layer: Node, tensor: Floats) -> Floats:
    """Return a layer's input vectors as an array of positions × groups × values.

    For a convolution, the values are ordered by row, then column, then channel.
    """
    if layer.op != CONV:
        return tensor.reshape(-1, 1, tensor.shape[-1])
    _, channels, *kernel = parameters(graph, layer)[0].shape
    top, left, bottom, right = layer.attributes["pads"]
    (down, across), gaps = layer.attributes["strides"], layer.attributes["dilations"]
    padded = np.pad(tensor, ((0, 0), (0, 0), (top, bottom), (left, right)))
    extent = [(side - 1) * gap + 1 for side, gap in zip(kernel, gaps, strict=True)]
    windows = sliding_window_view(padded, extent, (2, 3))
    windows = windows[:, :, ::down, ::across, :: gaps[0], :: gaps[1]]
    grid = (len(windows), *windows.shape[2:4])
    chosen = np.random.default_rng(0).permutation(np.prod(grid))[:_MOST_ROWS]
    image, row, column = np.unravel_index(chosen, grid)
    picked = windows[image, :, row, column].reshape(len(chosen), -1, channels, *kernel)
    vectors: Floats = np.moveaxis(picked, 2, -1).reshape(len(chosen), picked.shape[1], -1)
    return vectors
