"""Checking that an optional extra, such as padlab[train], is installed."""

from importlib.util import find_spec

from padlab.support.errors import PadlabError

_MODULES = {
    "train": ("torch", "torchvision", "timm", "accelerate", "onnxscript", "sklearn"),
    "serve": (
        "fastapi",
        "fastapi_offline",
        "uvicorn",
        "prometheus_client",
        "python_multipart",
        "redis",
    ),
}


def missing_module(extra: str) -> str | None:
    """Return the first of an extra's modules that is not installed, or None if all are."""
    return next((module for module in _MODULES[extra] if find_spec(module) is None), None)


def require_extra(extra: str, command: str, why: str = "") -> None:
    """Raise an error if the extra is not installed. `why` is put at the start of the message."""
    if missing := missing_module(extra):
        raise PadlabError(
            f"{why}`padlab {command}` needs the '{extra}' extra, padlab[{extra}] ({missing} is "
            f'not installed). In a checkout of padlab, run: pip install ".[{extra}]"',
            "missing_extra",
        )
