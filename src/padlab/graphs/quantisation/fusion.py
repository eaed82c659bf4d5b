"""Fusing the small operators that PyTorch exports into whole layers, without changing results.

A layer is a node whose inputs are a tensor, a weight with one row for each output channel, and a
bias. It is a `Conv`, or one of two operators that padlab defines: `Linear` and `SelfAttention`. The
latter combines the linear layer that makes queries, keys and values with the attention over them.
"""

import math

import numpy as np

from padlab.graphs.graph import CONTRIB, HEAD_NODE, Floats, Graph, Node

LINEAR, ATTENTION, CONV = "Linear", "SelfAttention", "Conv"


def fuse(graph: Graph) -> None:
    for node in list(graph.nodes):
        if _make_layer(graph, node):
            while _absorb_affine(graph, node):
                pass
    for node in list(graph.nodes):
        if node.op == "Softmax":
            _fuse_attention(graph, node)
    graph.prune()


def layers(graph: Graph) -> list[Node]:
    return [node for node in graph.nodes if node.is_layer]


def shared_key(layer: Node) -> str:
    """Return a key that is equal for layers with the same weights.

    Several views may share one layer's weights, and must still share them after quantisation.
    """
    return " ".join(layer.inputs[1:])


def parameters(graph: Graph, layer: Node) -> tuple[Floats, Floats]:
    return graph.constants[layer.inputs[1]], graph.constants[layer.inputs[2]]


def set_parameters(graph: Graph, layer: Node, weight: Floats, bias: Floats) -> None:
    layer.inputs[1:] = [graph.constant(weight), graph.constant(bias)]


def by_row(values: Floats, weight: Floats) -> Floats:
    return values.reshape(-1, *[1] * (weight.ndim - 1))


def _make_layer(graph: Graph, node: Node) -> bool:
    if node.op not in (CONV, "MatMul", "Gemm") or node.name == HEAD_NODE:
        return False
    if any(name not in graph.constants for name in node.inputs[1:] if name):
        return False
    weight, *bias = (graph.constants[name] for name in node.inputs[1:] if name)
    if node.op == CONV:
        if weight.ndim != 4:
            return False
        defaults = {"pads": [0] * 4, "strides": [1, 1], "dilations": [1, 1], "group": 1}
        node.attributes = defaults | node.attributes
    else:
        plain = {"alpha": 1, "beta": 1, "transA": 0}
        if weight.ndim != 2 or any(node.attributes.get(k, v) != v for k, v in plain.items()):
            return False
        weight = weight if node.attributes.get("transB") else weight.T
        node.op, node.attributes = LINEAR, {}
    node.is_layer = True
    set_parameters(graph, node, weight, bias[0].ravel() if bias else np.zeros(len(weight)))
    return True


def _absorb_affine(graph: Graph, layer: Node) -> bool:
    """Fold a following bias, layer scale or batch normalisation into the layer, if possible."""
    after = graph.only_reader(layer.output, "Add", "Mul", "BatchNormalization")
    others = [name for name in after.inputs if name != layer.output] if after else []
    if after is None or not others or any(name not in graph.constants for name in others):
        return False
    weight, bias = parameters(graph, layer)
    values = [graph.constants[name] for name in others]
    if after.op == "BatchNormalization":
        if len(graph.shapes.get(layer.output, ())) != weight.ndim:
            return False  # It normalises another axis than the layer's output channels.
        gamma, beta, mean, variance = values
        scale = gamma / np.sqrt(variance + after.attributes.get("epsilon", 1e-5))
        weight, bias = weight * by_row(scale, weight), (bias - mean) * scale + beta
    elif layer.op == CONV or values[0].shape != bias.shape:
        return False
    elif after.op == "Add":
        bias = bias + values[0]
    else:
        weight, bias = weight * by_row(values[0], weight), bias * values[0]
    set_parameters(graph, layer, weight, bias)
    layer.outputs = [after.output]
    graph.nodes.remove(after)
    return True


def _fuse_attention(graph: Graph, softmax: Node) -> None:
    """Fuse the attention around a Softmax, if it is that of timm's vision transformers."""
    mixed = _chain_after(graph, softmax.output, "MatMul", "Transpose", "Reshape")
    scores = _chain_before(graph, softmax.inputs[0], "MatMul")
    if not mixed or not scores or mixed[1].attributes["perm"] != [0, 2, 1, 3]:
        return
    unpacking = ("Squeeze", "Slice", "Transpose", "Reshape", LINEAR)
    transposing = ("Reshape", "Transpose", "Reshape")
    query = _chain_before(graph, scores[0].inputs[0], "Mul", *unpacking)
    key = _chain_before(graph, scores[0].inputs[1], "Mul", *transposing, *unpacking)
    value = _chain_before(graph, mixed[0].inputs[1], *unpacking)
    if not (query and key and value and query[-3] is key[-3] is value[-3]):
        return
    *_, split, packed, linear = value
    starts = [graph.constants[chain[-4].inputs[1]].item() for chain in (query, key, value)]
    if starts != [0, 1, 2] or split.attributes["perm"] != [2, 0, 3, 1, 4]:
        return
    batch, tokens, _, heads, depth = graph.shapes[packed.output]
    scale = math.prod(graph.constants[chain[0].inputs[1]].item() for chain in (query, key))
    usual = math.isclose(scale, depth**-0.5, rel_tol=1e-5)
    ends = (linear.inputs[0], mixed[-1].output)
    if usual and all(graph.shapes[end] == (batch, tokens, heads * depth) for end in ends):
        fused = mixed[-1]
        fused.op, fused.inputs, fused.attributes = ATTENTION, [*linear.inputs], {"num_heads": heads}
        fused.is_layer = True


def _chain_before(graph: Graph, name: str, *ops: str) -> list[Node]:
    """Follow first inputs back from a tensor, and return the nodes if their types are `ops`."""
    chain = []
    for op in ops:
        node = graph.producer(name)
        if node is None or node.op != op:
            return []
        chain.append(node)
        name = node.inputs[0]
    return chain


def _chain_after(graph: Graph, name: str, *ops: str) -> list[Node]:
    chain = []
    for op in ops:
        node = graph.only_reader(name, op)
        if node is None:
            return []
        chain.append(node)
        name = node.output
    return chain


def in_float(graph: Graph) -> Graph:
    """Return the graph with ONNX Runtime's float operators in place of padlab's own layers."""
    lowered = graph.emptied()
    for node in graph.nodes:
        if node.is_layer:
            weight = node.inputs[1]
            weight = weight if node.op == CONV else lowered.constant(graph.constants[weight].T)
            emit_float(lowered, node, weight, node.inputs[2])
        else:
            lowered.nodes.append(node)
    return lowered


def emit_float(graph: Graph, layer: Node, weight: str, bias: str) -> None:
    """Emit a layer in float. Except in a convolution, `weight` has a column per output channel."""
    given = layer.inputs[0]
    if layer.op == LINEAR:
        graph.emit("Add", [graph.emit("MatMul", [given, weight]), bias], layer.output)
    elif layer.op == ATTENTION:
        graph.emit("Attention", [given, weight, bias], layer.output, CONTRIB, **layer.attributes)
    else:
        graph.emit(CONV, [given, weight, bias], layer.output, **layer.attributes)


def is_silu(graph: Graph, node: Node) -> bool:
    """Return whether a node multiplies by a sigmoid, as CLIP's activation does."""
    makers = [maker.op for name in node.inputs if (maker := graph.producer(name))]
    return node.op == "Mul" and "Sigmoid" in makers
