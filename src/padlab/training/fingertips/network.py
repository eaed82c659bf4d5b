"""Faster R-CNN on a timm backbone, sized for close-up photos of one class of object."""

from itertools import accumulate
from typing import Any, Self

import torch
from torch import Tensor, nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.rpn import AnchorGenerator
from torchvision.ops import FeaturePyramidNetwork, MultiScaleRoIAlign

from padlab.models.timm_backbone import create_network, timm_config
from padlab.support.errors import PadlabError

_CHANNELS, _POOLED, _HIDDEN = 64, 7, 256
_ANCHOR_SHARES = (0.12, 0.22, 0.38, 0.62)
_FROZEN_SHARE = 0.01
"""A pretrained backbone's first layers, which hold this share of its weights, are not trained.

They work on the most pixels, so training them would take much of the time.
"""


class _Features(nn.Module):
    """Merges the backbone's last two stages into one feature map at the finer stride."""

    out_channels = _CHANNELS

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        self.body = create_network(
            name, pretrained=pretrained, features_only=True, out_indices=(-2, -1)
        )
        self.pyramid = FeaturePyramidNetwork(self.body.feature_info.channels(), _CHANNELS)
        self._pretrained = pretrained
        weights = list(self.body.parameters())
        counts = list(accumulate(map(Tensor.numel, weights)))
        for weight, count in zip(weights, counts, strict=True):
            weight.requires_grad = not pretrained or count > _FROZEN_SHARE * counts[-1]

    def train(self, mode: bool = True) -> Self:
        """Keep the batch statistics that came from real photos, since most examples are drawn."""
        super().train(mode)
        self.body.train(mode and not self._pretrained)
        return self

    def forward(self, images: Tensor) -> Tensor:
        # A CPU trains depthwise convolutions much faster with the channels last.
        layout = torch.channels_last if self.training else torch.contiguous_format
        fine, coarse = self.body(images.contiguous(memory_format=layout))
        merged: Tensor = self.pyramid({"fine": fine, "coarse": coarse})["fine"]
        return merged


def build_network(backbone: str, size: int, *, pretrained: bool) -> Any:
    config = timm_config(backbone)
    if config.fixed_input_size:
        raise PadlabError(
            f"--backbone {backbone} has a fixed input size, which a finder cannot use. Choose a "
            "convolutional network.",
            "unsuitable_model",
        )
    anchors = tuple(round(share * size) for share in _ANCHOR_SHARES)
    return FasterRCNN(
        _Features(backbone, pretrained),
        min_size=size,
        max_size=size,
        image_mean=config.mean,
        image_std=config.std,
        rpn_anchor_generator=AnchorGenerator((anchors,), ((0.55, 1.0, 1.8),)),
        rpn_pre_nms_top_n_train=300,
        rpn_post_nms_top_n_train=100,
        rpn_pre_nms_top_n_test=200,
        rpn_post_nms_top_n_test=40,
        rpn_batch_size_per_image=64,
        box_roi_pool=MultiScaleRoIAlign(["0"], _POOLED, sampling_ratio=1),
        box_head=TwoMLPHead(_CHANNELS * _POOLED**2, _HIDDEN),
        box_predictor=FastRCNNPredictor(_HIDDEN, 2),
        box_batch_size_per_image=32,
        # The finder applies its own score threshold, and the ONNX export needs some boxes to trace.
        box_score_thresh=0.0,
        box_nms_thresh=0.35,  # The boxes of two slanting fingers overlap by up to 0.3.
        box_detections_per_img=10,
    )


def as_input(square: Tensor) -> Tensor:
    """Convert H × W × 3 uint8 pixels to the 3 × H × W floats that the network takes."""
    return square.permute(2, 0, 1).to(torch.float32) / 255
