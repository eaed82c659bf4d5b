"""The user's own augmentation, which takes the place of padlab's."""

from dataclasses import replace

import torch
from accelerate.utils import set_seed
from torch import Tensor

from padlab.export.to_onnx import to_unit_range
from padlab.support.errors import PadlabError
from padlab.support.user_code import keywords_of, load_for_training, short_name
from padlab.training.finetune.batches import Batch


class UserAugmentation:
    """Calls an augmentation on a batch of training captures, and checks its result.

    The function takes and returns N × 3 × H × W RGB from 0 to 1. It also gets `classes`, where 1
    is bona fide, if it has a parameter of that name.
    """

    def __init__(self, name: str) -> None:
        self.name = short_name(name)
        self._function = load_for_training(name)
        self._takes_classes = "classes" in keywords_of(self._function)

    def __call__(self, batch: Batch) -> Batch:
        # The loop seeds PyTorch alone, and the function may draw from NumPy or `random` too.
        set_seed(int(torch.randint(2**32, ())))
        (view,) = batch.views
        pictures = to_unit_range(view).contiguous()
        keywords = {"classes": batch.bona_fide.clone()} if self._takes_classes else {}
        with torch.no_grad():
            levels = (self._checked(self._function(pictures, **keywords), pictures) * 255).round()
        low, high = map(float, levels.aminmax())
        if not 0 <= low <= high <= 255:
            raise PadlabError(
                f"The augmentation {self.name} must return values from 0 to 1, and it gave "
                f"{low / 255:.3g} to {high / 255:.3g}. Clamp them. If it normalises the pictures, "
                "do that inside the network instead, so that the detector does it too.",
                "bad_function",
            )
        pixels = levels.to(view.device, torch.uint8).permute(0, 2, 3, 1).contiguous()
        return replace(batch, views=[pixels])

    def _checked(self, result: object, given: Tensor) -> Tensor:
        if isinstance(result, Tensor) and result.shape == given.shape:
            return result.float()
        got = tuple(result.shape) if isinstance(result, Tensor) else type(result).__name__
        raise PadlabError(
            f"The augmentation {self.name} must return a tensor of the shape that it is given. "
            f"For {tuple(given.shape)} it gave {got}.",
            "bad_function",
        )
