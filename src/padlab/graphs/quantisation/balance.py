"""Equalising the ranges of the channels of each layer's input, before it is quantised.

A quantised tensor has one scale, so a few large channels would leave the others only a handful of
the 256 levels. If the nodes that produce a tensor can rescale its channels, they do, and the layers
that read it undo that in their weights, as in SmoothQuant (Xiao et al., 2023).
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from padlab.graphs.graph import Floats, Graph, Node
from padlab.graphs.quantisation.fusion import (
    ATTENTION,
    CONV,
    LINEAR,
    by_row,
    is_silu,
    parameters,
    set_parameters,
    shared_key,
)
from padlab.graphs.quantisation.observation import tensor_values
from padlab.runtime.imaging.preparation import GraphInputs

_LEAST_SHARE = 0.25
"""A channel's range is taken to be at least this share of the median range.

A channel that is small on the calibration captures may be large on others.
"""
_WEIGHT_ERROR_LEFT = 0.5
"""The rough share of the weights' rounding error that remains after GPTQ compensates for it."""
_SCALE_PASSES = ("Relu", "MaxPool", "Add")


@dataclass(frozen=True)
class _ScaleGroup:
    """Tensors that must all get the same scales, such as those along a residual path."""

    sources: list[Node]
    readers: list[Node]
    rounded: list[str]


@dataclass(frozen=True)
class _Channels:
    low: Floats
    high: Floats
    variance: Floats


def balance(graph: Graph, captures: Sequence[GraphInputs], chosen: Sequence[Node]) -> list[Floats]:
    """Equalise the inputs of the `chosen` layers, without changing the graph's outputs.

    For each input, return an array whose two rows are its channels' centres and scales.
    """
    shared, balances = _groups_by_weights(graph, chosen), []
    for key, channels in _measure(graph, shared, captures).items():
        first = shared[key][0]
        shifts = first.sources[0].op not in (CONV, "Mul")
        centre = (channels.low + channels.high) / 2 * shifts
        scale = _best_scale(channels, centre, [parameters(graph, r)[0] for r in first.readers])
        balances.append(np.array([centre, scale], np.float32))
        _rescale(graph, shared[key], *balances[-1])
    graph.prune()
    return balances


def balance_again(graph: Graph, balances: Sequence[Floats], chosen: Sequence[Node]) -> None:
    """Apply the result of `balance` to a new copy of the same graph. It needs no captures."""
    for groups, own in zip(_groups_by_weights(graph, chosen).values(), balances, strict=True):
        _rescale(graph, groups, *own)
        graph.prune()  # The old weights of a large network would otherwise double its memory.


def _groups_by_weights(graph: Graph, chosen: Sequence[Node]) -> dict[str, list[_ScaleGroup]]:
    shared: dict[str, list[_ScaleGroup]] = defaultdict(list)
    for group in _scale_groups(graph, chosen):
        shared[" ".join(sorted(map(shared_key, group.readers)))].append(group)
    return shared


def _rescale(graph: Graph, groups: Sequence[_ScaleGroup], centre: Floats, scale: Floats) -> None:
    for group in groups:
        for source in group.sources:
            _rescale_source(graph, source, centre, scale)
        for reader in group.readers:
            _rescale_reader(graph, reader, centre, scale)


def _scale_groups(graph: Graph, chosen: Sequence[Node]) -> Iterator[_ScaleGroup]:
    done: list[Node] = []
    for layer in chosen:
        if layer.op != CONV:
            if source := _token_source(graph, layer):
                yield _ScaleGroup([source], [layer], layer.inputs[:1])
        elif layer not in done and (group := _feature_map_group(graph, layer.inputs[0])):
            done += group.readers
            yield group


def _feature_map_group(graph: Graph, start: str) -> _ScaleGroup | None:
    """Return the tensors that must be scaled together with the feature map `start`.

    Return None unless they are all produced and read only by convolutions, and by operators that a
    scale passes through.
    """
    group, names = _ScaleGroup([], [], []), [start]
    for name in names:
        maker, readers = graph.producer(name), graph.readers(name)
        if maker is None or graph.shapes.get(name, ())[:2] != graph.shapes[start][:2]:
            return None
        for node in (maker, *readers):
            if node.op in _SCALE_PASSES:
                names += [n for n in dict.fromkeys((*node.inputs, node.output)) if n not in names]
            elif node.is_layer and node.op == CONV and node.attributes["group"] == 1:
                (group.sources if node is maker else group.readers).append(node)
            else:
                return None
        if not graph.only_reader(name, "Relu"):
            group.rounded.append(name)
    return group


def _token_source(graph: Graph, layer: Node) -> Node | None:
    """Return the node that can rescale a linear layer's input without affecting anything else."""
    name, width = layer.inputs[0], parameters(graph, layer)[0].shape[1:]
    while (node := graph.producer(name)) and graph.only_reader(name, layer.op, "Reshape"):
        if node.op == ATTENTION:
            return node
        if node.op == "LayerNormalization":
            shapes = [np.shape(graph.constants.get(n, ())) for n in node.inputs[1:]]
            return node if shapes == [width, width] else None
        if (node.op == "Gelu" or is_silu(graph, node)) and layer.op == LINEAR:
            # A scale cannot pass through GELU, but its output is uneven enough to merit a Mul node.
            scaling = Node("Mul", [layer.inputs[0], graph.constant(1)], [f"{layer.output}.even"])
            graph.nodes.insert(graph.nodes.index(layer), scaling)
            layer.inputs[0] = scaling.output
            return scaling
        if node.op != "Reshape" or graph.shapes.get(node.inputs[0], ())[-1:] != width:
            break
        name = node.inputs[0]
    return None


def _measure(
    graph: Graph, shared: dict[str, list[_ScaleGroup]], captures: Sequence[GraphInputs]
) -> dict[str, _Channels]:
    watched = [
        (key, name, group.readers[0].op == CONV)
        for key, groups in shared.items()
        for group in groups
        for name in group.rounded
    ]
    seen = defaultdict(list)
    for tensors in (
        tensor_values(graph, [name for _, name, _ in watched], captures) if watched else ()
    ):
        for key, name, is_map in watched:
            tensor = tensors[name]
            axes = (0, 2, 3) if is_map else tuple(range(tensor.ndim - 1))
            seen[key].append([f(tensor, axis=axes) for f in (np.min, np.max, np.mean, np.var)])
    channels = {}
    for key, rows in seen.items():
        lows, highs, means, variances = np.array(rows).swapaxes(0, 1)
        variance = variances.mean(axis=0) + means.var(axis=0)
        channels[key] = _Channels(lows.min(axis=0), highs.max(axis=0), variance)
    return channels


def _best_scale(channels: _Channels, centre: Floats, weights: Sequence[Floats]) -> Floats:
    """Return the scales with the least expected error from rounding the input and the weights."""
    low, high = channels.low - centre, channels.high - centre
    extent = np.maximum(np.maximum(-low, high), 1e-12)
    extent = np.maximum(extent, _LEAST_SHARE * np.median(extent))
    taps = [weight.reshape(*weight.shape[:2], -1) for weight in weights]
    # An error in the weights counts once for each tap of a kernel.
    largest = np.concatenate([np.abs(own).max(axis=2) * own.shape[2] ** 0.5 for own in taps])
    energy = np.sum([np.square(own).sum(axis=(0, 2)) for own in taps], axis=0)

    def error(scale: Floats) -> float:
        input_step = (max((high / scale).max(), 0) - min((low / scale).min(), 0)) / 255
        weight_steps = (largest * scale).max(axis=1) / 127
        from_weights = np.square(weight_steps).sum() * (channels.variance / scale**2).sum()
        return float(input_step**2 * (energy * scale**2).sum() + _WEIGHT_ERROR_LEFT * from_weights)

    relative = extent / extent.max()
    best: Floats = min((relative**power for power in np.linspace(0, 1, 9)), key=error)
    return best


def _rescale_source(graph: Graph, source: Node, centre: Floats, scale: Floats) -> None:
    if source.op == "Mul":
        source.inputs[1] = graph.constant(1 / scale)
        return
    weight, bias = (array.copy() for array in parameters(graph, source))
    # All rows are scaled, except in attention. There only the values are, which it just averages.
    own = slice(-len(scale), None)
    weight[own] /= by_row(scale, weight)
    bias[own] = (bias[own] - centre) / scale
    set_parameters(graph, source, weight, bias)


def _rescale_reader(graph: Graph, layer: Node, centre: Floats, scale: Floats) -> None:
    weight, bias = parameters(graph, layer)
    if layer.op == CONV:
        set_parameters(graph, layer, weight * scale[:, None, None], bias)
    else:
        set_parameters(graph, layer, weight * scale, bias + weight @ centre)
