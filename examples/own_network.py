"""Train your own network, loss and augmentation, hold out each camera, and draw the DET curves.

    python examples/own_network.py MANIFEST.csv OUT

The manifest needs a `device` column. Its pictures are taken as already cropped. To set the network
beside a paper's models instead:

    padlab study finger-devices MANIFEST.csv --model examples/own_network.py:build --out OUT
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import torch
from torch import Tensor, nn
from torchvision.transforms import v2

import padlab


def build(width: int = 16) -> nn.Module:
    """From N × 3 × H × W RGB in 0 to 1, to N embeddings."""
    layers: list[nn.Module] = []
    for before, after in ((3, width), (width, 2 * width), (2 * width, 4 * width)):
        layers += [nn.Conv2d(before, after, 3, stride=2), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


def focal_loss(logits: Tensor, classes: Tensor) -> Tensor:
    """One value for each capture. Class 1 is bona fide."""
    entropy = nn.functional.cross_entropy(logits, classes, reduction="none")
    return (1 - (-entropy).exp()) ** 2 * entropy


def flip_and_erase(pictures: Tensor) -> Tensor:
    """Transform the pictures one by one, since torchvision makes one random draw for each call."""
    transform = v2.Compose([v2.RandomHorizontalFlip(), v2.RandomErasing(scale=(0.02, 0.1))])
    return torch.stack([transform(picture) for picture in pictures])


def main(manifest: Path, out: Path) -> None:
    samples = padlab.load_samples(manifest)
    figure, ax = plt.subplots(figsize=(5, 4.5), layout="constrained")
    for number, camera in enumerate(samples.table["device"].drop_nulls().unique().sort()):
        run = padlab.train(
            samples,
            out=out / f"camera-{number}",
            hold_out={"device": camera},
            model=build,
            model_options={"width": 12},
            loss=focal_loss,
            augmentation=flip_and_erase,
            roi="none",
            size=64,
            epochs=5,
            learning_rate=3e-3,
            cache=out / "cache",
        )
        print(camera, run.audit)
        run.audit.plot_det(ax=ax, label=f"{camera} held out")
    figure.savefig(out / "det.png", dpi=150)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
