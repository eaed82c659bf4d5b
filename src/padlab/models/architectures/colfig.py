"""ColFigPhotoAttnNet: window attention on three colour spaces, then a nested residual block."""

import math
from collections.abc import Mapping
from pathlib import Path

from safetensors.torch import load_file
from timm.models.resnet import BasicBlock
from torch import Tensor, nn
from torch.nn import functional

from padlab.models.architectures.baselines import MOBILENET, RESNET, SWIN
from padlab.models.backbone import Backbone
from padlab.models.colour import COLOUR_SPACES
from padlab.models.model import FINGER_RECIPE, BuildOptions, Model
from padlab.models.timm_backbone import Normalise, create_network, one_view, weights_file
from padlab.models.weights import run_weights
from padlab.models.window_attention import WINDOW, WindowAttention
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option

_STRIDE, _HEADS = 32, 24
_STREAM_WIDTH, _MIXED_WIDTH, _RESIDUAL_WIDTH = 768, 256, 512


class Bottleneck(nn.Module):
    """The attention half of a Swin block, with the norm and skip that Swin's weights expect."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(_STREAM_WIDTH)
        self.attn = WindowAttention(_STREAM_WIDTH, _HEADS, side)

    def forward(self, features: Tensor) -> Tensor:
        attended: Tensor = self.attn(self.norm1(features.permute(0, 2, 3, 1)))
        return features + attended.permute(0, 3, 1, 2)


class Stream(nn.Module):
    def __init__(self, space: str, options: BuildOptions, *, attention: bool) -> None:
        super().__init__()
        self.convert = COLOUR_SPACES[space]
        self.normalise = Normalise(MOBILENET)
        self.network = create_network(MOBILENET, pretrained=options.pretrained)
        del self.network.conv_head
        self.pointwise = nn.Conv2d(self.network.num_features, _STREAM_WIDTH, 1)
        side = math.ceil(options.preparation.views[0].size / _STRIDE)
        self.bottleneck = Bottleneck(side) if attention else nn.Identity()

    def forward(self, images: Tensor) -> Tensor:
        features = self.network.forward_features(self.normalise(self.convert(images)))
        attended: Tensor = self.bottleneck(self.pointwise(features))
        return attended


class NestedResidual(nn.ModuleList):
    """Equations 3 and 4 of the ColFigPhotoAttnNet paper, built from ResNet-34's last stage.

    The stage's first block wraps the other two.
    """

    def __init__(self) -> None:
        widths = (_MIXED_WIDTH, _RESIDUAL_WIDTH, _RESIDUAL_WIDTH)
        super().__init__(BasicBlock(width, _RESIDUAL_WIDTH) for width in widths)

    def forward(self, features: Tensor) -> Tensor:
        outer: BasicBlock = self[0]
        fine = functional.relu(outer.bn1(outer.conv1(features)))
        coarse = self[2](self[1](functional.max_pool2d(fine, 3, stride=2, padding=1)))
        restored = functional.interpolate(coarse, fine.shape[2:], mode="bilinear")
        output: Tensor = outer.bn2(outer.conv2(fine + restored))
        return output


class ColFig(Backbone):
    def __init__(self, options: BuildOptions) -> None:
        super().__init__()
        spaces = _colour_spaces(options.options)
        attention = _is_on(options.options, "attention")
        residual = _is_on(options.options, "residual")
        for part, is_on, source in (
            ("attention", attention, "swin"),
            ("residual", residual, "resnet"),
        ):
            if source in options.options and not is_on:
                raise PadlabError(
                    f"The option {source}= gives starting weights for a part of colfig that "
                    f"{part}=off removes. Leave out one of the two options.",
                    "conflicting_options",
                )
        self.streams = nn.ModuleDict({s: Stream(s, options, attention=attention) for s in spaces})
        self.mix = nn.Conv2d(_STREAM_WIDTH, _MIXED_WIDTH, 1)
        self.residual = NestedResidual() if residual else nn.Identity()
        self.width = _RESIDUAL_WIDTH if residual else _MIXED_WIDTH
        if attention:
            for stream in self.streams.values():
                _load_starting_weights(stream.get_submodule("bottleneck"), "swin", options)
        if residual:
            _load_starting_weights(self.residual, "resnet", options)

    def forward(self, images: Tensor) -> Tensor:
        first, *others = (stream(images) for stream in self.streams.values())
        features: Tensor = self.residual(self.mix(sum(others, first)))
        return features.mean(dim=(2, 3))


def _colour_spaces(options: Mapping[str, str]) -> list[str]:
    typed = options.get("colour_spaces", ",".join(COLOUR_SPACES))
    chosen = {space.strip().lower() for space in typed.split(",")}
    if not chosen <= COLOUR_SPACES.keys():
        raise PadlabError(
            f"colfig cannot use colour_spaces='{typed}'. Choose among {listing(COLOUR_SPACES)}, "
            "and separate them with commas, as in colour_spaces=rgb,hsv.",
            "bad_option",
        )
    return [space for space in COLOUR_SPACES if space in chosen]


def _is_on(options: Mapping[str, str], name: str) -> bool:
    typed = options.get(name, "on")
    if typed.lower() not in ("on", "off"):
        raise PadlabError(
            f"colfig's option {name} must be 'on' or 'off', not '{typed}'.", "bad_option"
        )
    return typed.lower() == "on"


# For each option, this names the model, its ImageNet weights and the layers that are copied.
_WEIGHT_SOURCES = {
    "swin": ("swin-t", SWIN, "layers.3.blocks.1."),
    "resnet": ("resnet34", RESNET, "layer4."),
}


def _load_starting_weights(part: nn.Module, part_name: str, options: BuildOptions) -> None:
    """Load a part's weights from the run that its option names, or else from ImageNet weights."""
    model, imagenet, prefix = _WEIGHT_SOURCES[part_name]
    if part_name in options.options:
        source = Path(options.options[part_name])
        weights = run_weights(source, f"backbone.network.{prefix}")
    elif options.pretrained:
        source = weights_file(imagenet)
        weights = {name.removeprefix(prefix): value for name, value in load_file(source).items()}
    else:
        return
    table = "attn.relative_position_bias_table"
    if table in weights:
        weights[table] = _for_full_window(weights[table])
    wanted = part.state_dict()
    if any(name not in weights or weights[name].shape != wanted[name].shape for name in wanted):
        raise PadlabError(
            f"{source} holds no {model} weights. Set {part_name}= to the folder of a run that was "
            f"trained with {option('model')} {model}.",
            "unsuitable_model",
        )
    part.load_state_dict({name: weights[name] for name in wanted})


def _for_full_window(table: Tensor) -> Tensor:
    """Pad a relative position bias table with zeros, to fit the full window size.

    A Swin that was trained on fewer than 224 pixels has smaller windows, and so a smaller table.
    """
    span = math.isqrt(len(table))
    margin = (2 * WINDOW - 1 - span) // 2
    grid = table.unflatten(0, (span, span))
    return functional.pad(grid, (0, 0, margin, margin, margin, margin)).flatten(0, 1)


MODELS = (
    Model(
        name="colfig",
        summary="ColFigPhotoAttnNet, fine-tuned",
        licence="apache-2.0 and mit",
        trainer="finetune",
        preparation=one_view,
        build=ColFig,
        recipe=FINGER_RECIPE,
        options=("colour_spaces", "attention", "residual", *_WEIGHT_SOURCES),
        starting_runs=tuple(_WEIGHT_SOURCES),
    ),
)
