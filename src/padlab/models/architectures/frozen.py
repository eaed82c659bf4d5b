"""A frozen transformer without its last blocks, with a linear head."""

from dataclasses import replace
from functools import partial

from timm.layers import Mlp
from timm.layers.activations import QuickGELU
from torch import Tensor, nn

from padlab.models.model import BuildOptions, Model
from padlab.models.timm_backbone import TimmBackbone, timm_model

_KEPT_SHARE = 10 / 12
"""The share of the blocks that is kept.

The last blocks specialise in the pretraining task, and transfer less well to a new camera.
"""
_QUICK_GELU_SLOPE = 1.702


class Truncated(TimmBackbone):
    """A timm network whose embedding is its class token, or else the mean over the picture."""

    def __init__(self, name: str, options: BuildOptions) -> None:
        super().__init__(name, options)
        self._has_tokens = hasattr(self.network, "num_prefix_tokens") and hasattr(
            self.network, "blocks"
        )
        if self._has_tokens:
            blocks = self.network.blocks
            self.network.blocks = blocks[: round(_KEPT_SHARE * len(blocks))]
            self.width = self.network.num_features
            for mlp in [module for module in self.network.modules() if type(module) is Mlp]:
                _use_silu(mlp)

    def forward(self, images: Tensor) -> Tensor:
        if not self._has_tokens:
            return super().forward(images)
        tokens: Tensor = self.network.forward_features(self.normalise(images))
        has_class_token = getattr(self.network, "cls_token", None) is not None
        return tokens[:, 0] if has_class_token else tokens.mean(dim=1)


def _use_silu(mlp: Mlp) -> None:
    """Replace CLIP's QuickGELU with SiLU, which has a fast kernel.

    QuickGELU is x × sigmoid(1.702 x), which equals SiLU once the layers around it are rescaled.
    """
    if isinstance(mlp.act, QuickGELU) and isinstance(mlp.norm, nn.Identity):
        mlp.act = nn.SiLU()
        for parameter in mlp.fc1.parameters():
            parameter.data *= _QUICK_GELU_SLOPE
        mlp.fc2.weight.data /= _QUICK_GELU_SLOPE


def probe_model(name: str, timm_name: str, summary: str) -> Model:
    frozen = partial(Truncated, timm_name)
    return replace(timm_model(name, timm_name, summary), trainer="probe", build=frozen)


MODELS = (
    probe_model(
        "clip", "vit_base_patch16_clip_quickgelu_224.openai", "Frozen CLIP ViT-B/16, linear head"
    ),
    probe_model("clip-fast", "vit_base_patch32_clip_quickgelu_224.openai", "As clip, on ViT-B/32"),
)
