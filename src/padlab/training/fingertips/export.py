"""Exporting a Faster R-CNN to an ONNX graph that finds the same boxes."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.fingertips.by_network import BOXES, IMAGE, SCORES, NetworkFinder
from padlab.support.errors import PadlabError
from padlab.training.fingertips.network import as_input

_PIXEL_TOLERANCE, _SCORE_TOLERANCE = 0.1, 1e-3
_FEWEST_HALVED = 4096


class _FromPixels(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, square: Tensor) -> tuple[Tensor, Tensor]:
        (found,) = self.network([as_input(square)])
        return found["boxes"], found["scores"]


def export_finder(network: Any, squares: Sequence[Pixels]) -> bytes:
    """Export the network, and check that the graph agrees with PyTorch on each of `squares`."""
    module, file = _FromPixels(network).cpu().eval(), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            (torch.tensor(squares[0]),),
            file,  # type: ignore[arg-type]
            input_names=[IMAGE],
            output_names=[BOXES, SCORES],
            dynamic_axes={BOXES: {0: "found"}, SCORES: {0: "found"}},
            opset_version=17,
            dynamo=False,  # The newer exporter cannot trace torchvision's detection models.
        )
    require_agreement(network, file.getvalue(), squares)
    return with_half_weights(file.getvalue())


def with_half_weights(graph: bytes) -> bytes:
    """Store the large weights as float16, which halves the file. It still computes in float32."""
    model = onnx.load_model_from_string(graph)
    for tensor in model.graph.initializer:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size >= _FEWEST_HALVED:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    content: bytes = model.SerializeToString()
    return content


def require_agreement(network: Any, graph: bytes, squares: Sequence[Pixels]) -> None:
    module, finder = _FromPixels(network).eval(), NetworkFinder(graph)
    for square in squares:
        with torch.inference_mode():
            corners, scores = module(torch.tensor(square))
        ours = np.column_stack([corners / _PIXEL_TOLERANCE, scores / _SCORE_TOLERANCE])
        their_corners, their_scores = finder.detect(square)
        theirs = np.column_stack(
            [their_corners / _PIXEL_TOLERANCE, their_scores / _SCORE_TOLERANCE]
        )
        if not (_found_in(ours, theirs) and _found_in(theirs, ours)):
            raise PadlabError(
                "The finder's ONNX export disagrees with PyTorch about the boxes, so no finder was "
                "written. Try another --backbone.",
                "export_differs",
            )


def _found_in(detections: Any, others: Any) -> bool:
    """Return whether each detection has a match among `others`.

    A row holds four corner coordinates and a score, each divided by its tolerance. Boxes with low
    scores may tie, so they are not compared, unless one is the best box.
    """
    counted = (detections[:, 4] >= 0.4 / _SCORE_TOLERANCE) | (np.arange(len(detections)) == 0)
    return all((np.abs(others - row).max(axis=1) <= 1).any() for row in detections[counted])
