"""padlab-face's graph: CLIP, a linear head, and two tests that compare the picture with text."""

from collections.abc import Mapping
from pathlib import Path

from onnx import TensorProto, helper

from padlab.graphs.graph import Floats, Graph
from padlab.graphs.heads import LinearHead, with_head
from padlab.graphs.quantisation import repeatable
from padlab.graphs.quantisation.dq import dq_graph
from padlab.graphs.quantisation.fusion import in_float
from padlab.ready.clip import PROJECTION, image_tower
from padlab.runtime.classifier import CEILING, COVERED, EMBEDDING


def face_graph(weights: Path, numbers: Mapping[str, Floats], precision: str) -> bytes:
    """Build padlab-face's ONNX graph in the given precision.

    `numbers` holds the head's weights, the vectors of the text prompts, and the arrays that the
    int8 graph is built from.
    """
    graph = image_tower(weights)
    _add_prompts(graph, numbers)
    if precision == "int8":
        content = repeatable.build(graph, numbers)
    else:
        content = in_float(graph).serialise()
    content = dq_graph(content) if precision == "dq" else content
    return with_head(content, LinearHead(numbers["head.weight"], numbers["head.bias"].item()))


def _add_prompts(graph: Graph, numbers: Mapping[str, Floats]) -> None:
    def likeness(prompts: str) -> str:
        """Add nodes that compute the log-sum-exp of CLIP's logits for these prompts."""
        each = graph.emit("MatMul", [PROJECTION, graph.constant(numbers[prompts].T)], prompts)
        return graph.emit("ReduceLogSumExp", [each], f"{prompts}.summed")

    weight, bias = (
        graph.constant(numbers["gate.weight"][:, None]),
        graph.constant(numbers["gate.bias"]),
    )
    graph.emit("Gemm", [PROJECTION, weight, bias], CEILING)
    graph.emit("Sub", [likeness("prompts.covered"), likeness("prompts.uncovered")], COVERED)
    graph.outputs = [
        *(port for port in graph.outputs if port.name == EMBEDDING),
        *(helper.make_tensor_value_info(n, TensorProto.FLOAT, [1, 1]) for n in (CEILING, COVERED)),
    ]
