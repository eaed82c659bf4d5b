"""Linear heads: scoring embeddings with one, and adding one to a graph."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from padlab.graphs.graph import HEAD_NODE
from padlab.runtime.classifier import CEILING, EMBEDDING, LOGIT, Outputs, probability

_WEIGHT, _BIAS = f"{HEAD_NODE}.weight", f"{HEAD_NODE}.bias"
_UNCAPPED, _CAP_NODE = f"{HEAD_NODE}.logit", f"{HEAD_NODE}.cap"


@dataclass(frozen=True)
class LinearHead:
    weight: NDArray[np.float32]
    bias: float

    def logits(self, embeddings: NDArray[np.float32]) -> NDArray[np.float64]:
        return np.asarray(embeddings.astype(np.float64) @ self.weight + self.bias)

    def logit(self, region: Outputs) -> float:
        """Return the logit that the graph would give a region if this were its head."""
        return min(float(self.logits(np.asarray(region.embedding))), region.ceiling)

    def score(self, regions: Sequence[Outputs]) -> float:
        """Return a capture's score, which is the lowest score of its regions."""
        return probability(min(map(self.logit, regions)))


def head_of(graph: bytes) -> LinearHead | None:
    """Return the head that `with_head` added to a graph, or None if there is none."""
    initialisers = onnx.load_model_from_string(graph).graph.initializer
    found = {i.name: numpy_helper.to_array(i) for i in initialisers if i.name in (_WEIGHT, _BIAS)}
    return LinearHead(found[_WEIGHT][:, 0], float(found[_BIAS][0])) if len(found) == 2 else None


def with_head(graph: bytes, head: LinearHead) -> bytes:
    """Add a head to a graph that outputs `embedding`, replacing any head that it had."""
    model = onnx.load_model_from_string(graph)
    for items, names in (
        (model.graph.node, {HEAD_NODE, _CAP_NODE}),
        (model.graph.initializer, {_WEIGHT, _BIAS}),
        (model.graph.output, {LOGIT}),
    ):
        for position in reversed([i for i, item in enumerate(items) if item.name in names]):
            del items[position]
    model.graph.initializer.extend(
        [
            numpy_helper.from_array(head.weight[:, None], _WEIGHT),
            numpy_helper.from_array(np.array([head.bias], np.float32), _BIAS),
        ]
    )
    capped = any(output.name == CEILING for output in model.graph.output)
    inputs, output = [EMBEDDING, _WEIGHT, _BIAS], _UNCAPPED if capped else LOGIT
    model.graph.node.append(helper.make_node("Gemm", inputs, [output], name=HEAD_NODE))
    if capped:
        model.graph.node.append(helper.make_node("Min", [output, CEILING], [LOGIT], name=_CAP_NODE))
    model.graph.output.append(helper.make_tensor_value_info(LOGIT, onnx.TensorProto.FLOAT, [1, 1]))
    serialised: bytes = model.SerializeToString()
    return serialised
