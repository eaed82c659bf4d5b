"""Adding nodes around an imported graph, so that it has a detector's input and output.

The added nodes mean the same in every opset, so the imported graph never has to be converted.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper

from padlab.graphs.foreign.conventions import OutputConvention
from padlab.graphs.foreign.loading import ForeignModel
from padlab.runtime.classifier import LOGIT
from padlab.runtime.imaging.preparation import view_input

_PREFIX = "imported."
_LEAST_PROBABILITY = 1e-37  # This floor keeps the logarithm finite.


class _Nodes(list[onnx.NodeProto]):
    def __init__(self, stage: str) -> None:
        self._stage = stage

    def add(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        name = f"padlab.{self._stage}.{len(self)}"
        self.append(helper.make_node(operator, inputs, [output or name], name, **attributes))
        return output or name

    def constant(self, values: object, dtype: type = np.float32) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array(values, dtype)))

    def pick(self, source: str, indices: list[int], axis: int) -> str:
        return self.add("Gather", source, self.constant(indices, np.int64), axis=axis)


def wrapped_graph(
    foreign: ForeignModel, outputs: OutputConvention, classes: int, *, is_map: bool = False
) -> bytes:
    # A prefix avoids clashes, since the imported graph may use the name `logit` itself.
    model = compose.add_prefix(foreign.model, _PREFIX, rename_functions=False)
    graph = model.graph
    nodes = [
        *_from_pixels(foreign),
        *graph.node,
        *_to_logit(foreign, outputs, classes, is_map),
    ]
    shape = [1, foreign.height, foreign.width, 3]
    view = helper.make_tensor_value_info(view_input(0), TensorProto.UINT8, shape)
    # Old files list their weights as inputs too.
    inputs = [view, *(item for item in graph.input if item.name != _PREFIX + foreign.input)]
    logit = helper.make_tensor_value_info(LOGIT, TensorProto.FLOAT, [1, 1])
    graph.CopyFrom(
        helper.make_graph(
            nodes,
            "imported",
            inputs,
            [logit],
            graph.initializer,
            sparse_initializer=graph.sparse_initializer,
        )
    )
    serialised: bytes = model.SerializeToString()
    return serialised


def averaged(graphs: Sequence[bytes]) -> bytes:
    """Join wrapped graphs into one that has a view for each, and returns their mean score."""
    parts = [
        compose.add_prefix(onnx.load_model_from_string(g), f"{n}.") for n, g in enumerate(graphs)
    ]
    feeding, mixing, inputs = _Nodes("views"), _Nodes("mean"), []
    for position, part in enumerate(parts):
        own = part.graph.input[0]
        inputs.append(helper.make_value_info(view_input(position), own.type))
        feeding.add("Identity", inputs[-1].name, output=own.name)
    logits = mixing.add("Concat", *(part.graph.output[0].name for part in parts), axis=1)
    # The mean is taken in log space, since confident probabilities would round to 0 or 1.
    live, attack = (
        mixing.add("ReduceLogSumExp", mixing.add("Neg", mixing.add("Softplus", against)))
        for against in (mixing.add("Neg", logits), logits)
    )
    mixing.add("Sub", live, attack, output=LOGIT)
    nodes = [*feeding, *(node for part in parts for node in part.graph.node), *mixing]
    weights = [tensor for part in parts for tensor in part.graph.initializer]
    logit = helper.make_tensor_value_info(LOGIT, TensorProto.FLOAT, [1, 1])
    parts[0].graph.CopyFrom(helper.make_graph(nodes, "averaged", inputs, [logit], weights))
    serialised: bytes = parts[0].SerializeToString()
    return serialised


def _from_pixels(foreign: ForeignModel) -> _Nodes:
    convention, nodes = foreign.convention, _Nodes("input")
    mean, std = convention.mean_and_std()
    pixels = nodes.add("Cast", view_input(0), to=TensorProto.FLOAT)
    if foreign.channels_first:
        pixels = nodes.add("Transpose", pixels, perm=[0, 3, 1, 2])
    if convention.channels == "bgr":
        pixels = nodes.pick(pixels, [2, 1, 0], axis=1 if foreign.channels_first else 3)
    shape = (3, 1, 1) if foreign.channels_first else (3,)
    pixels = nodes.add("Div", pixels, nodes.constant(convention.divisor))
    pixels = nodes.add("Sub", pixels, nodes.constant(np.reshape(mean, shape)))
    pixels = nodes.add("Div", pixels, nodes.constant(np.reshape(std, shape)))
    if foreign.batch > 1:
        pixels = nodes.add("Concat", *[pixels] * foreign.batch, axis=0)
    wanted = helper.np_dtype_to_tensor_dtype(foreign.dtype)
    nodes.add("Cast", pixels, to=wanted, output=_PREFIX + foreign.input)
    return nodes


def _to_logit(
    foreign: ForeignModel, outputs: OutputConvention, classes: int, is_map: bool
) -> _Nodes:
    """Return the nodes that compute the log odds of bona fide against all other classes."""
    nodes = _Nodes("output")
    source = _PREFIX + foreign.output
    if foreign.batch > 1:
        source = nodes.pick(source, [0], axis=0)
    row = nodes.constant([1, classes], np.int64)
    values, is_logit = nodes.add("Cast", source, to=TensorProto.FLOAT), outputs.kind == "logits"
    if is_map:
        values = nodes.add("ReduceMean", nodes.add("Sigmoid", values) if is_logit else values)
        is_logit = False
    values, live = nodes.add("Reshape", values, row), outputs.bona_fide_class
    if live is None:
        # A single value is expanded to two classes: a logit x to (0, x), and a probability p to
        # (1 - p, p).
        rest = nodes.constant([[0]]) if is_logit else nodes.add("Sub", nodes.constant(1), values)
        values = nodes.add("Concat", rest, values, axis=1)
        classes, live = 2, int(outputs.higher_is == "bona_fide")
    if not is_logit:
        least = nodes.constant([[_LEAST_PROBABILITY] * classes])
        values = nodes.add("Log", nodes.add("Max", values, least))
    others = nodes.pick(values, [index for index in range(classes) if index != live], axis=1)
    attack = nodes.add("ReduceLogSumExp", others)
    nodes.add("Sub", nodes.pick(values, [live], axis=1), attack, output=LOGIT)
    return nodes
