"""Making a padlab model from a network that the user's own function builds."""

import copy
import inspect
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
        self.network = load_function(name)(**copy.deepcopy(options.options))
        if not isinstance(self.network, nn.Module):
            kind = type(self.network).__name__
            raise PadlabError(
                f"{short_name(name)} must return a torch.nn.Module, not {kind}.", "bad_function"
            )
        size = options.preparation.views[0].size
        with torch.no_grad():
            output = self.network.eval()(torch.zeros(2, 3, size, size))
        if not (isinstance(output, Tensor) and len(output) == 2 and output.squeeze().ndim <= 2):
            got = tuple(output.shape) if isinstance(output, Tensor) else type(output).__name__
            raise PadlabError(
                f"The network of {short_name(name)} must map N × 3 × {size} × {size} images to "
                f"N × D embeddings. For N = 2 it gave {got}.",
                "bad_function",
            )
        self.width = output[0].numel()

    def forward(self, images: Tensor) -> Tensor:
        embedding: Tensor = self.network(images)
        return embedding.reshape(len(images), -1)


def user_model(name: str) -> Model:
    """Return a model whose options are the keywords of the named function."""
    parameters = inspect.signature(load_function(name)).parameters.values()
    keywords = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters)
    return Model(
        name=short_name(name),
        summary="your own network, fine-tuned",
        licence="your own",
        trainer="finetune",
        preparation=one_view,
        build=partial(UserBackbone, name),
        options=None if takes_any else tuple(p.name for p in keywords),
        required_options=tuple(p.name for p in keywords if p.default is p.empty),
        function=name,
    )
