"""Replacing ONNX Runtime's own operators in an int8 graph with standard ONNX operators.

ONNX Runtime fuses most of them again when it loads the graph.
"""

import numpy as np
import onnx
from onnx import TensorProto

from padlab.graphs.graph import CONTRIB, Graph, Node


def non_standard_operators(content: bytes) -> set[str]:
    nodes = onnx.load_model_from_string(content).graph.node
    return {node.op_type for node in nodes if node.domain not in ("", "ai.onnx")}


def with_standard_operators(content: bytes) -> bytes:
    """Replace the non-standard operators that padlab's quantiser writes, and leave any others."""
    if non_standard_operators(content).isdisjoint(_EXPANSIONS):
        return content
    graph = Graph.parse(content)
    out = _Writer(graph.emptied())
    for node in graph.nodes:
        if node.domain == CONTRIB and node.op in _EXPANSIONS:
            out.graph.emit("Identity", [_EXPANSIONS[node.op](out, node)], node.output)
        else:
            out.graph.nodes.append(node)
    return out.graph.serialise()


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def __call__(self, op: str, *inputs: str, **attributes: object) -> str:
        return self.graph.emit(op, inputs, f"standard.{len(self.graph.nodes)}", "", **attributes)

    def integer_product(self, given: list[str], weight: str, scale: str) -> str:
        """Multiply in integers. `given` names the uint8 input, its scale and its zero point."""
        sums = self("MatMulInteger", given[0], weight, given[2])
        return self("Mul", self("Cast", sums, to=TensorProto.FLOAT), self("Mul", given[1], scale))

    def attended(self, projected: str, bias: str, heads: int) -> str:
        width = len(self.graph.constants[bias]) // 3
        shape = self.graph.constant([0, 0, 3, heads, width // heads], np.int64)
        parts = self("Reshape", self("Add", projected, bias), shape)

        def part(number: int, order: list[int]) -> str:
            own = self("Gather", parts, self.graph.constant(number, np.int64), axis=2)
            return self("Transpose", own, perm=order)

        products = self("MatMul", part(0, [0, 2, 1, 3]), part(1, [0, 2, 3, 1]))
        scaled = self("Mul", products, self.graph.constant((width // heads) ** -0.5))
        mixed = self("MatMul", self("Softmax", scaled, axis=-1), part(2, [0, 2, 1, 3]))
        joined = self.graph.constant([0, 0, width], np.int64)
        return self("Reshape", self("Transpose", mixed, perm=[0, 2, 1, 3]), joined)


def _dynamic_product(out: _Writer, node: Node) -> str:
    given, weight, scale, *rest = node.inputs
    parts = [f"{node.output}.{part}" for part in ("bytes", "step", "zero")]
    out.graph.nodes.append(Node("DynamicQuantizeLinear", [given], parts))
    product = out.integer_product(parts, weight, scale)
    return out("Add", product, rest[1]) if rest else product


def _integer_attention(out: _Writer, node: Node) -> str:
    given, weight, bias, step, scale, _, zero = node.inputs
    projected = out.integer_product([given, step, zero], weight, scale)
    return out.attended(projected, bias, node.attributes["num_heads"])


def _attention(out: _Writer, node: Node) -> str:
    given, weight, bias = node.inputs
    return out.attended(out("MatMul", given, weight), bias, node.attributes["num_heads"])


def _integer_sum(out: _Writer, node: Node) -> str:
    first, second = (out("DequantizeLinear", *node.inputs[n : n + 3]) for n in (0, 3))
    return out("QuantizeLinear", out("Add", first, second), *node.inputs[6:])


_EXPANSIONS = {
    "DynamicQuantizeMatMul": _dynamic_product,
    "QAttention": _integer_attention,
    "Attention": _attention,
    "QLinearAdd": _integer_sum,
}
