"""GPUs that this machine need not have. PyTorch's answers about them are made up here."""

import pytest
import torch
from helpers import TINY, raises, refusal

from padlab.export.to_onnx import to_unit_range
from padlab.training.hardware import best_device


@pytest.fixture
def unsupported_card(monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)


def test_a_card_that_pytorch_cannot_use_is_named_and_can_be_left_out(unsupported_card, monkeypatch):
    with raises("device_failed", "no kernel image is available)") as caught:
        best_device()
    assert "PADLAB_DEVICE" in str(caught.value)
    monkeypatch.setenv("PADLAB_DEVICE", "cpu")
    assert best_device().type == "cpu"


@pytest.mark.parametrize(
    ("name", "code", "said"), [("gpu", "bad_option", "auto"), ("cuda", "device_failed", "'cuda'")]
)
def test_a_device_that_is_not_there_is_refused(monkeypatch, name, code, said):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("PADLAB_DEVICE", name)
    with raises(code, said):
        best_device()


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA"), RuntimeError("MPS backend out of memory")]
)
def test_a_full_card_gets_one_message(manifest, tmp_path, monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr("padlab.training.finetune.loop.Loop.learn", fail)
    assert "memory" in refusal("run", manifest, "--out", tmp_path, *TINY, code="device_failed")


def test_a_network_on_mps_gets_no_channels_last_input():
    class OnMps(torch.Tensor):
        device = torch.device("mps")

    pixels = torch.zeros(2, 8, 8, 3, dtype=torch.uint8)
    assert to_unit_range(pixels.as_subclass(OnMps)).is_contiguous()
    assert to_unit_range(pixels).is_contiguous(memory_format=torch.channels_last)
