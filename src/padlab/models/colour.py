"""Converting N × 3 × H × W RGB to other colour spaces. Every channel runs from 0 to 1.

The conversions use only element-wise operators, which neither bf16 nor int8 quantisation rounds.
"""

from collections.abc import Callable

import torch
from torch import Tensor

_TINY = 1e-6  # This is far below one grey level, so it changes only 0 / 0.


def to_hsv(images: Tensor) -> Tensor:
    red, green, blue = images.split(1, dim=1)
    value = torch.maximum(torch.maximum(red, green), blue)
    chroma = value - torch.minimum(torch.minimum(red, green), blue)
    # This is the hue in sixths of a full circle, multiplied by the chroma.
    sixths = torch.where(
        value == red,
        green - blue,
        torch.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma),
    )
    hue = sixths / (6 * chroma).clamp(min=_TINY)
    return torch.cat([hue - hue.floor(), chroma / value.clamp(min=_TINY), value], dim=1)


def to_ycbcr(images: Tensor) -> Tensor:
    """Convert to full-range BT.601 YCbCr, as JPEG does."""
    red, green, blue = images.split(1, dim=1)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return torch.cat([luma, (blue - luma) / 1.772 + 0.5, (red - luma) / 1.402 + 0.5], dim=1)


COLOUR_SPACES: dict[str, Callable[[Tensor], Tensor]] = {
    "rgb": lambda images: images,
    "hsv": to_hsv,
    "ycbcr": to_ycbcr,
}
