import os

import pytest
import torch
import torchvision
from helpers import read_rows, refusal, succeed
from safetensors.torch import load_file

import padlab
from padlab.models.cost import measure
from padlab.models.model import BuildOptions
from padlab.models.registry import all_models, find_model
from padlab.models.timm_backbone import one_view
from padlab.models.weights import WEIGHTS
from padlab.runtime.imaging.decode import decode_image
from padlab.runtime.modalities import FACE
from padlab.training.finetune.network import Network

FINE_TUNED = [name for name, model in all_models().items() if model.trainer == "finetune"]
QUICK_TO_EXPORT = ("vit-tiny", "colfig")
slow = pytest.mark.skipif(
    not os.environ.get("PADLAB_TEST_ALL_MODELS"), reason="slow; set PADLAB_TEST_ALL_MODELS=1"
)


def test_the_command_lists_every_model():
    shown = succeed("models").out
    assert "any deployed use out of scope" in shown
    lines = {line.split()[0]: line for line in reversed(shown.splitlines()) if line}
    for name, model in all_models().items():
        assert model.licence in lines[name]
    assert lines["resnet18"].split()[1:4] == ["11.2", "M", "1.81"]


def test_without_torch_the_command_names_the_extra(manifest, tmp_path, monkeypatch):
    monkeypatch.setattr("padlab.support.extras.find_spec", lambda _: None)
    assert "padlab[train]" in refusal(
        "run", manifest, "--model", "dino", "--out", tmp_path, code="missing_extra"
    )
    assert ".[train]" in succeed("models").out


@pytest.mark.parametrize(
    ("ours", "theirs", "width"),
    [
        ("resnet18", "resnet18", 512),
        ("resnet34", "resnet34", 512),
        ("mobilenetv3-large", "mobilenet_v3_large", 1280),
        ("mobilenetv3-small", "mobilenet_v3_small", 1024),
        ("swin-t", "swin_t", 768),
    ],
)
def test_costs_are_torchvisions_less_the_imagenet_head(ours, theirs, width):
    published = torchvision.models.get_model_weights(theirs).DEFAULT.meta
    cost = measure(ours)
    assert cost.parameters == published["num_params"] - 998 * (width + 1)
    assert cost.gmac == pytest.approx(published["_ops"], abs=0.003)


@pytest.mark.parametrize("name", ["resnet18", "mobilevit-xxs", "colfig"])
def test_missing_weights_are_never_a_random_start(name, manifest, tmp_path, monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    monkeypatch.delenv("PADLAB_MODELS", raising=False)
    options = ("--out", tmp_path / "run", "--roi", "none", "--model", name)
    refusal("run", manifest, *options, code="download_failed")


def test_vit_tiny_starts_from_the_seed_alone():
    def first_weights(seed):
        torch.manual_seed(seed)
        return next(find_model("vit-tiny").build(BuildOptions(one_view(FACE, 32))).parameters())

    assert torch.equal(first_weights(0), first_weights(0))
    assert not torch.equal(first_weights(0), first_weights(1))


@pytest.mark.parametrize(
    "name",
    [n if n in QUICK_TO_EXPORT else pytest.param(n, marks=slow) for n in FINE_TUNED],
)
def test_the_detector_scores_as_the_kept_weights_do(name, manifest, tmp_path, monkeypatch):
    monkeypatch.setattr("padlab.training.finetune.network.bf16_is_faster", lambda _: False)
    # On 2 × 2 maps, B7's 55 random blocks blow rounding errors up until export refuses it.
    size = 128 if name == "efficientnet-b7" else 64
    tiny = ("--random-weights", "--size", size, "--roi", "none", "--epochs", 1)
    succeed("run", manifest, "--out", tmp_path, "--model", name, "--precision", "fp32", *tiny)
    preparation = one_view(FACE, size)
    network = Network(find_model(name).build(BuildOptions(preparation, pretrained=False))).eval()
    network.load_state_dict(load_file(tmp_path / WEIGHTS))
    rows = read_rows(tmp_path / "scores-test.csv")
    pictures = (decode_image(manifest.parent / row["path"]) for row in rows)
    views = torch.stack([torch.tensor(preparation.crops(picture, None)[0]) for picture in pictures])
    with torch.no_grad():
        expected = network([views])[0].softmax(dim=1)[:, 1].tolist()
    assert len(set(expected)) > 1
    assert [float(row["score"]) for row in rows] == pytest.approx(expected, abs=1e-4)
    portable = padlab.export_portable(
        tmp_path, tmp_path / "portable.onnx", manifest, where={"subject": "000"}
    )
    assert [own.score_difference < 1e-3 for own in portable.compared] == [True] * 8
