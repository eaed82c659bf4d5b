"""Enhancing contrast with CLAHE and gamma, with the same settings for everyone or by group."""

from typing import TypeAlias

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from padlab.runtime.imaging.decode import Pixels


class Contrast(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    clip_limit: float = Field(default=2.0, gt=0, le=100)
    gamma: float = Field(default=1.05, gt=0, le=10)


GroupContrasts: TypeAlias = dict[str, Contrast]


class Enhancement(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    contrast: Contrast = Contrast()
    """The settings for every group that is not in `by_group`."""
    by_group: GroupContrasts = {}

    def contrast_of(self, group: str | None) -> Contrast:
        return self.by_group.get(group or "", self.contrast)

    def apply(self, crop: Pixels, group: str | None) -> Pixels:
        contrast = self.contrast_of(group)
        lab = cv2.cvtColor(crop, cv2.COLOR_RGB2LAB)
        lab[..., 0] = cv2.createCLAHE(contrast.clip_limit, (8, 8)).apply(lab[..., 0].copy())
        curve = np.round(255 * np.linspace(0, 1, 256) ** (1 / contrast.gamma)).astype(np.uint8)
        return np.asarray(cv2.LUT(cv2.cvtColor(lab, cv2.COLOR_LAB2RGB), curve), dtype=np.uint8)
