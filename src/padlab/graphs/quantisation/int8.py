"""Building the int8 forms of a classifier graph. They differ in how many layers stay in float."""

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
from padlab.graphs.quantisation.stem import use_uint8_input
from padlab.runtime.imaging.preparation import GraphInputs

OBSERVED_CAPTURES = 64
_SHARES_IN_FLOAT = (0, 0.2, 0.5, 1)
"""The share of the layers that each form leaves in float.

The earliest layers are the first to stay in float, since all later ones inherit their errors.
"""
_FEWEST_STORED = 4096
"""A float layer with fewer weights than this keeps them in float, since they take little room."""


@dataclass(frozen=True)
class Form:
    description: str
    graph: bytes


def int8_forms(fp32: bytes, captures: Sequence[GraphInputs]) -> Iterator[Form]:
    """Yield the int8 forms of a graph, from the fastest to the most accurate.

    No choice that it makes depends on the processor or on a timing.
    """
    graph = Graph.parse(fp32)
    fuse(graph)
    every = layers(graph)
    if not every:
        return
    if any(layer.op == ATTENTION for layer in every):
        # Fewer captures suffice: each gives hundreds of tokens, and inputs are scaled dynamically.
        captures = captures[::3]
    candidates = integer_layers(graph)
    balance(graph, captures, candidates)
    for layer in candidates:
        use_uint8_input(graph, layer)
    graph.prune()
    observed = observe(graph, ranged_tensors(graph), captures)
    rounded = _round(graph, observed, candidates)
    in_order = list(dict.fromkeys(map(shared_key, candidates)))
    # This must follow `observe`, so that the last layers are measured on every token.
    keep_class_token(graph)
    total = len({shared_key(layer) for layer in every})
    for skipped in dict.fromkeys(round(share * len(in_order)) for share in _SHARES_IN_FLOAT):
        integer = [layer for layer in candidates if shared_key(layer) in in_order[skipped:]]
        count = len(in_order) - skipped
        description = f"8-bit weights, with {count} of {total} layers computed in integers"
        yield Form(description, lower(graph, observed, rounded, integer))


def integer_layers(graph: Graph) -> list[Node]:
    """Return the layers that are worth computing in integers.

    Layers up to the last depthwise convolution are not. They would gain a quarter at most, and
    rounding their inputs would lose their small activations.
    """
    trunk: set[str] = set()
    for node in reversed(graph.nodes):
        depthwise = (
            node.op == CONV
            and node.attributes.get("group", 1) > 1
            and _has_one_channel_per_group(graph, node)
        )
        if depthwise or node.op == "HardSwish" or trunk.intersection(node.outputs):
            trunk.update(node.inputs[:1] if node.op == CONV else node.inputs, node.outputs)
    return [
        layer
        for layer in layers(graph)
        if layer.op != CONV or not (layer.output in trunk or _is_patch_embedding(graph, layer))
    ]


def _has_one_channel_per_group(graph: Graph, node: Node) -> bool:
    return np.shape(graph.constants.get(node.inputs[1], ()))[1:2] == (1,)


def _is_patch_embedding(graph: Graph, layer: Node) -> bool:
    """Return whether a convolution is a transformer's patch embedding.

    That layer is cheap, so rounding its output would gain nothing.
    """
    kernel = list(parameters(graph, layer)[0].shape[2:])
    return kernel != [1, 1] and kernel == layer.attributes["strides"]


def _round(graph: Graph, observed: Observed, candidates: Sequence[Node]) -> dict[str, Rounded]:
    rounded = {}
    for name, layer in {shared_key(layer): layer for layer in layers(graph)}.items():
        weight, bias = parameters(graph, layer)
        if layer in candidates or (weight.size >= _FEWEST_STORED and weight.shape[1] > 1):
            # A convolution's bias is stored in units of weight scale × input scale, in an int32.
            min_scale = np.abs(bias) / 2**29 / (_input_scale(layer, observed) or 1)
            rounded[name] = round_layer(weight, bias, observed.statistics[name], min_scale)
    return rounded


def _input_scale(layer: Node, observed: Observed) -> float:
    low, high = observed.ranges[layer.inputs[0]]
    return (high - low) / 255
