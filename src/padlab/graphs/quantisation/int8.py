"""The int8 forms of a classifier graph, from the fastest to the most faithful."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from padlab.graphs.graph import Graph, Node
from padlab.graphs.quantisation.balance import balance
from padlab.graphs.quantisation.class_token import keep_class_token
from padlab.graphs.quantisation.fusion import ATTENTION, CONV, fuse, layers, parameters, shared_key
from padlab.graphs.quantisation.lowering import lower, ranged_tensors
from padlab.graphs.quantisation.observation import Observed, observe
from padlab.graphs.quantisation.rounding import Rounded, round_layer
from padlab.graphs.quantisation.stem import read_bytes
from padlab.runtime.imaging.preparation import GraphInputs

OBSERVED_CAPTURES = 64
_SHARES_IN_FLOAT = (0, 0.2, 0.5, 1)
"""The earliest layers are the first to stay in float, since all the rest inherit their errors."""
_FEWEST_STORED = 4096
"""A smaller layer that computes in float keeps its float weights, which cost little."""


@dataclass(frozen=True)
class Form:
    description: str
    graph: bytes


def int8_forms(fp32: bytes, captures: Sequence[GraphInputs]) -> Iterator[Form]:
    """No step depends on the processor, or on a timing."""
    graph = Graph.parse(fp32)
    fuse(graph)
    every = layers(graph)
    if not every:
        return
    if any(layer.op == ATTENTION for layer in every):
        captures = captures[::3]  # each brings hundreds of tokens, and no range is fixed
    gaining = integer_layers(graph)
    balance(graph, captures, gaining)
    for layer in gaining:
        read_bytes(graph, layer)
    graph.prune()
    observed = observe(graph, ranged_tensors(graph), captures)
    rounded = _round(graph, observed, gaining)
    in_order = list(dict.fromkeys(map(shared_key, gaining)))
    keep_class_token(graph)  # only now, so that the last layers were observed on every token
    total = len({shared_key(layer) for layer in every})
    for skipped in dict.fromkeys(round(share * len(in_order)) for share in _SHARES_IN_FLOAT):
        integer = [layer for layer in gaining if shared_key(layer) in in_order[skipped:]]
        description = f"8-bit weights, with {len(in_order) - skipped} of {total} layers in integers"
        yield Form(description, lower(graph, observed, rounded, integer))


def integer_layers(graph: Graph) -> list[Node]:
    """The layers that are worth computing in integers.

    A trunk of depthwise convolutions is not: it gains a quarter at most, and rounding its inputs
    loses their small activations.
    """
    trunk: set[str] = set()
    for node in reversed(graph.nodes):
        depthwise = (
            node.op == CONV and node.attributes.get("group", 1) > 1 and _is_thin(graph, node)
        )
        if depthwise or node.op == "HardSwish" or trunk.intersection(node.outputs):
            trunk.update(node.inputs[:1] if node.op == CONV else node.inputs, node.outputs)
    return [
        layer
        for layer in layers(graph)
        if layer.op != CONV or not (layer.output in trunk or _cuts_patches(graph, layer))
    ]


def _is_thin(graph: Graph, node: Node) -> bool:
    return np.shape(graph.constants.get(node.inputs[1], ()))[1:2] == (1,)


def _cuts_patches(graph: Graph, layer: Node) -> bool:
    """A transformer's first layer is cheap, and its output would be rounded for nothing."""
    kernel = list(parameters(graph, layer)[0].shape[2:])
    return kernel != [1, 1] and kernel == layer.attributes["strides"]


def _round(graph: Graph, observed: Observed, gaining: Sequence[Node]) -> dict[str, Rounded]:
    rounded = {}
    for name, layer in {shared_key(layer): layer for layer in layers(graph)}.items():
        weight, bias = parameters(graph, layer)
        if layer in gaining or (weight.size >= _FEWEST_STORED and weight.shape[1] > 1):
            # A convolution's bias is counted in steps of weight × input, and must fit 32 bits.
            finest = np.abs(bias) / 2**29 / (_step(layer, observed) or 1)
            rounded[name] = round_layer(weight, bias, observed.statistics[name], finest)
    return rounded


def _step(layer: Node, observed: Observed) -> float:
    low, high = observed.ranges[layer.inputs[0]]
    return (high - low) / 255
