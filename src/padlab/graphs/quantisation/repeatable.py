"""Building an int8 transformer that is identical on every machine, from a few stored numbers.

Everything that needs captures or a matrix product is measured once and stored, since the last bits
of a product differ between processors. Building then uses only element-wise arithmetic, which IEEE
754 defines exactly. Weights are rounded to the nearest level, because a better rounding could be
repeated only by storing its result.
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
    """Return the numbers that `build` needs. This modifies `graph`."""
    balances = balance(graph, captures, integer_layers(graph))
    observed = observe(graph, ranged_tensors(graph), captures)
    numbers = {f"balance.{position}": own for position, own in enumerate(balances)}
    for position, layer in enumerate(layers(graph)):
        means = replace(observed.statistics[shared_key(layer)], products=None)
        numbers[f"bias.{position}"] = round_layer(*parameters(graph, layer), means, 0).bias
        numbers[f"range.{position}"] = np.array(observed.ranges[layer.inputs[0]])
    return {name: values.astype(np.float32) for name, values in numbers.items()}


def build(graph: Graph, numbers: Mapping[str, Floats]) -> bytes:
    """Return the int8 form of a graph like the one that `measure` got. This modifies `graph`."""
    integer = integer_layers(graph)
    count = sum(name.startswith("balance.") for name in numbers)
    balance_again(graph, [numbers[f"balance.{position}"] for position in range(count)], integer)
    rounded, ranges = {}, {}
    for position, layer in enumerate(layers(graph)):
        weight, bias = parameters(graph, layer)[0], numbers[f"bias.{position}"]
        rounded[shared_key(layer)] = round_layer(weight, bias, None, 0)
        ranges[layer.inputs[0]] = tuple(numbers[f"range.{position}"].tolist())
    return lower(graph, Observed(ranges, {}), rounded, integer)
