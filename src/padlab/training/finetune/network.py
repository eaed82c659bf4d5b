"""The network that is fine-tuned: a backbone with a two-class linear head."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from padlab.export.to_onnx import to_unit_range
from padlab.graphs.heads import LinearHead
from padlab.models.backbone import Backbone
from padlab.training.hardware import (
    bf16_is_faster,
    channels_last_is_faster,
    fused_attention_is_faster,
)


class Network(nn.Module):
    """Maps uint8 views on its device to embeddings, and to logits for attack and bona fide."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        self.head = nn.Linear(backbone.width, 2)
        self._fused: list[Any] = [m for m in backbone.modules() if getattr(m, "fused_attn", False)]

    def ready_to_train(self, device: torch.device) -> None:
        """Move to a device, with the memory layout and attention kernel that are fastest there."""
        self.to(device)
        if channels_last_is_faster(device):
            self.to(memory_format=torch.channels_last)
        for attention in self._fused:
            attention.fused_attn = fused_attention_is_faster(device)

    def ready_to_export(self) -> None:
        self.cpu().to(memory_format=torch.contiguous_format)
        for attention in self._fused:
            attention.fused_attn = True

    def forward(self, views: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        device = self.head.weight.device
        images = [to_unit_range(view) for view in views]
        with torch.autocast(device.type, torch.bfloat16, enabled=bf16_is_faster(device)):
            embedding = self.backbone(*images)
        return self.head(embedding.float()), embedding.float()

    def log_odds(self) -> LinearHead:
        """Return a head with one output, the log odds of bona fide.

        A softmax over two logits equals the sigmoid of their difference.
        """
        weight, bias = self.head.weight.detach().cpu().numpy(), self.head.bias.tolist()
        return LinearHead(weight[1] - weight[0], bias[1] - bias[0])

    def activation_bytes(self, views: Sequence[Tensor]) -> int:
        """Return how many bytes a forward pass over these views keeps for the backward pass."""
        kept: dict[int, Tensor] = {}

        def keep(tensor: Tensor) -> None:
            kept[tensor.untyped_storage().data_ptr()] = tensor.detach()

        buffers = [buffer.clone() for buffer in self.buffers()]
        with torch.autograd.graph.saved_tensors_hooks(keep, lambda _: torch.empty(0)):
            self.train()(views)
        for buffer, before in zip(self.buffers(), buffers, strict=True):
            buffer.copy_(before)
        total = sum(tensor.untyped_storage().nbytes() for tensor in kept.values())
        kept.clear()
        return total

    def update_batch_norm(self, batches: Iterable[Sequence[Tensor]]) -> None:
        """Recompute the statistics of batch normalisation for the current weights.

        The running averages lag behind the weights, and describe augmented captures. After a short
        training they still mostly describe ImageNet, which is wrong for an HSV image.
        """
        update_bn(([views] for views in batches), self)
