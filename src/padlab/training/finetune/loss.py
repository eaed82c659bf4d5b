"""The loss of a batch: cross-entropy, or the user's own."""

from torch import Tensor, nn

from padlab.support.errors import PadlabError
from padlab.support.user_code import keywords_of, load_function, short_name
from padlab.training.finetune.batches import Batch


def _cross_entropy(logits: Tensor, classes: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits, classes, reduction="none")


class Loss:
    """A loss function takes N × 2 logits and N classes, where 0 is attack and 1 bona fide.

    It also gets those of `groups`, `embeddings` and `weights` that it names.
    """

    def __init__(self, name: str | None, *, is_weighted: bool = False) -> None:
        self._name = short_name(name) if name else "cross-entropy"
        usual = _cross_entropy
        self._function = load_function(name) if name else usual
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
                f"their mean. For {len(classes)} captures it gave {got}."
            )
        self._weighs_classes = losses.ndim == 1
        if self._is_weighted and not (self._weighs_classes or "weights" in self._keywords):
            raise PadlabError(
                f"The loss {self._name} returns one mean, so the captures' weights would have no "
                "effect. Return a value for each capture, or give it the keyword `weights`."
            )
        return losses @ weights if self._weighs_classes else losses * len(classes)

    def __str__(self) -> str:
        weighing = (
            "Both classes weigh the same in it" if self._weighs_classes else "It is not reweighted"
        )
        return f"The loss is {self._name}. {weighing}."
