"""A representation of an ONNX graph that is easy to rewrite."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

Floats: TypeAlias = NDArray[np.floating[Any]]
CONTRIB = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""
HEAD_NODE = "padlab.head"
"""The name of a detector's linear head, which is never quantised."""


@dataclass(eq=False)
class Node:
    op: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)
    domain: str = ""
    name: str = ""
    is_layer: bool = False

    @property
    def output(self) -> str:
        return self.outputs[0]


@dataclass
class Graph:
    """A graph whose `nodes` are in execution order.

    A new constant is named by a hash of its content, so equal constants are stored once.
    """

    nodes: list[Node]
    constants: dict[str, NDArray[Any]]
    shapes: dict[str, tuple[int, ...]]
    inputs: list[onnx.ValueInfoProto]
    outputs: list[onnx.ValueInfoProto]
    opset: int
    uint8_sources: dict[str, str] = field(default_factory=dict)
    """Maps each float tensor that is only a cast of a uint8 tensor to that tensor's name."""

    @classmethod
    def parse(cls, content: bytes) -> "Graph":
        model = onnx.load_model_from_string(content)
        graph = model.graph
        nodes = [
            Node(
                node.op_type,
                list(node.input),
                list(node.output),
                {item.name: helper.get_attribute_value(item) for item in node.attribute},
                node.domain,
                node.name,
            )
            for node in graph.node
        ]
        shapes = {
            value.name: tuple(side.dim_value for side in value.type.tensor_type.shape.dim)
            for value in (*graph.input, *graph.value_info, *graph.output)
        }
        constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        inputs, outputs = (
            [onnx.ValueInfoProto(name=port.name, type=port.type) for port in ports]
            for ports in (graph.input, graph.output)
        )
        opset = next(entry.version for entry in model.opset_import if not entry.domain)
        return cls(nodes, constants, shapes, inputs, outputs, opset)

    def serialise(self, also_output: Iterable[str] = ()) -> bytes:
        """Return the graph as an ONNX file, without the nodes that no output needs."""
        declared = {port.name for port in self.outputs}
        extra = [onnx.ValueInfoProto(name=name) for name in also_output if name not in declared]
        nodes = self._needed([*declared, *(port.name for port in extra)])
        used = dict.fromkeys(name for node in nodes for name in node.inputs)
        graph = helper.make_graph(
            [
                helper.make_node(n.op, n.inputs, n.outputs, n.name, None, n.domain, **n.attributes)
                for n in nodes
            ],
            "classifier",
            self.inputs,
            [*self.outputs, *extra],
            [numpy_helper.from_array(self.constants[n], n) for n in used if n in self.constants],
        )
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(CONTRIB, 1)]
        content: bytes = helper.make_model(
            graph, opset_imports=opsets, ir_version=10
        ).SerializeToString()
        return content

    def emptied(self) -> "Graph":
        """Return a copy without nodes, into which new nodes can be emitted."""
        return replace(self, nodes=[], constants=dict(self.constants))

    def prune(self) -> None:
        self.nodes = self._needed(port.name for port in self.outputs)
        used = {name for node in self.nodes for name in node.inputs}
        self.constants = {name: value for name, value in self.constants.items() if name in used}

    def constant(self, value: ArrayLike, dtype: type = np.float32) -> str:
        array: NDArray[Any] = np.asarray(value, dtype, order="C")
        digest = hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes())
        name = digest.hexdigest()[:16]
        self.constants.setdefault(name, array)
        return name

    def producer(self, name: str) -> Node | None:
        return next((node for node in self.nodes if name in node.outputs), None)

    def readers(self, name: str) -> list[Node]:
        return [node for node in self.nodes if name in node.inputs]

    def only_reader(self, name: str, *ops: str) -> Node | None:
        """Return the node that reads a tensor, if it is the only reader and is one of `ops`."""
        readers = self.readers(name)
        alone = len(readers) == 1 and all(port.name != name for port in self.outputs)
        return readers[0] if alone and readers[0].op in ops else None

    def _needed(self, outputs: Iterable[str]) -> list[Node]:
        wanted, needed = set(outputs), []
        for node in reversed(self.nodes):
            if wanted.intersection(node.outputs):
                needed.append(node)
                wanted.update(filter(None, node.inputs))
        return needed[::-1]

    def emit(
        self, op: str, inputs: Sequence[str], output: str = "", domain: str = "", **attributes: Any
    ) -> str:
        """Append a node, and return the name of its output."""
        output = output or f"{op}.{len(self.nodes)}"
        self.nodes.append(Node(op, list(inputs), [output], attributes, domain))
        return output
