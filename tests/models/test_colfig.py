import colorsys
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from helpers import raises
from PIL import Image
from safetensors.torch import save_file
from skimage.color import rgb2hsv
from timm.models.swin_transformer import WindowAttention as SwinAttention

from padlab.export.to_onnx import to_unit_range
from padlab.models.architectures.baselines import MOBILENET, RESNET, SWIN
from padlab.models.architectures.colfig import ColFig, NestedResidual, Stream
from padlab.models.colour import to_hsv, to_ycbcr
from padlab.models.cost import measure
from padlab.models.model import BuildOptions
from padlab.models.timm_backbone import one_view
from padlab.models.weights import WEIGHTS
from padlab.models.window_attention import WindowAttention
from padlab.runtime.modalities import FINGER
from padlab.training.finetune.network import Network


def build_options(size=224, pretrained=False, **options):
    return BuildOptions(one_view(FINGER, size), pretrained, options)


@pytest.fixture(scope="module")
def colours():
    """Random ones, then every tie between channels: greys, primaries, black and white."""
    levels = [0, 1, 2, 127, 128, 254, 255]
    ties = np.array(np.meshgrid(levels, levels, levels)).reshape(3, -1).T
    random = np.random.default_rng(0).integers(0, 256, (20_000, 3))
    return np.concatenate([random, ties]).astype(np.uint8)[None]


def converted(convert, pixels):
    return convert(to_unit_range(torch.tensor(pixels[None])))[0].permute(1, 2, 0).numpy()


def test_hsv_is_scikit_images_and_the_standard_librarys(colours):
    ours = converted(to_hsv, colours)
    np.testing.assert_allclose(ours, rgb2hsv(colours), atol=2e-5)
    standard = [colorsys.rgb_to_hsv(*colour) for colour in colours[0] / 255]
    np.testing.assert_allclose(ours[0], standard, atol=2e-5)


def test_ycbcr_is_pillows(colours):
    pillows = np.asarray(Image.fromarray(colours).convert("YCbCr"))
    # Pillow truncates to whole levels, and centres chroma on 128 where we have 127.5.
    np.testing.assert_allclose(converted(to_ycbcr, colours) * 255, pillows, atol=1.1)


def twin_attentions(side, width=768, heads=24):
    torch.manual_seed(0)
    swin, ours = SwinAttention(width, heads, window_size=7), WindowAttention(width, heads, side)
    torch.nn.init.normal_(swin.relative_position_bias_table)
    ours.load_state_dict(swin.state_dict())
    return swin, ours


@torch.no_grad()
@pytest.mark.parametrize("side", [7, 14])
def test_attention_is_swins_in_each_window(side):
    swin, ours = twin_attentions(side)
    features = torch.randn(2, side, side, 768)
    attended = ours(features)
    for top in range(0, side, 7):
        for left in range(0, side, 7):
            window = np.s_[:, top : top + 7, left : left + 7]
            expected = swin(features[window].flatten(1, 2))
            torch.testing.assert_close(attended[window].flatten(1, 2), expected)


@torch.no_grad()
def test_a_partial_window_attends_to_no_padding():
    swin, ours = twin_attentions(10, width=48, heads=4)
    features = torch.randn(2, 10, 10, 48)
    corner = torch.randn(2, 7, 7, 48)
    corner[:, :3, :3] = features[:, 7:, 7:]
    mask = torch.full((7, 7), -torch.inf)
    mask[:3, :3] = 0
    expected = swin(corner.flatten(1, 2), mask.flatten().expand(1, 49, 49)).unflatten(1, (7, 7))
    torch.testing.assert_close(ours(features)[:, 7:, 7:], expected[:, :3, :3])
    _, small = twin_attentions(3, width=48, heads=4)
    torch.testing.assert_close(small(features[:, 7:, 7:]), expected[:, :3, :3])


@torch.no_grad()
def test_448_pixels_give_four_independent_windows():
    stream = Stream("rgb", build_options(448), attention=True).eval()
    assert stream(torch.rand(1, 3, 448, 448)).shape == (1, 768, 14, 14)
    features = torch.randn(1, 768, 14, 14)
    before = stream.bottleneck(features)
    for top, left in ((0, 0), (0, 7), (7, 0), (7, 7)):
        nudged = features.clone()
        nudged[..., top + 2, left + 5] = torch.randn(768)
        expected = torch.zeros(14, 14, dtype=torch.bool)
        expected[top : top + 7, left : left + 7] = True
        assert torch.equal((stream.bottleneck(nudged) != before).any(dim=1)[0], expected)


@pytest.fixture(scope="module")
def cost():
    return measure("colfig", "finger")


def test_its_size_is_near_the_papers(cost):
    assert 30e6 <= cost.parameters <= 33e6
    assert 1 < cost.gmac <= 1.8


def test_the_manual_gives_its_size_beside_the_papers(cost):
    manual = (Path(__file__).parents[2] / "docs/studies.md").read_text()
    assert f"{cost.parameters / 1e6:.1f} M parameters and {cost.gmac:.2f} GMAC" in manual


def test_each_option_removes_its_own_part(cost):
    def saved(**options):
        with torch.device("meta"):
            network = Network(ColFig(build_options(**options)))
        return cost.parameters - sum(parameter.numel() for parameter in network.parameters())

    attention = 4 * 768 * 769 + 13 * 13 * 24 + 2 * 768
    assert saved(attention="off") == 3 * attention
    convolutions, norms, head = 9 * 512 * (256 + 5 * 512), 6 * 2 * 512, 2 * 256
    assert saved(residual="off") == convolutions + norms + head
    mobilenet = 2_971_952  # torchvision's count for its features
    assert saved(colour_spaces="RGB, ycbcr") == mobilenet + 961 * 768 + attention


@torch.no_grad()
def test_the_residual_block_keeps_the_fine_map_beside_the_coarse_one():
    block = NestedResidual().eval()
    shapes = []
    block[1].register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape))
    block[2].register_forward_hook(lambda *arguments: arguments[-1] * 0)
    features, outer = torch.randn(1, 256, 7, 7), block[0]
    expected = outer.bn2(outer.conv2(outer.bn1(outer.conv1(features)).relu()))
    torch.testing.assert_close(block(features), expected)
    assert shapes == [(1, 512, 4, 4)]


def marked(name, keep="", **settings):
    """A network's tensors by timm's own names, each filled with a number of its own."""
    with torch.device("meta"):
        shapes = timm.create_model(name, **settings).state_dict()
    return {
        key: torch.full(value.shape, number, dtype=value.dtype)
        for number, (key, value) in enumerate(shapes.items(), start=2)
        if key.startswith(keep)
    }


def assert_holds(part, weights, prefix):
    assert part.state_dict()
    for key, value in part.state_dict().items():
        assert torch.equal(value, weights[prefix + key]), key


def write_run(folder, weights):
    (folder / WEIGHTS).parent.mkdir(parents=True)
    save_file({f"backbone.network.{key}": v for key, v in weights.items()}, folder / WEIGHTS)
    return str(folder)


def test_imagenet_weights_arrive_in_the_right_layers(tmp_path, monkeypatch):
    files = {
        MOBILENET: marked(MOBILENET),
        SWIN: marked(SWIN, "layers.3"),
        RESNET: marked(RESNET, "layer"),
    }
    for name, weights in files.items():
        save_file(weights, tmp_path / f"{name}.safetensors")
    monkeypatch.setenv("PADLAB_MODELS", str(tmp_path))
    monkeypatch.setattr("padlab.models.timm_backbone.PINS", {})
    network = ColFig(build_options(pretrained=True))
    assert list(network.streams) == ["rgb", "hsv", "ycbcr"]
    for stream in network.streams.values():
        assert_holds(stream.network, files[MOBILENET], "")
        assert_holds(stream.bottleneck, files[SWIN], "layers.3.blocks.1.")
    assert_holds(network.residual, files[RESNET], "layer4.")


def test_the_weights_of_the_users_runs_arrive_too(tmp_path):
    swin, resnet = marked(SWIN, "layers.3"), marked(RESNET, "layer4")
    runs = {"swin": write_run(tmp_path / "s", swin), "resnet": write_run(tmp_path / "r", resnet)}
    network = ColFig(build_options(colour_spaces="hsv", **runs))
    assert_holds(network.streams["hsv"].bottleneck, swin, "layers.3.blocks.1.")
    assert_holds(network.residual, resnet, "layer4.")
    with raises("unsuitable_model", "swin-t"):
        ColFig(build_options(colour_spaces="hsv", swin=runs["resnet"]))


@torch.no_grad()
def test_a_swin_of_a_smaller_size_attends_as_it_did(tmp_path):
    swin = SwinAttention(768, 24, window_size=2)
    torch.nn.init.normal_(swin.relative_position_bias_table)
    weights = marked(SWIN, "layers.3.blocks.1.norm1")
    weights |= {f"layers.3.blocks.1.attn.{key}": v for key, v in swin.state_dict().items()}
    run = write_run(tmp_path, weights)
    network = ColFig(build_options(64, colour_spaces="rgb", residual="off", swin=run))
    features = torch.randn(1, 2, 2, 768)
    ours = network.streams["rgb"].bottleneck.attn(features)
    torch.testing.assert_close(ours.flatten(1, 2), swin(features.flatten(1, 2)))


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"colour_spaces": "rgb,lab"}, "bad_option", "rgb, hsv, ycbcr"),
        ({"colour_spaces": ""}, "bad_option", "colour_spaces=''"),
        ({"attention": "no"}, "bad_option", "'on' or 'off'"),
        ({"attention": "off", "swin": "runs/swin"}, "conflicting_options", "attention=off"),
        ({"residual": "off", "resnet": "runs/resnet"}, "conflicting_options", "residual=off"),
        ({"colour_spaces": "rgb", "swin": "nowhere"}, "missing_file", "nowhere"),
    ],
)
def test_a_bad_option_is_refused(options, code, message):
    with raises(code, message):
        ColFig(build_options(**options))
