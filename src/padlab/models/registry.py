"""Models by name. Only padlab-face can be had without PyTorch."""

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

_Builder = TypeVar("_Builder", bound=Callable[[], Any])
_registered: dict[str, Callable[[], Any]] = {}


def register_model(build: _Builder) -> _Builder:
    """A decorator that makes a network known by its function's name, as in timm.

    The function returns a torch.nn.Module from N × 3 × H × W RGB in 0 to 1 to N embeddings.
    """
    if not getattr(build, "__name__", "").isidentifier():
        raise PadlabError("register_model takes a function with a name, which builds the network.")
    _registered[build.__name__.lower()] = build
    return build


def all_models() -> dict[str, Model]:
    """Those that are trained from scratch."""
    from padlab.models.user_network import user_model

    own = {n: replace(user_model(name_function(f)), name=n) for n, f in _registered.items()}
    modules = (
        importlib.import_module(f"{architectures.__name__}.{found.name}")
        for found in pkgutil.iter_modules(architectures.__path__)
    )
    built_in = {model.name: model for module in modules for model in module.MODELS}
    if taken := own.keys() & built_in.keys():
        raise PadlabError(f"padlab has a model '{min(taken)}'. Register yours under another name.")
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
            "timm:NAME, probe:NAME, or your own as FILE.py:FUNCTION."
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
