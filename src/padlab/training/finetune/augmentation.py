"""Random resized crops, flips and colour jitter, applied to a whole batch on its device."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

# The changes are gentler than for ImageNet, since colour and fine texture reveal attacks.
_LEAST_AREA, _WIDEST_RATIO = 0.7, 4 / 3
_MOST_CHANGE, _MOST_HUE_TURN = 0.2, 0.02

_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
_FROM_YIQ = np.linalg.inv(_TO_YIQ)

_Draws: TypeAlias = NDArray[np.float64] | float


@dataclass(frozen=True)
class Augmentations:
    """The random changes for each capture. All views of a capture get the same ones.

    Lengths are fractions of the picture's side.
    """

    left: _Draws = 0
    top: _Draws = 0
    width: _Draws = 1
    height: _Draws = 1
    flip: NDArray[np.bool_] | bool = False
    brightness: _Draws = 1
    contrast: _Draws = 1
    saturation: _Draws = 1
    hue_turn: _Draws = 0

    def maps(self) -> NDArray[np.float32]:
        """Return the changes as an N × 8 × 3 array of matrices, which `augmented` takes.

        The first two rows are an affine map of pixel positions. The next three transform a pixel's
        colour, with hue as an angle in YIQ. The last three turn the picture's mean colour into the
        offset that the change of contrast adds.
        """
        maps = np.zeros((np.broadcast(*vars(self).values()).size, 8, 3))
        maps[:, 0, 0], maps[:, 1, 1] = np.where(self.flip, -1, 1) * self.width, self.height
        maps[:, 0, 2], maps[:, 1, 2] = (
            2 * self.left + self.width - 1,
            2 * self.top + self.height - 1,
        )
        chroma, angle = np.zeros((len(maps), 3, 3)), 2 * np.pi * self.hue_turn
        cos, sin = self.saturation * np.cos(angle), self.saturation * np.sin(angle)
        chroma[:, 0, 0] = 1
        chroma[:, 1, 1], chroma[:, 1, 2], chroma[:, 2, 1], chroma[:, 2, 2] = cos, -sin, sin, cos
        brightness, contrast = (np.reshape(v, (-1, 1, 1)) for v in (self.brightness, self.contrast))
        maps[:, 2:5] = brightness * contrast * (_FROM_YIQ @ chroma @ _TO_YIQ)
        maps[:, 5:] = brightness * (1 - contrast) * _TO_YIQ[0]
        return maps.astype(np.float32)


def draw_augmentations(rng: np.random.Generator, count: int) -> Augmentations:
    area, ratio, left, top, flip, hue, *changes = rng.random((count, 9)).T
    area, ratio = _LEAST_AREA + (1 - _LEAST_AREA) * area, _WIDEST_RATIO ** (2 * ratio - 1)
    width, height = np.minimum(1, np.sqrt(area * ratio)), np.minimum(1, np.sqrt(area / ratio))
    brightness, contrast, saturation = (1 + _MOST_CHANGE * (2 * own - 1) for own in changes)
    return Augmentations(
        left=left * (1 - width),
        top=top * (1 - height),
        width=width,
        height=height,
        flip=flip < 0.5,
        brightness=brightness,
        contrast=contrast,
        saturation=saturation,
        hue_turn=_MOST_HUE_TURN * (2 * hue - 1),
    )


def augmented(view: Tensor, maps: Tensor) -> Tensor:
    """Apply the augmentations to a batch. The input and the result are N × H × W × 3 uint8."""
    planes = view.permute(0, 3, 1, 2).float()
    grid = functional.affine_grid(maps[:, :2], list(planes.shape), align_corners=False)
    # The default padding works on every device, but it is black, so the grid stays off the border.
    inside = 1 - 1 / view.shape[1]
    cut = functional.grid_sample(planes, grid.clamp_(-inside, inside), align_corners=False)
    pixels = cut.flatten(2)
    coloured = torch.baddbmm(maps[:, 5:] @ pixels.mean(2, keepdim=True), maps[:, 2:5], pixels)
    rounded = coloured.round_().clamp_(0, 255).to(torch.uint8)
    return rounded.view_as(cut).permute(0, 2, 3, 1).contiguous()
