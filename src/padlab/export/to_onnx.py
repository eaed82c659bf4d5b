"""Exporting a PyTorch backbone to ONNX, and checking that the graph computes the same."""

import logging
import warnings
from collections.abc import Sequence

import numpy as np
import onnx_ir as ir
import torch
from onnx_ir.passes import common as passes
from onnxscript import optimizer
from torch import Tensor, nn

from padlab.graphs.heads import LinearHead, with_head
from padlab.models.backbone import Backbone
from padlab.runtime.classifier import EMBEDDING, Classifier
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.preparation import view_input
from padlab.support.errors import PadlabError
from padlab.support.options import option

_TOLERANCE = 1e-3


def to_unit_range(pixels: Tensor) -> Tensor:
    """Convert N × H × W × 3 uint8 pixels to the N × 3 × H × W floats that a backbone takes."""
    planes = pixels.permute(0, 3, 1, 2).float() / 255
    # On MPS, BatchNorm's backward pass gave wrong gradients for channels-last input until 2026.
    return planes.contiguous() if planes.device.type == "mps" else planes


class FromPixels(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, *views: Tensor) -> Tensor:
        embedding: Tensor = self.backbone(*(to_unit_range(view) for view in views))
        return embedding


def export_checked(
    backbone: Backbone, head: LinearHead, examples: Sequence[Sequence[Pixels]]
) -> bytes:
    """Export a backbone with its head, and check that the graph agrees with PyTorch.

    `examples` holds the views of each capture that is used for the check.
    """
    module = FromPixels(backbone).cpu().eval()
    batches = [tuple(torch.tensor(crop[None]) for crop in crops) for crops in examples]
    names = [view_input(position) for position in range(len(batches[0]))]
    try:
        graph = with_head(_to_onnx(module, batches[0], names), head)
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise PadlabError(
            f"PyTorch cannot export this network to ONNX: {cause}", "export_failed"
        ) from error
    classifier = Classifier(graph)
    for batch in batches:
        with torch.inference_mode():
            embedding = module(*batch).numpy()
        expected = head.logits(embedding).item()
        got = classifier.run({name: view.numpy() for name, view in zip(names, batch, strict=True)})
        assert got.embedding is not None
        drift = np.linalg.norm(got.embedding - embedding[0])
        close = drift <= _TOLERANCE * np.linalg.norm(embedding)
        if not (close and abs(got.logit - expected) <= 10 * _TOLERANCE * max(1, abs(expected))):
            raise PadlabError(
                f"The network's ONNX export disagrees with PyTorch (logit {got.logit:.5f} against "
                f"{expected:.5f}), so no detector was written. Try another {option('model')}.",
                "export_differs",
            )
    return graph


def _to_onnx(module: nn.Module, example: tuple[Tensor, ...], names: list[str]) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            example,
            input_names=names,
            output_names=[EMBEDDING],
            opset_version=20,
            dynamo=True,
            verbose=False,
            optimize=False,
        )
    assert program is not None
    _tidy(program.model)
    graph: bytes = program.model_proto.SerializeToString()
    return graph


def _tidy(model: ir.Model) -> None:
    """Simplify the graph without folding batch normalisation into the weights.

    The exporter's own optimiser would fold it, but `dq` must see the weights as they were trained.
    ONNX Runtime folds it on loading anyway.
    """
    passes.InlinePass()(model)
    # By default, the transposition of a weight is left in the graph if two views share it.
    optimizer.fold_constants(
        model,
        onnx_shape_inference=True,
        should_fold=lambda node: node.op_type == "Transpose" or None,
    )
    for tidying in (
        passes.RemoveUnusedNodesPass(),
        passes.RemoveUnusedOpsetsPass(),
        passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0),
        passes.DeduplicateHashedInitializersPass(),
        passes.CommonSubexpressionEliminationPass(),
        passes.OutputFixPass(),
        passes.NameFixPass(),
        passes.ClearMetadataAndDocStringPass(),  # Metadata would reveal the user's paths.
    ):
        tidying(model)
