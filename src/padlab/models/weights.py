"""Reading the weights that a fine-tuned run keeps, so that other models can start from them."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from torch import Tensor

from padlab.support.errors import PadlabError

WEIGHTS = Path("model", "weights.safetensors")
"""The weights' path within a run folder. The tensors are named `backbone.*` and `head.*`."""


def run_weights(run: Path, prefix: str) -> dict[str, Tensor]:
    """Return a run's tensors whose names start with `prefix`, with the prefix removed."""
    if not (run / WEIGHTS).is_file():
        raise PadlabError(
            f"{run} has no {WEIGHTS} to start from. Give the folder of a fine-tuned run.",
            "missing_file",
        )
    try:
        with safe_open(run / WEIGHTS, "pt") as file:
            names = [name for name in file.offset_keys() if name.startswith(prefix)]
            return {name.removeprefix(prefix): file.get_tensor(name) for name in names}
    except SafetensorError:
        raise PadlabError(
            f"{run / WEIGHTS} is damaged. Train that run again.", "bad_file"
        ) from None
