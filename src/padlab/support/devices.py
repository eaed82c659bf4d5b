"""The device that a user names in PADLAB_DEVICE."""

import os

from padlab.support.errors import PadlabError, listing

_DEVICES = ("auto", "cpu", "cuda", "mps")


def chosen_device() -> str:
    typed = os.environ.get("PADLAB_DEVICE", "").strip().lower() or "auto"
    if typed not in _DEVICES:
        raise PadlabError(
            f"PADLAB_DEVICE is '{typed}', but it must be one of {listing(_DEVICES)}. To choose "
            "among several NVIDIA cards, set CUDA_VISIBLE_DEVICES.",
            "bad_option",
        )
    return typed
