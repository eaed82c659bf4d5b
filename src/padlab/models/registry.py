"""Models by name."""

import importlib
import pkgutil

from padlab.errors import PadlabError, listing
from padlab.models import architectures
from padlab.models.architectures.frozen import probe_model
from padlab.models.model import Model
from padlab.models.timm_backbone import timm_model
from padlab.models.user_network import user_model


def all_models() -> dict[str, Model]:
    modules = (
        importlib.import_module(f"{architectures.__name__}.{found.name}")
        for found in pkgutil.iter_modules(architectures.__path__)
    )
    return {model.name: model for module in modules for model in module.MODELS}


def find_model(name: str) -> Model:
    if name.startswith("timm:"):
        return timm_model(name, name.removeprefix("timm:"), "A timm network, fine-tuned")
    if name.startswith("probe:"):
        return probe_model(name, name.removeprefix("probe:"), "A frozen timm network, linear head")
    if ":" in name:
        return user_model(name)
    models = all_models()
    if name.lower() not in models:
        raise PadlabError(
            f"There is no model '{name}'. Choose {listing(models, 30)}, timm:NAME, probe:NAME, or "
            "your own as FILE.py:FUNCTION."
        )
    return models[name.lower()]
