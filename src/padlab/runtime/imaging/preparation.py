"""The steps between a found region and a classifier's inputs."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.crops import View, crop_view
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.enhance import Enhancement
from padlab.runtime.imaging.lbp import Lbp

GraphInputs: TypeAlias = dict[str, NDArray[Any]]
"""A batch of one for each of a classifier's inputs, by name."""


def view_input(position: int) -> str:
    return f"view{position}"


class Preparation(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    views: tuple[View, ...] = Field(min_length=1, max_length=16)
    enhancement: Enhancement | None = None
    lbp: Lbp | None = None
    """If this is set, the classifier takes each view's LBP features instead of its pixels."""

    def crops(self, image: Pixels, box: Box | None) -> list[Pixels]:
        return [crop_view(image, box, view) for view in self.views]

    def enhance(self, crop: Pixels, group: str | None) -> Pixels:
        return self.enhancement.apply(crop, group) if self.enhancement else crop

    def inputs(self, crops: Sequence[Pixels], group: str | None) -> GraphInputs:
        enhanced = [self.enhance(crop, group) for crop in crops]
        return {
            view_input(position): (self.lbp.features(crop) if self.lbp else crop)[None]
            for position, crop in enumerate(enhanced)
        }
