"""Removing a transformer's work on the tokens that nothing reads."""

import numpy as np

from padlab.graphs.graph import Graph, Node
from padlab.graphs.quantisation.fusion import LINEAR

_BY_TOKEN = (LINEAR, "LayerNormalization", "Gelu", "Sigmoid", "Add", "Mul")


def keep_class_token(graph: Graph) -> None:
    """If only the first token is read, run the nodes after the last attention on it alone."""
    for gather in [node for node in graph.nodes if _takes_first_token(graph, node)]:
        tail = [gather]
        for node in reversed(graph.nodes):
            readers = graph.readers(node.output)
            if readers and all(reader in tail for reader in readers) and _by_token(graph, node):
                tail.append(node)
        made = {node.output for node in tail}
        # These are the start, the end and the axis of a Slice.
        bounds = [graph.constant([value], np.int64) for value in (0, 1, 1)]
        for node in tail[1:]:
            for position, name in enumerate(node.inputs):
                if name not in made and name not in graph.constants:
                    node.inputs[position] = first = f"{node.output}.first{position}"
                    graph.nodes.insert(
                        graph.nodes.index(node), Node("Slice", [name, *bounds], [first])
                    )


def _takes_first_token(graph: Graph, node: Node) -> bool:
    if node.op != "Gather" or node.attributes.get("axis") != 1:
        return False
    is_first = np.array_equal(graph.constants.get(node.inputs[1], ()), 0)
    return is_first and len(graph.shapes.get(node.inputs[0], ())) == 3


def _by_token(graph: Graph, node: Node) -> bool:
    if node.op not in _BY_TOKEN or node.attributes.get("axis", -1) != -1:
        return False
    constants = [graph.constants[name] for name in node.inputs if name in graph.constants]
    return node.op == LINEAR or all(constant.ndim <= 1 for constant in constants)
