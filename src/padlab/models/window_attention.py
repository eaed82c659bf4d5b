"""Self-attention within square windows, with a relative position bias."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

WINDOW = 7
_SPAN = 2 * WINDOW - 1
_MASK_BIAS = -1e4
"""The attention bias for padding. Softmax gives it no weight, and unlike -inf it quantises."""


class WindowAttention(nn.Module):
    """Maps N × side × side × `width` to the same shape. Its weights have Swin's names.

    A feature map smaller than 7 × 7 is a single window. A map whose side is no multiple of 7 is
    padded, and no position attends to the padding.
    """

    offsets: Tensor
    padding_bias: Tensor

    def __init__(self, width: int, heads: int, side: int) -> None:
        super().__init__()
        self.heads, self.side = heads, side
        self.window = min(WINDOW, side)
        self.across = math.ceil(side / self.window)
        self.padding = self.across * self.window - side
        self.qkv = nn.Linear(width, 3 * width)
        self.proj = nn.Linear(width, width)
        self.relative_position_bias_table = nn.Parameter(torch.zeros(_SPAN**2, heads))

        places = torch.arange(self.window**2)
        places = places // self.window * _SPAN + places % self.window
        offsets = places[:, None] - places[None] + _SPAN**2 // 2
        self.register_buffer("offsets", offsets, persistent=False)
        outside = 1 - self._windows(torch.ones(1, side, side, 1)).mT
        self.register_buffer("padding_bias", outside * _MASK_BIAS, persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        tokens = self._windows(features)
        per_head = self.qkv(tokens).unflatten(2, (3 * self.heads, -1)).transpose(1, 2)
        query, key, value = per_head.split(self.heads, dim=1)
        bias = self.relative_position_bias_table[self.offsets].permute(2, 0, 1)
        scores = query @ key.mT * query.shape[-1] ** -0.5 + bias
        if self.padding:
            scores = scores + self.padding_bias.repeat(len(features), 1, 1)[:, None]
        mixed = (scores.softmax(dim=-1) @ value).transpose(1, 2).flatten(2)
        return self._map(self.proj(mixed))

    def _windows(self, features: Tensor) -> Tensor:
        """Split feature maps into windows, and return one row of tokens for each window."""
        width, across, window = features.shape[-1], self.across, self.window
        if self.padding:
            features = functional.pad(features, (0, 0, 0, self.padding, 0, self.padding))
        if across > 1:
            features = features.reshape(-1, across, window, across, window, width).transpose(2, 3)
        return features.reshape(-1, window**2, width)

    def _map(self, tokens: Tensor) -> Tensor:
        width, across, window = tokens.shape[-1], self.across, self.window
        if across > 1:
            tokens = tokens.reshape(-1, across, across, window, window, width).transpose(2, 3)
        features = tokens.reshape(-1, across * window, across * window, width)
        return features[:, : self.side, : self.side] if self.padding else features
