"""Counting a network's parameters and multiply-adds by running it."""

from dataclasses import dataclass

import torch
from torch.utils.flop_counter import FlopCounterMode

from padlab.models.model import BuildOptions, ModelOptions
from padlab.models.registry import find_model
from padlab.runtime.modalities import modality_named
from padlab.support.errors import PadlabError


@dataclass(frozen=True)
class Cost:
    parameters: int
    """The number of parameters, including the head's."""
    gmac: float
    """Billions of multiply-adds in convolutions and matrix products, for all views of a region."""


def measure(
    name: str,
    modality: str = "face",
    options: ModelOptions | None = None,
    size: int | None = None,
) -> Cost:
    """Return a model's cost. Only the tensors' shapes matter, so no weights are downloaded."""
    model = find_model(name)
    if model.build is None:
        raise PadlabError(
            f"The model '{model.name}' is not a network, so it has no GMAC.", "unsuitable_model"
        )
    model.require_options(options or {})
    shaping = model.shaping_options(options or {})
    preparation = model.prepared(modality_named(modality), size)
    # A user's function may load weights, which needs a real device.
    with torch.device("cpu" if model.is_user_defined else "meta"), torch.no_grad():
        backbone = model.build(BuildOptions(preparation, False, shaping))
        backbone.eval().requires_grad_(False)
        with FlopCounterMode(display=False) as counter:
            backbone(*(torch.empty(1, 3, view.size, view.size) for view in preparation.views))
    outputs = 2 if model.trainer == "finetune" else 1
    parameters = sum(p.numel() for p in backbone.parameters()) + outputs * (backbone.width + 1)
    return Cost(parameters, (counter.get_total_flops() / 2 + outputs * backbone.width) / 1e9)
