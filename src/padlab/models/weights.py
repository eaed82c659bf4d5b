"""The weights that a fine-tuned run keeps, for other models to start from."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from torch import Tensor

from padlab.support.errors import PadlabError

WEIGHTS = Path("model", "weights.safetensors")
"""Within a run folder. Its tensors are named `backbone.*` and `head.*`."""


def run_weights(run: Path, prefix: str) -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, named without it."""
    if not (run / WEIGHTS).is_file():
        raise PadlabError(f"{run} has no {WEIGHTS}. Name the folder of a fine-tuned run.")
    try:
        with safe_open(run / WEIGHTS, "pt") as file:
            names = [name for name in file.offset_keys() if name.startswith(prefix)]
            return {name.removeprefix(prefix): file.get_tensor(name) for name in names}
    except SafetensorError:
        raise PadlabError(f"{run / WEIGHTS} is damaged. Train that run again.") from None
