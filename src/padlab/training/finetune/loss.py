"""The loss of a batch: cross-entropy, or the user's own."""

from functools import partial

from torch import Tensor, nn

from padlab.support.errors import PadlabError
from padlab.support.user_code import load_function, short_name


class Loss:
    """A loss function takes N × 2 logits and N classes, where 0 is attack and 1 bona fide."""

    def __init__(self, name: str | None) -> None:
        self._name = short_name(name) if name else "cross-entropy"
        usual = partial(nn.functional.cross_entropy, reduction="none")
        self._function = load_function(name) if name else usual
        self._weighs_classes = True

    def summed(self, logits: Tensor, classes: Tensor, weights: Tensor) -> Tensor:
        if isinstance(self._function, nn.Module):
            self._function.to(logits.device)
        losses = self._function(logits, classes)
        if not isinstance(losses, Tensor) or losses.shape not in ((), classes.shape):
            got = tuple(losses.shape) if isinstance(losses, Tensor) else type(losses).__name__
            raise PadlabError(
                f"The loss {self._name} must return a tensor with one value for each capture, or "
                f"their mean. For {len(classes)} captures it gave {got}."
            )
        self._weighs_classes = losses.ndim == 1
        return losses @ weights if self._weighs_classes else losses * len(classes)

    def __str__(self) -> str:
        weighing = (
            "Both classes weigh the same in it" if self._weighs_classes else "It is not reweighted"
        )
        return f"The loss is {self._name}. {weighing}."
