"""The first ten blocks of a frozen DINOv2-S, with a linear head."""

import torch
from torch import Tensor

from padlab.models.model import BuildOptions, Model
from padlab.models.timm_backbone import TimmBackbone, one_view
from padlab.runtime.imaging.crops import CUT_SCALE, View
from padlab.runtime.imaging.preparation import Preparation
from padlab.runtime.modalities import Modality

_WEIGHTS = "vit_small_patch14_dinov2.lvd142m"
_BLOCKS = 10
"""The number of blocks that are kept, out of twelve.

The tenth block's class token transfers to a new camera better than the last block's.
"""
_VIEW_WEIGHTS = (2.0, 1.0)


class Dino(TimmBackbone):
    """DINOv2-S. Its embedding is a weighted mean over the views, so one head suits any of them."""

    def __init__(self, options: BuildOptions) -> None:
        super().__init__(_WEIGHTS, options)
        self.network.blocks = self.network.blocks[:_BLOCKS]
        self.width *= 2

    def forward(self, *views: Tensor) -> Tensor:
        tokens = self.network.forward_features(self.normalise(torch.cat(views)))
        embeddings = torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1)
        if len(views) == 1:
            return embeddings
        weighted = zip(_VIEW_WEIGHTS, embeddings.chunk(len(views)), strict=True)
        return torch.stack([weight / sum(_VIEW_WEIGHTS) * part for weight, part in weighted]).sum(0)


def _wide_and_tight(modality: Modality) -> Preparation:
    if not modality.has_surroundings:
        return one_view(modality)
    scales = (modality.context_scale, CUT_SCALE)
    return Preparation(views=tuple(View(scale=scale, size=168) for scale in scales))


def _one_small_view(modality: Modality) -> Preparation:
    return one_view(modality, size=126)


MODELS = (
    Model("dino", "Frozen DINOv2-S, linear head", "apache-2.0", "probe", _wide_and_tight, Dino),
    Model("dino-fast", "As dino, on one small view", "apache-2.0", "probe", _one_small_view, Dino),
)
