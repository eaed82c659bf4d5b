"""Train your own network with a focal loss, hold out each camera in turn, and draw the DET curves.

    python examples/own_network.py MANIFEST.csv OUT

The manifest needs a `device` column. Its pictures are taken as already cropped.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from torch import Tensor, nn

import padlab


def build() -> nn.Module:
    """From N × 3 × H × W RGB in 0 to 1, to N embeddings."""
    layers: list[nn.Module] = []
    for before, after in ((3, 16), (16, 32), (32, 64)):
        layers += [nn.Conv2d(before, after, 3, stride=2), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


def focal_loss(logits: Tensor, classes: Tensor) -> Tensor:
    """One value for each capture. Class 1 is bona fide."""
    entropy = nn.functional.cross_entropy(logits, classes, reduction="none")
    return (1 - (-entropy).exp()) ** 2 * entropy


def main(manifest: Path, out: Path) -> None:
    samples = padlab.load_samples(manifest)
    figure, ax = plt.subplots(figsize=(5, 4.5), layout="constrained")
    for number, camera in enumerate(samples.table["device"].drop_nulls().unique().sort()):
        run = padlab.train(
            samples,
            out=out / f"camera-{number}",
            hold_out={"device": camera},
            model=build,
            loss=focal_loss,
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
