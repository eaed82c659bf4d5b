"""Algorithm 1 of the ColFigPhotoAttnNet paper: weights are stored in 8 bits, but used as floats."""

import math
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from padlab.graphs.graph import HEAD_NODE

_LAYERS = ("Conv", "Gemm", "MatMul")
# The paper compresses "the most memory-consuming sections". Smaller tensors hold 3% of
# MobileNetV3's weights, and quantising them too would more than treble the error of its features.
_FEWEST_VALUES = 4096


@dataclass(frozen=True)
class Quantised:
    """The algorithm's Q, S and F_min. Its zero point Z is left out, as no later step uses it."""

    values: NDArray[np.int8]
    scale: np.float32
    minimum: np.float32


def quantise(tensor: NDArray[np.float32]) -> Quantised:
    exact = tensor.astype(np.float64)
    minimum = exact.min()
    scale = (exact.max() - minimum) / 255
    steps = np.rint((exact - minimum) / scale) if scale else np.zeros_like(exact)
    return Quantised((steps - 128).astype(np.int8), np.float32(scale), np.float32(minimum))


def dq_graph(graph: bytes) -> bytes:
    """Quantise the weights of each large convolution and linear layer, except the head.

    The graph contains the nodes that dequantise them, which ONNX Runtime runs once, on loading.
    """
    model = onnx.load_model_from_string(graph)
    weights = {
        node.input[1]
        for node in model.graph.node
        if node.op_type in _LAYERS and node.name != HEAD_NODE
    }
    tensors, nodes = [], []
    for tensor in model.graph.initializer:
        if tensor.name in weights and math.prod(tensor.dims) >= _FEWEST_VALUES:
            stored, steps = _stored(tensor.name, quantise(numpy_helper.to_array(tensor)))
            tensors += stored
            nodes += steps
        else:
            tensors.append(tensor)
    if not nodes:
        return graph
    old = model.graph
    new = helper.make_graph([*nodes, *old.node], old.name, old.input, old.output, tensors)
    model.graph.CopyFrom(new)
    serialised: bytes = model.SerializeToString()
    return serialised


def _stored(name: str, quantised: Quantised) -> tuple[list[onnx.TensorProto], list[onnx.NodeProto]]:
    """Return the tensors and nodes that compute the paper's F' = (Q + 128) × S + F_min."""
    constants = {
        "q": quantised.values,
        "offset": np.float32(128),
        "scale": quantised.scale,
        "minimum": quantised.minimum,
    }
    tensors = [numpy_helper.from_array(np.asarray(v), f"{name}.{k}") for k, v in constants.items()]
    return tensors, [
        helper.make_node("Cast", [f"{name}.q"], [f"{name}.float"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Add", [f"{name}.float", f"{name}.offset"], [f"{name}.steps"]),
        helper.make_node("Mul", [f"{name}.steps", f"{name}.scale"], [f"{name}.span"]),
        helper.make_node("Add", [f"{name}.span", f"{name}.minimum"], [name]),
    ]
