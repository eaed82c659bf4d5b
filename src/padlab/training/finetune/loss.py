"""The loss of a batch: cross-entropy, or the user's own loss function."""

from torch import Tensor, nn

from padlab.support.errors import PadlabError
from padlab.support.user_code import keywords_of, load_for_training, short_name
from padlab.training.finetune.batches import Batch


def _cross_entropy(logits: Tensor, classes: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits, classes, reduction="none")


class Loss:
    """Calls a loss function and checks its result.

    The function takes N × 2 logits and N classes, where 0 is attack and 1 is bona fide. It also
    gets `groups`, `embeddings` and `weights` if it has parameters with those names.
    """

    def __init__(self, name: str | None, *, is_weighted: bool = False) -> None:
        self._name = short_name(name) if name else "cross-entropy"
        self._function = load_for_training(name) if name else _cross_entropy
        self._keywords = keywords_of(self._function) & {"groups", "embeddings", "weights"}
        self._weighs_classes, self._is_weighted = True, is_weighted

    def summed(self, logits: Tensor, embeddings: Tensor, batch: Batch) -> Tensor:
        classes, weights = batch.bona_fide, batch.weights
        if isinstance(self._function, nn.Module):
            self._function.to(logits.device)
        offered = {"groups": batch.groups, "embeddings": embeddings, "weights": weights}
        losses = self._function(logits, classes, **{name: offered[name] for name in self._keywords})
        if not isinstance(losses, Tensor) or losses.shape not in ((), classes.shape):
            got = tuple(losses.shape) if isinstance(losses, Tensor) else type(losses).__name__
            raise PadlabError(
                f"The loss {self._name} must return a tensor with one value for each capture, or "
                f"their mean. For {len(classes)} captures it gave {got}.",
                "bad_function",
            )
        self._weighs_classes = losses.ndim == 1
        if self._is_weighted and not (self._weighs_classes or "weights" in self._keywords):
            raise PadlabError(
                f"The loss {self._name} returns one mean, so the captures' weights would have no "
                "effect. Make it return a value for each capture, or take a `weights` parameter.",
                "bad_function",
            )
        return losses @ weights if self._weighs_classes else losses * len(classes)

    def __str__(self) -> str:
        if self._weighs_classes:
            return f"The loss is {self._name}, with both classes weighted equally."
        return f"The loss is {self._name}. It returns one mean, so padlab does not reweight it."
