import numpy as np
import pytest
import timm
import torch
from helpers import picture
from torch import nn

from padlab.export.to_onnx import export_checked
from padlab.graphs.heads import LinearHead
from padlab.models.backbone import Backbone


class TwoViews(Backbone):
    """One transformer on two views, with a few channels a hundred times the size of the rest."""

    width = 256

    def __init__(self):
        super().__init__()
        self.network = timm.models.VisionTransformer(
            32, 8, num_classes=0, embed_dim=128, depth=2, num_heads=4, init_values=0.7
        )
        with torch.no_grad():
            for name, parameter in self.named_parameters():
                if "blocks" in name and "norm" not in name and "gamma" not in name:
                    parameter.normal_(0, 0.08)
            for block in self.network.blocks:
                for norm, linear in ((block.norm1, block.attn.qkv), (block.norm2, block.mlp.fc1)):
                    norm.weight[:3] *= 100
                    linear.weight[:, :3] /= 100

    def forward(self, wide, tight):
        return torch.cat([self.network(wide), self.network(tight)], dim=1)


class LoudToken(Backbone):
    """As in CLIP, one token's activations after a quick GELU are far larger than the others'."""

    width = 128

    def __init__(self):
        super().__init__()
        self.widen, self.narrow = nn.Linear(192, 256), nn.Linear(256, 128)
        self.register_buffer("loud", torch.tensor([0.0] * 15 + [200.0])[:, None])

    def forward(self, images):
        hidden = self.widen(images.reshape(-1, 16, 192) - 0.5) + self.loud
        return self.narrow(hidden * torch.sigmoid(1.702 * hidden))[:, :15].mean(dim=1)


class Mobile(Backbone):
    """A trunk as MobileNetV3's, under dense convolutions as ColFig's."""

    width = 96

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3, 64, 3, stride=2, padding=1),
            nn.Hardswish(),
            nn.Conv2d(64, 64, 3, stride=2, padding=1, groups=64),
            timm.layers.SqueezeExcite(64, gate_layer="hard_sigmoid"),
            nn.Conv2d(64, 96, 1),
            nn.Hardswish(),
            nn.Conv2d(96, 96, 3, padding=2, dilation=2),
            nn.ReLU(),
            nn.Conv2d(96, 96, 3, groups=2),
        )

    def forward(self, images):
        return self.layers(images - 0.5).mean(dim=(2, 3))


def exported(kind, views):
    torch.manual_seed(0)
    head = LinearHead(np.linspace(-1, 1, kind.width, dtype=np.float32), 0.5)
    return export_checked(kind(), head, [views])


@pytest.fixture(scope="session")
def captures():
    rng = np.random.default_rng(0)
    return [[picture(rng, number % 2, 32) for _ in range(2)] for number in range(80)]


@pytest.fixture(scope="session")
def transformer(captures):
    return exported(TwoViews, captures[0])


@pytest.fixture(scope="session")
def loud_token(captures):
    return exported(LoudToken, captures[0][:1])


@pytest.fixture(scope="session")
def mobile(captures):
    return exported(Mobile, captures[0][:1])
