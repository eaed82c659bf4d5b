"""Making a network's first convolution read the picture's uint8 pixels directly.

Normalising the pixels and rounding them again would add noise to the fine detail that reveals
attacks. The fast kernel takes channels in groups of four, so four neighbouring pixels are read as
one pixel with twelve channels.
"""

import math

import numpy as np

from padlab.graphs.graph import Floats, Graph, Node
from padlab.graphs.quantisation.fusion import CONV, parameters, set_parameters

_PIXELS = 4
_TO_PLANES, _TO_PIXELS = [0, 3, 1, 2], [0, 2, 3, 1]


def use_uint8_input(graph: Graph, layer: Node) -> None:
    """Make a layer read the uint8 pixels, if it can, and otherwise leave it alone.

    It must be a strided convolution on the normalised picture, followed by a ReLU.
    """
    relu, found = graph.only_reader(layer.output, "Relu"), _normalisation(graph, layer.inputs[0])
    if layer.op != CONV or relu is None or found is None:
        return
    picture, gain, offset = found
    weight, bias = parameters(graph, layer)
    (down, across), (top, left, bottom, _) = layer.attributes["strides"], layer.attributes["pads"]
    batch, height, width, _ = graph.shapes[picture]
    _, channels, rows, columns = graph.shapes[layer.output]
    plain = layer.attributes["dilations"] == [1, 1] and layer.attributes["group"] == 1
    if not plain or across != 2 or columns % 2:
        return
    kernel = _packed_kernel(weight * gain[:, None, None])
    bias = bias + weight.sum(axis=(2, 3)) @ offset
    fours = columns // 2 + kernel.shape[3] - 1
    if (right := fours * _PIXELS - left - width) < 0:
        return

    before: list[Node] = []
    # The layer padded the normalised picture with zeros. In raw pixels, zero is this colour.
    colour = np.rint(-offset / gain).clip(0, 255)

    def border(*shape: int) -> str:
        return graph.constant(np.broadcast_to(colour, (batch, *shape, 3)), np.uint8)

    def step(op: str, *inputs: str, **attributes: object) -> str:
        before.append(Node(op, list(inputs), [f"{layer.output}.{len(before)}"], attributes))
        return before[-1].output

    wide = step("Concat", border(height, left), picture, border(height, right), axis=2)
    tall = step(
        "Concat", border(top, fours * _PIXELS), wide, border(bottom, fours * _PIXELS), axis=1
    )
    packed = step("Reshape", tall, graph.constant([batch, -1, fours, 3 * _PIXELS], np.int64))
    layer.inputs[0] = step("Cast", step("Transpose", packed, perm=_TO_PLANES), to=1)
    graph.uint8_sources[layer.inputs[0]] = before[-1].inputs[0]
    layer.attributes = layer.attributes | {
        "kernel_shape": list(kernel.shape[2:]),
        "strides": [down, 1],
        "pads": [0] * 4,
    }
    set_parameters(graph, layer, kernel, np.tile(bias, 2))
    position = graph.nodes.index(layer)
    graph.nodes[position:position] = before

    output, relu.outputs = relu.output, [f"{relu.output}.pairs"]
    shape = graph.constant([batch, rows, columns, channels], np.int64)
    position = graph.nodes.index(relu) + 1
    graph.nodes[position:position] = [
        Node("Transpose", [relu.output], [f"{output}.last"], {"perm": _TO_PIXELS}),
        Node("Reshape", [f"{output}.last", shape], [f"{output}.apart"]),
        Node("Transpose", [f"{output}.apart"], [output], {"perm": _TO_PLANES}),
    ]


def _packed_kernel(weight: Floats) -> Floats:
    """Rewrite a stride-2 kernel to read four pixels as one.

    Every four pixels give two outputs, which become two sets of channels.
    """
    channels, _, height, width = weight.shape
    span = math.ceil((width + 2) / _PIXELS) * _PIXELS
    shifted = np.zeros((2, channels, 3, height, span), np.float32)
    shifted[0, ..., :width] = shifted[1, ..., 2 : width + 2] = weight
    grouped = shifted.reshape(2 * channels, 3, height, -1, _PIXELS).transpose(0, 4, 1, 2, 3)
    return grouped.reshape(2 * channels, 3 * _PIXELS, height, -1)


def _normalisation(graph: Graph, name: str) -> tuple[str, Floats, Floats] | None:
    """If a tensor is `input × gain + offset`, return that input's name, the gain and the offset."""
    gain, offset = np.ones(3), np.zeros(3)
    while (node := graph.producer(name)) and node.op in ("Sub", "Div"):
        operand = graph.constants.get(node.inputs[1])
        if operand is None or operand.shape not in ((), (1, 3, 1, 1)):
            return None
        if node.op == "Sub":
            offset = offset - gain * operand.ravel()
        else:
            gain = gain / operand.ravel()
        name = node.inputs[0]
    planes = graph.producer(node.inputs[0]) if node and node.op == "Cast" else None
    if planes is None or planes.op != "Transpose" or planes.attributes["perm"] != _TO_PLANES:
        return None
    is_input = any(port.name == planes.inputs[0] for port in graph.inputs)
    return (planes.inputs[0], gain, offset) if is_input else None
