"""Converting layers to ONNX Runtime's integer operators.

A linear layer quantises its input dynamically, with a new scale for each capture, so nothing is
ever clipped. A convolution is fast only with fixed scales. Its output stays in uint8 through the
operators that lie between it and the next convolution.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from padlab.graphs.graph import CONTRIB, Graph, Node
from padlab.graphs.quantisation.fusion import (
    ATTENTION,
    CONV,
    LINEAR,
    emit_float,
    is_silu,
    layers,
    parameters,
    shared_key,
)
from padlab.graphs.quantisation.observation import Observed
from padlab.graphs.quantisation.rounding import Rounded


@dataclass(frozen=True)
class _Uint8Tensor:
    """A uint8 tensor that stands for the values (byte - zero) × step."""

    name: str
    step: float
    zero: int


def ranged_tensors(graph: Graph) -> list[str]:
    """Return the names of the tensors whose range `lower` may need."""
    maps = [n for n in graph.nodes if len(graph.shapes.get(n.output, ())) == 4]
    names = [node.output for node in maps if node.op in (CONV, "Add")]
    return names + [layer.inputs[0] for layer in layers(graph)]


def lower(
    graph: Graph, observed: Observed, rounded: Mapping[str, Rounded], integer: Collection[Node]
) -> bytes:
    """Return an ONNX graph in which the `integer` layers compute in integers.

    Other layers with `rounded` weights store them in 8 bits, and compute in float.
    """
    lowering = _Lowering(graph, observed)
    for node in graph.nodes:
        weights = rounded.get(shared_key(node))
        if weights and node in integer:
            (lowering.convolution if node.op == CONV else lowering.product)(node, weights)
        elif weights or node.op in (LINEAR, ATTENTION):
            lowering.float_layer(node, weights)
        elif not lowering.between_convolutions(node):
            lowering.out.nodes.append(node)
    return lowering.out.serialise()


class _Lowering:
    """Writes the integer graph.

    It also writes a float version of every tensor. Those that nothing reads are dropped when the
    graph is serialised.
    """

    def __init__(self, graph: Graph, observed: Observed) -> None:
        self.graph, self.ranges, self.out = graph, observed.ranges, graph.emptied()
        self.made: dict[str, _Uint8Tensor] = {}
        self.converted = {
            name: _Uint8Tensor(own, 1, 0) for name, own in graph.uint8_sources.items()
        }

    def float_layer(self, layer: Node, weights: Rounded | None) -> None:
        out = self.out
        if weights is None:
            weight = out.constant(parameters(self.graph, layer)[0].T)
            emit_float(out, layer, weight, layer.inputs[2])
            return
        steps, scale = weights.weight.T, weights.scale
        if layer.op == CONV:
            steps, scale = weights.weight, scale[:, None, None, None]
        # ONNX Runtime folds Cast and Mul into float weights on loading, but not DequantizeLinear.
        widened = out.emit("Cast", [out.constant(steps, np.int8)], to=1)
        weight = out.emit("Mul", [widened, out.constant(scale)])
        emit_float(out, layer, weight, out.constant(weights.bias))

    def product(self, layer: Node, weights: Rounded) -> None:
        out, given = self.out, layer.inputs[0]
        weight = out.constant(weights.weight.T, np.int8)
        scale, bias = out.constant(weights.scale), out.constant(weights.bias)
        if layer.op == ATTENTION:
            parts = [f"{layer.output}.{part}" for part in ("bytes", "step", "zero")]
            out.nodes.append(Node("DynamicQuantizeLinear", [given], parts))
            inputs = [parts[0], weight, bias, parts[1], scale, "", parts[2]]
            out.emit("QAttention", inputs, layer.output, CONTRIB, **layer.attributes)
        elif self._follows_silu(given):
            # In CLIP a few tokens are far larger than the rest here, so each gets its own scale.
            peaks = out.emit("ReduceMax", [given, out.constant([-1], np.int64)])
            peaks = out.emit("Max", [peaks, out.constant(-self.ranges[given][0] or 1)])
            inputs = [out.emit("Div", [given, peaks]), weight, scale]
            scaled = out.emit("DynamicQuantizeMatMul", inputs, domain=CONTRIB)
            out.emit("Add", [out.emit("Mul", [scaled, peaks]), bias], layer.output)
        else:
            inputs = [given, weight, scale, "", bias]
            out.emit("DynamicQuantizeMatMul", inputs, layer.output, CONTRIB)

    def _follows_silu(self, name: str) -> bool:
        while (node := self.graph.producer(name)) and node.op in ("Mul", "Reshape"):
            if is_silu(self.graph, node):
                return True
            name = node.inputs[0]
        return False

    def convolution(self, layer: Node, weights: Rounded) -> None:
        out, given, made = self.out, self._bytes(layer.inputs[0]), self._choose_scale(layer.output)
        bias = np.rint(weights.bias / (weights.scale.astype(float) * given.step))
        inputs = [
            *self._operand(given),
            out.constant(weights.weight, np.int8),
            out.constant(weights.scale),
            out.constant(0, np.int8),
            *self._operand(made)[1:],
            out.constant(bias.clip(-(2**30), 2**30), np.int32),
        ]
        out.emit("QLinearConv", inputs, made.name, **layer.attributes)
        self._made(layer.output, made)

    def between_convolutions(self, node: Node) -> bool:
        """Run an operator in uint8 if its inputs already are, and return whether it could."""
        out, given = self.out, [self.made.get(name) for name in node.inputs]
        first = given[0] if given else None
        if node.op == "Relu" and first and first.zero == 0:
            made = first
        elif node.op in ("MaxPool", "Transpose", "Reshape") and first and len(node.outputs) == 1:
            made = _Uint8Tensor(
                out.emit(node.op, [first.name, *node.inputs[1:]], **node.attributes),
                first.step,
                first.zero,
            )
        elif node.op == "Add" and first and given[1] and node.output in self.ranges:
            made = self._choose_scale(node.output)
            inputs = [*self._operand(first), *self._operand(given[1]), *self._operand(made)[1:]]
            out.emit("QLinearAdd", inputs, made.name, CONTRIB)
        else:
            return False
        self._made(node.output, made)
        return True

    def _choose_scale(self, name: str) -> _Uint8Tensor:
        """Choose a tensor's scale and zero point, leaving out values that a ReLU would cut off."""
        low, high = self.ranges[name]
        if self.graph.only_reader(name, "Relu"):
            low = 0
        elif (add := self.graph.only_reader(name, "Add")) and self.graph.only_reader(
            add.output, "Relu"
        ):
            other = add.inputs[add.inputs[0] == name]
            low = max(low, -self.ranges.get(other, (0, -low))[1])
        step = (high - low) / 255 or 1.0
        return _Uint8Tensor(f"{name}.bytes", step, round(-low / step))

    def _bytes(self, name: str) -> _Uint8Tensor:
        if name in self.made:
            return self.made[name]
        if name not in self.converted:
            planned = self.converted[name] = self._choose_scale(name)
            self.out.emit("QuantizeLinear", [name, *self._operand(planned)[1:]], planned.name)
        return self.converted[name]

    def _made(self, name: str, made: _Uint8Tensor) -> None:
        self.made[name] = made
        self.out.emit("DequantizeLinear", self._operand(made), name)

    def _operand(self, tensor: _Uint8Tensor) -> list[str]:
        return [
            tensor.name,
            self.out.constant(tensor.step),
            self.out.constant(tensor.zero, np.uint8),
        ]
