"""What the user must say about a model's input and output, because an ONNX file does not."""

import math
from typing import Literal

from pydantic.dataclasses import dataclass

from padlab.support.errors import PadlabError
from padlab.support.options import option

_IMAGENET = "0.485,0.456,0.406/0.229,0.224,0.225"


@dataclass(frozen=True)
class InputConvention:
    size: int
    """The input's height. It is also the width, unless `width` or the graph gives another."""
    channels: Literal["rgb", "bgr"]
    value_range: Literal["0-1", "0-255"]
    normalise: str
    """`none`, `imagenet` or MEAN/STD, in the units of `value_range` and the order of `channels`."""
    layout: Literal["nchw", "nhwc"] | None = None
    """The order of the axes. It is needed only if the graph's input shape does not show it."""

    width: int | None = None

    @property
    def divisor(self) -> float:
        return 255.0 if self.value_range == "0-1" else 1.0

    def mean_and_std(self) -> tuple[list[float], list[float]]:
        typed = self.normalise.strip().lower()
        if typed == "imagenet" and (self.channels, self.value_range) != ("rgb", "0-1"):
            raise PadlabError(
                f"{option('normalise')} imagenet is for RGB in the range 0-1. For other inputs, "
                f"give the numbers that the model's own code uses: {option('normalise')} "
                "MEAN,MEAN,MEAN/STD,STD,STD.",
                "conflicting_options",
            )
        typed = {"none": "0/1", "imagenet": _IMAGENET}.get(typed, typed)
        try:
            mean, std = ([float(n) for n in part.split(",")] for part in typed.split("/"))
        except ValueError:
            mean = std = []
        counted = {len(mean), len(std)} <= {1, 3}
        if not (counted and all(map(math.isfinite, mean + std)) and min(std) > 0):
            raise PadlabError(
                f"{option('normalise')} takes none, imagenet or MEAN/STD with a positive STD, "
                f"such as 0.5/0.5 or {_IMAGENET}; got '{self.normalise}'.",
                "bad_option",
            )
        if self.value_range == "0-1" and max(mean) > 1:
            raise PadlabError(
                f"A mean of {max(mean):g} is outside {option('value_range')} 0-1. Give the "
                "range that the pixels have before the mean is subtracted, such as 0-255.",
                "conflicting_options",
            )
        return mean * (3 // len(mean)), std * (3 // len(std))


@dataclass(frozen=True)
class OutputConvention:
    kind: Literal["logits", "probabilities"]
    bona_fide_class: int | None = None
    """The index of the bona fide class, for an output that has a value for each class."""
    higher_is: Literal["bona_fide", "attack"] | None = None
    """The class that a higher value stands for, for an output that is a single value."""
    name: str | None = None
    """The name of the output to use. It is needed only if the graph has several."""

    def require_classes(self, count: int) -> None:
        if count == 1 and (self.higher_is is None or self.bona_fide_class is not None):
            raise PadlabError(
                "The model gives one value or one map, so it has no classes to choose from. Pass "
                f"{option('higher_is', 'bona_fide')} or {option('higher_is', 'attack')}, without "
                f"{option('bona_fide_class')}.",
                "model_mismatch",
            )
        if count > 1 and (self.bona_fide_class not in range(count) or self.higher_is):
            raise PadlabError(
                f"The model gives {count} values. Say which is bona fide with "
                f"{option('bona_fide_class')}, from 0 to {count - 1}, and without "
                f"{option('higher_is')}.",
                "model_mismatch",
            )
