"""Choosing the device to train on, and the number format and memory layout that suit it."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from numpy.typing import NDArray

from padlab.support.cores import process_count
from padlab.support.devices import chosen_device
from padlab.support.errors import PadlabError

_OR_CPU = "or set PADLAB_DEVICE=cpu to train without the GPU."
_SHARED_MEMORY_FOR_ACTIVATIONS = 900 * 2**20


def best_device() -> torch.device:
    """Return the device that PADLAB_DEVICE names. By default that is a GPU, if there is one."""
    name = chosen_device()
    has: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        # PyTorch cannot share training between processes on MPS.
        "mps": lambda: process_count() == 1 and torch.backends.mps.is_available(),
        "cpu": lambda: True,
    }
    if name == "auto":
        name = next(own for own, is_there in has.items() if is_there())
    elif not has[name]():
        raise PadlabError(
            f"PADLAB_DEVICE is '{name}', but PyTorch {torch.__version__} finds no such device "
            "here. Unset it, or install a build of PyTorch for your GPU.",
            "device_failed",
        )
    if name == "cuda":
        _require_supported_card()
    return torch.device(name)


def _require_supported_card() -> None:
    """Run one operation on the GPU, since PyTorch also lists GPUs that it has no kernels for."""
    try:
        torch.ones(1, device="cuda").add(1).item()
    except torch.OutOfMemoryError:
        raise PadlabError(
            f"The GPU's memory is full. Stop other programs that use it, {_OR_CPU}", "device_failed"
        ) from None
    except RuntimeError as error:
        raise PadlabError(
            f"PyTorch {torch.__version__} cannot run on this GPU ({str(error).splitlines()[0]}). "
            f"Install a build from pytorch.org that supports the card, {_OR_CPU}",
            "device_failed",
        ) from None


@contextmanager
def memory_errors_explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # On MPS, running out of memory raises a plain RuntimeError.
        if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
            raise
        raise PadlabError(
            "The GPU ran out of memory. Stop other programs that use it, choose a smaller batch "
            f"size or picture size, {_OR_CPU}",
            "device_failed",
        ) from error


def best_gpu() -> torch.device | None:
    device = best_device()
    return None if device.type == "cpu" else device


@functools.cache
def bf16_is_faster(device: torch.device) -> bool:
    """Return whether the hardware supports bf16. Emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def channels_last_is_faster(device: torch.device) -> bool:
    """Return whether convolutions are faster with the channels-last memory layout.

    They are with oneDNN on a CPU, and with cuDNN on tensor cores.
    """
    return device.type == "cpu" or bf16_is_faster(device)


def fused_attention_is_faster(device: torch.device) -> bool:
    """Return whether fused attention trains faster than two plain matrix products.

    It does except in bf16 on a CPU, where its backward pass is slower.
    """
    return not (device.type == "cpu" and bf16_is_faster(device))


def host_pixels(count: int, side: int, device: torch.device) -> torch.Tensor:
    """Allocate CPU memory for a batch of crops that will be copied to `device`."""
    return _host_memory((count, side, side, 3), torch.uint8, device)


def pinned(values: NDArray[Any], device: torch.device) -> torch.Tensor:
    tensor = torch.from_numpy(values)
    return _host_memory(values.shape, tensor.dtype, device).copy_(tensor)


def _host_memory(shape: tuple[int, ...], kind: torch.dtype, device: torch.device) -> torch.Tensor:
    """Allocate CPU memory. For CUDA it is pinned, so that a copy does not make the CPU wait."""
    if device.type != "cuda":
        return torch.empty(shape, dtype=kind)
    # Unless the device is set, a new thread would take memory on the first GPU.
    with torch.cuda.device(device):
        return torch.empty(shape, dtype=kind, pin_memory=True)


def activation_budget(device: torch.device) -> int:
    """Return how many bytes the activations of one forward pass may take.

    It ignores how much memory is free at the moment, since that must not change a result.
    """
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory) // 2
    return _SHARED_MEMORY_FOR_ACTIVATIONS
