"""Making a padlab model from a network that the user's own function builds."""

from functools import partial

import torch
from torch import Tensor, nn

from padlab.models.backbone import Backbone
from padlab.models.model import BuildOptions, Model
from padlab.models.timm_backbone import one_view
from padlab.support.errors import PadlabError
from padlab.support.user_code import load_function, short_name


class UserBackbone(Backbone):
    def __init__(self, name: str, options: BuildOptions) -> None:
        super().__init__()
        self.network = load_function(name)()
        if not isinstance(self.network, nn.Module):
            kind = type(self.network).__name__
            raise PadlabError(f"{short_name(name)} must return a torch.nn.Module, not {kind}.")
        size = options.preparation.views[0].size
        with torch.no_grad():
            output = self.network.eval()(torch.zeros(2, 3, size, size))
        if not (isinstance(output, Tensor) and len(output) == 2 and output.squeeze().ndim <= 2):
            got = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
            raise PadlabError(
                f"The network of {short_name(name)} must map N × 3 × {size} × {size} images to "
                f"N × D embeddings. For N = 2 it gave {got}."
            )
        self.width = output[0].numel()

    def forward(self, images: Tensor) -> Tensor:
        embedding: Tensor = self.network(images)
        return embedding.reshape(len(images), -1)


def user_model(name: str) -> Model:
    load_function(name)
    return Model(
        name=short_name(name),
        summary="your own network, fine-tuned",
        licence="your own",
        trainer="finetune",
        preparation=one_view,
        build=partial(UserBackbone, name),
        is_user_defined=True,
    )
