"""The device to train on, and the number format and memory that suit it."""

import functools
from typing import Any

import torch
from numpy.typing import NDArray

from padlab.support.cores import process_count

_SHARED_MEMORY_FOR_ACTIVATIONS = 900 * 2**20


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    alone = process_count() == 1  # DDP has no backend for MPS
    return torch.device("mps" if alone and torch.backends.mps.is_available() else "cpu")


def best_gpu() -> torch.device | None:
    device = best_device()
    return None if device.type == "cpu" else device


@functools.cache
def bf16_pays(device: torch.device) -> bool:
    """Only with hardware support: emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def channels_last_pays(device: torch.device) -> bool:
    """oneDNN's convolutions prefer it, and cuDNN's do on tensor cores."""
    return device.type == "cpu" or bf16_pays(device)


def fused_attention_pays(device: torch.device) -> bool:
    """In bf16 on a CPU, its backward pass is slower than that of two plain matrix products."""
    return not (device.type == "cpu" and bf16_pays(device))


def host_pixels(count: int, side: int, device: torch.device) -> torch.Tensor:
    """Room for a batch of crops that are bound for a device."""
    return _host_memory((count, side, side, 3), torch.uint8, device)


def pinned(values: NDArray[Any], device: torch.device) -> torch.Tensor:
    tensor = torch.from_numpy(values)
    return _host_memory(values.shape, tensor.dtype, device).copy_(tensor)


def _host_memory(shape: tuple[int, ...], kind: torch.dtype, device: torch.device) -> torch.Tensor:
    """CUDA copies from pinned memory without making the host wait."""
    if device.type != "cuda":
        return torch.empty(shape, dtype=kind)
    with torch.cuda.device(device):  # a new thread would otherwise take memory on the first GPU
        return torch.empty(shape, dtype=kind, pin_memory=True)


def activation_budget(device: torch.device) -> int:
    """Bytes for one pass. It ignores what is free just now, which must not decide a result."""
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory) // 2
    return _SHARED_MEMORY_FOR_ACTIVATIONS
