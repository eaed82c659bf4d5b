"""Networks and weights from timm."""

from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn

from padlab.models.backbone import Backbone
from padlab.models.model import BuildOptions, Model
from padlab.runtime.imaging.crops import View
from padlab.runtime.imaging.preparation import Preparation
from padlab.runtime.modalities import Modality
from padlab.support import hub
from padlab.support.errors import PadlabError
from padlab.support.pins import CLIP_NOTICE, PINS


def timm_config(name: str) -> Any:
    try:
        config = timm.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError:  # timm knows the architecture, but not the tag after the dot.
        config = None
    if config is None:
        raise PadlabError(
            f"timm has no model '{name}'. Write a name such as resnet34.tv_in1k.", "unknown_name"
        )
    return config


def weights_file(name: str) -> Path:
    """Return the file of a timm network's pretrained weights, downloading it if necessary.

    If the weights are not available, that is an error.
    """
    repository = timm_config(name).hf_hub_id
    if not repository:
        raise PadlabError(
            f"timm has no pretrained weights for '{name}'. Choose another model.",
            "unsuitable_model",
        )
    local_name = f"{repository.split('/')[-1]}.safetensors"
    # OpenCLIP publishes its image weights only in one file with the text encoder's.
    from_open_clip = notice_of(name) or "open_clip" in (timm_config(name).hf_hub_filename or "")
    filename = "open_clip_model.safetensors" if from_open_clip else "model.safetensors"
    return hub.fetch(
        repository, filename, PINS.get(repository), local_name=local_name, notice=notice_of(name)
    )


def notice_of(name: str) -> str | None:
    return CLIP_NOTICE if timm_config(name).tag == "openai" else None


def create_network(name: str, *, pretrained: bool, **settings: Any) -> Any:
    """Create a timm network without its classifier."""
    if pretrained:
        settings["pretrained_cfg_overlay"] = {"file": str(weights_file(name)), "custom_load": False}
    return timm.create_model(name, pretrained=pretrained, num_classes=0, **settings)


class Normalise(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, name: str) -> None:
        super().__init__()
        config = timm_config(name)
        self.register_buffer("mean", torch.tensor(config.mean).view(1, 3, 1, 1))
        self.register_buffer("std", torch.tensor(config.std).view(1, 3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std


class TimmBackbone(Backbone):
    def __init__(self, name: str, options: BuildOptions) -> None:
        super().__init__()
        size = options.preparation.views[0].size
        sized = {"img_size": size} if timm_config(name).fixed_input_size else {}
        self.normalise = Normalise(name)
        self.network = create_network(name, pretrained=options.pretrained, **sized)
        self.width = getattr(self.network, "head_hidden_size", self.network.num_features)

    def forward(self, images: Tensor) -> Tensor:
        embedding: Tensor = self.network(self.normalise(images))
        return embedding


def one_view(modality: Modality, size: int = 224) -> Preparation:
    return Preparation(views=(View(scale=modality.context_scale, size=size),))


def timm_model(name: str, timm_name: str, summary: str) -> Model:
    return Model(
        name=name,
        summary=summary,
        licence=timm_config(timm_name).license or "see the model card",
        trainer="finetune",
        preparation=one_view,
        build=lambda options: TimmBackbone(timm_name, options),
        notice=notice_of(timm_name),
    )
