"""A first look at a smaller copy of the crop, which settles the captures that are not in doubt.

The same network takes both looks, and the smaller one costs half as much. The band of doubt is part
of the detector and is the same at every threshold, so a score depends on the picture alone.
"""

from pydantic import BaseModel, ConfigDict, Field

from padlab.runtime.imaging.primitives import Number, Picture, resized

FULL_LOOK_COST = 2
"""The full look takes about this many times as long as the quick one."""


class QuickLook(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    size: int = Field(ge=1, le=4096)
    """The side of the smaller copy, in pixels."""
    doubt: tuple[float, float]
    """A crop whose quick log odds lie between these two gets the full look."""
    uncovered: float
    """So does a crop whose log odds of a covered mouth are not below this."""

    def reduced(self, crop: Picture) -> Picture:
        return resized(crop, self.size, self.size, "area")

    def settles(self, logit: Number, covered: Number) -> Number:
        """Return whether the quick look's outputs stand. They do not if either is NaN."""
        low, high = self.doubt
        return ((logit < low) | (logit > high)) & (covered < self.uncovered)
