"""An int8 form of a transformer that every machine builds alike, from a few stored numbers.

All that needs captures or a matrix product is measured once, since the last bits of a product
differ between processors. Building then works element by element, which IEEE 754 fixes exactly.
Weights go to their nearest step, because a better rounding could only be repeated by storing it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from padlab.graphs.graph import Floats, Graph
from padlab.graphs.quantisation.balance import balance, balance_again
from padlab.graphs.quantisation.fusion import layers, parameters, shared_key
from padlab.graphs.quantisation.int8 import integer_layers
from padlab.graphs.quantisation.lowering import lower, ranged_tensors
from padlab.graphs.quantisation.observation import Observed, observe
from padlab.graphs.quantisation.rounding import round_layer
from padlab.runtime.imaging.preparation import GraphInputs


def measure(graph: Graph, captures: Sequence[GraphInputs]) -> dict[str, Floats]:
    """The numbers that `build` needs. `graph` is changed."""
    balances = balance(graph, captures, integer_layers(graph))
    observed = observe(graph, ranged_tensors(graph), captures)
    numbers = {f"balance.{position}": own for position, own in enumerate(balances)}
    for position, layer in enumerate(layers(graph)):
        means = replace(observed.statistics[shared_key(layer)], products=None)
        numbers[f"bias.{position}"] = round_layer(*parameters(graph, layer), means, 0).bias
        numbers[f"range.{position}"] = np.array(observed.ranges[layer.inputs[0]])
    return {name: values.astype(np.float32) for name, values in numbers.items()}


def build(graph: Graph, numbers: Mapping[str, Floats]) -> bytes:
    """The int8 form of the graph that `measure` was given. `graph` is changed."""
    integer = integer_layers(graph)
    count = sum(name.startswith("balance.") for name in numbers)
    balance_again(graph, [numbers[f"balance.{position}"] for position in range(count)], integer)
    rounded, ranges = {}, {}
    for position, layer in enumerate(layers(graph)):
        weight, bias = parameters(graph, layer)[0], numbers[f"bias.{position}"]
        rounded[shared_key(layer)] = round_layer(weight, bias, None, 0)
        ranges[layer.inputs[0]] = tuple(numbers[f"range.{position}"].tolist())
    return lower(graph, Observed(ranges, {}), rounded, integer)
