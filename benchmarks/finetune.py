"""Fine-tuning DeiT-S: against a plain fp32 loop, and with ten times the samples.

    python benchmarks/finetune.py

Each measure is a fresh process that goes from 640 × 480 JPEG files through one epoch and the dev
loss to saved weights. The pictures are generated and the weights random, which changes no timing.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from padlab.data.sources import load_samples

TRAIN_PER_DEV = 4


def write_manifest(folder: Path, train: int) -> Path:
    rng = np.random.default_rng(0)
    rows = []
    for number in range(train + train // TRAIN_PER_DEV):
        coarse = Image.fromarray(rng.integers(0, 256, (60, 80, 3), np.uint8))
        if not (folder / f"{number}.jpg").exists():
            coarse.resize((640, 480)).save(folder / f"{number}.jpg", quality=85)
        split = "train" if number < train else "dev"
        rows.append((f"{number}.jpg", ("attack", "bona_fide")[number % 2], f"s{number}", split))
    table = pl.DataFrame(rows, ["path", "label", "subject", "split"], orient="row")
    table.write_csv(folder / f"{train}.csv")
    return folder / f"{train}.csv"


def time_plain(manifest: Path, scratch: Path) -> float:
    """What a tutorial would have one write."""
    import timm
    import torch
    from torch.nn.functional import cross_entropy
    from torch.utils.data import DataLoader, Dataset
    from torchvision import transforms

    from padlab.training.hardware import best_device

    class Pictures(Dataset):
        def __init__(self, split, steps):
            self.rows = pl.read_csv(manifest).filter(split=split).to_dicts()
            normalise = transforms.Normalize(0.45, 0.225)
            self.transform = transforms.Compose([*steps, transforms.ToTensor(), normalise])

        def __len__(self):
            return len(self.rows)

        def __getitem__(self, position):
            row = self.rows[position]
            picture = Image.open(manifest.parent / row["path"]).convert("RGB")
            return self.transform(picture), int(row["label"] == "bona_fide")

    started, device = time.perf_counter(), best_device()
    augment = [
        transforms.RandomResizedCrop(224, scale=(0.7, 1)),
        transforms.RandomHorizontalFlip(),
        transforms.ColorJitter(0.2, 0.2, 0.2, 0.02),
    ]
    network = timm.create_model("deit_small_patch16_224", num_classes=2).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-4, weight_decay=0.05)
    for images, labels in DataLoader(Pictures("train", augment), 32, shuffle=True):
        optimiser.zero_grad()
        cross_entropy(network(images.to(device)), labels.to(device)).backward()
        optimiser.step()
    network.eval()
    with torch.no_grad():
        for images, labels in DataLoader(Pictures("dev", [transforms.Resize((224, 224))]), 32):
            cross_entropy(network(images.to(device)), labels.to(device)).item()
    torch.save(network.state_dict(), scratch / "plain.pt")
    return time.perf_counter() - started


def time_padlab(manifest: Path, scratch: Path) -> float:
    """With its hashing, leak checks, cropping and checkpoints, which the plain loop has none of."""
    from padlab.runs.run_setup import set_up_run
    from padlab.runs.settings import RunSettings
    from padlab.runs.train import build_backbone, make_job
    from padlab.training.finetune.trainer import fit

    started = time.perf_counter()
    settings = RunSettings(model="deit-s", roi="none", no_test=True, random_weights=True, epochs=1)
    setup = set_up_run(settings, load_samples(manifest))
    fit(make_job(setup, build_backbone(setup), scratch / "run", scratch / "cache")[1])
    return time.perf_counter() - started


LOOPS = {"plain": time_plain, "padlab": time_padlab}


def measure_here(loop: str, manifest: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        seconds = LOOPS[loop](manifest, Path(scratch))
    unit = 1 if sys.platform == "darwin" else 1024
    print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9]))


def measure(loop: str, folder: Path, train: int) -> tuple[float, float]:
    command = [sys.executable, __file__, "--one", loop, str(write_manifest(folder, train))]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, peak = json.loads(done.stdout)
    print(f"{loop:6} {train:6,} samples  {seconds:6.1f} s  peak {peak:.2f} GB", flush=True)
    return seconds, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=320, help="for the two loops")
    parser.add_argument("--few", type=int, default=64, help="then ten times as many")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.one:
        measure_here(given.one[0], Path(given.one[1]))
        return
    with tempfile.TemporaryDirectory() as scratch:
        plain, ours = (measure(loop, Path(scratch), given.samples) for loop in LOOPS)
        print(f"padlab is {plain[0] / ours[0]:.2f} times as fast (target: 2.5, with bf16)")
        few, many = (measure("padlab", Path(scratch), n) for n in (given.few, 10 * given.few))
        print(
            f"Ten times the samples take {many[0] / few[0]:.1f} times the time (target: 10) "
            f"and {many[1] / few[1]:.2f} times the memory (target: 1.5)"
        )


if __name__ == "__main__":
    main()
