"""Looking up models by name. Only padlab-face is available without PyTorch."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from padlab.models import architectures
from padlab.models.model import Model
from padlab.ready import padlab_face
from padlab.ready.names import DEFAULT_DETECTOR
from padlab.runtime.imaging.preparation import Preparation
from padlab.support.errors import PadlabError, listing
from padlab.support.extras import require_extra
from padlab.support.user_code import name_function

_Builder = TypeVar("_Builder", bound=Callable[..., Any])
_registered: dict[str, Callable[..., Any]] = {}


def register_model(build: _Builder) -> _Builder:
    """Make your own network available for training, under the name of the function that builds it.

    It can be used as a decorator, like timm's function of the same name. padlab adds a two-class
    head to the network and fine-tunes both. The name lasts until the Python process ends.

    Parameters
    ----------
    build : callable
        A function that returns a `torch.nn.Module`, and gets a run's `model_options` as keywords.
        The module must map N × 3 × H × W RGB images, with values from 0 to 1, to N × D embeddings.
        The function's name becomes the model's name, in lower case, and must differ from those of
        padlab's own models.

    Returns
    -------
    callable
        `build` itself, unchanged.

    Examples
    --------
    >>> import padlab
    >>> import torch
    >>> from torch import nn
    >>> @padlab.register_model
    ... def coarse_colours():
    ...     return nn.Sequential(nn.AdaptiveAvgPool2d(4), nn.Flatten(), nn.Linear(48, 8))
    >>> coarse_colours()(torch.zeros(2, 3, 32, 32)).shape
    torch.Size([2, 8])

    `padlab.train` now accepts `model="coarse_colours"`.
    """
    if not getattr(build, "__name__", "").isidentifier():
        raise PadlabError(
            "register_model needs a named function that builds the network, since the model is "
            "known by that name. Define one with `def`.",
            "bad_function",
        )
    _registered[build.__name__.lower()] = build
    return build


def all_models() -> dict[str, Model]:
    """Return the built-in and the registered models by name. padlab-face is not among them."""
    from padlab.models.user_network import user_model

    own = {n: replace(user_model(name_function(f)), name=n) for n, f in _registered.items()}
    modules = (
        importlib.import_module(f"{architectures.__name__}.{found.name}")
        for found in pkgutil.iter_modules(architectures.__path__)
    )
    built_in = {model.name: model for module in modules for model in module.MODELS}
    if taken := own.keys() & built_in.keys():
        raise PadlabError(
            f"padlab has a model '{min(taken)}' already. Rename the function that you registered.",
            "repeated_name",
        )
    return built_in | own


def find_model(name: str) -> Model:
    if name.lower() == DEFAULT_DETECTOR:
        return _padlab_face()
    require_extra("train", f"run --model {name}")
    from padlab.models.architectures.frozen import probe_model
    from padlab.models.timm_backbone import timm_model
    from padlab.models.user_network import user_model

    if name.startswith("timm:"):
        return timm_model(name, name.removeprefix("timm:"), "A timm network, fine-tuned")
    if name.startswith("probe:"):
        return probe_model(name, name.removeprefix("probe:"), "A frozen timm network, linear head")
    if ":" in name:
        return user_model(name)
    models = all_models()
    if name.lower() not in models:
        raise PadlabError(
            f"There is no model '{name}'. Choose {listing([DEFAULT_DETECTOR, *models], 30)}, "
            "timm:NAME, probe:NAME, or your own as FILE.py:FUNCTION.",
            "unknown_name",
        )
    return models[name.lower()]


def _padlab_face() -> Model:
    spec = padlab_face.card().spec
    return Model(
        name=DEFAULT_DETECTOR,
        summary="the ready detector, adapted to your captures",
        licence="HaGRID's share-alike terms",
        trainer="adapt",
        preparation=lambda _: Preparation(views=spec.views),
        build=None,
        notice=spec.notice,
    )
