"""What the cells that are left will take in disk and time."""

import functools
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import torch

from padlab.errors import PadlabError
from padlab.imaging.crops import View
from padlab.imaging.finders import Modality
from padlab.imaging.preparation import Preparation
from padlab.models.cost import Cost, measure
from padlab.models.model import BuildOptions
from padlab.models.registry import find_model
from padlab.studies.folder import StudyFolder
from padlab.studies.plan import Cell, StudyPlan
from padlab.studies.study_file import DEPENDENCY
from padlab.training.cache import CROPS_SUFFIX
from padlab.training.hardware import best_device, bf16_pays

_FLOAT = 4
_KEPT_COPIES = 3  # the weights, the fp32 graph and the detector
_CHECKPOINT_COPIES = 8  # weights, two moments and the best epoch, twice while one is replaced
_BYTES_PER_ROW = 1_000
_BYTES_PER_REPORT = 3_000_000
_PROBE_BATCH = 4
_SECONDS_TO_READ = 0.01
_SECONDS_TO_CHECK = 0.05
_SECONDS_TO_EXPORT = 20


@dataclass(frozen=True)
class _Network:
    """What a cell's cost depends on."""

    model: str
    modality: Modality
    options: tuple[tuple[str, str], ...]
    size: int | None

    @classmethod
    def of(cls, cell: Cell) -> "_Network":
        settings = cell.settings
        options = settings.model_options.items()
        own = tuple(sorted(option for option in options if not option[1].startswith(DEPENDENCY)))
        return cls(settings.model, settings.modality, own, settings.size)

    @property
    def preparation(self) -> Preparation:
        return find_model(self.model).prepared(self.modality, self.size)


def cost_of(cell: Cell) -> Cost:
    """An existing detector's is not known, and counts as none."""
    return Cost(0, 0.0) if cell.detector else _cost(_Network.of(cell))


@functools.cache
def _cost(network: _Network) -> Cost:
    if find_model(network.model).build is None:
        return Cost(0, 0.0)
    return measure(network.model, network.modality, dict(network.options), network.size)


def cell_bytes(cell: Cell, plan: StudyPlan) -> int:
    rows = sum(side.captures for side in plan.splits[cell.split].sides.values())
    copies = 1 if cell.export else _KEPT_COPIES
    return cost_of(cell).parameters * _FLOAT * copies + rows * _BYTES_PER_ROW + _BYTES_PER_REPORT


def working_bytes(cells: Sequence[Cell], plan: StudyPlan, folder: StudyFolder) -> int:
    """The crops that are not cached yet, and the largest checkpoint."""
    trained = [cell for cell in cells if cell.trains]
    splits: dict[tuple[str, str, View], set[str]] = {}
    for cell in (cell for cell in plan.cells if cell.trains):
        enhanced = cell.settings.enhance if find_model(cell.settings.model).build else "none"
        for enhance, view in product({"none", enhanced}, _Network.of(cell).preparation.views):
            splits.setdefault((cell.settings.roi, enhance, view), set()).add(cell.split)
    crops = 0
    for (*_, view), names in splits.items():
        sides = [plan.splits[name].sides for name in names]
        fitted = sum(of["train"].captures + of["dev"].captures for of in sides)
        everything = max(sum(side.captures for side in of.values()) for of in sides)
        crops += min(fitted, everything) * 3 * view.size**2
    cached = sum(file.stat().st_size for file in folder.cache.rglob(f"*{CROPS_SUFFIX}"))
    largest = max((cost_of(cell).parameters for cell in trained), default=0)
    return max(0, crops - cached) + largest * _FLOAT * _CHECKPOINT_COPIES if trained else 0


def free_bytes(path: Path) -> int:
    absolute = path.absolute()
    return shutil.disk_usage(next(p for p in (absolute, *absolute.parents) if p.exists())).free


def require_room(cells: Sequence[Cell], plan: StudyPlan, folder: StudyFolder) -> None:
    needed = sum(cell_bytes(cell, plan) for cell in cells) + working_bytes(cells, plan, folder)
    free = free_bytes(folder.path)
    if needed > free:
        raise PadlabError(
            f"The study needs about {in_units(needed)}, and the disk of {folder.path} has "
            f"{in_units(free)} free. Choose another --out, or narrow it with --model, --split, "
            "--variant or --seed."
        )


def in_units(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"


def cell_seconds(cell: Cell, plan: StudyPlan) -> float:
    """From a few steps of the cell's network on this machine. Good to a factor of about two."""
    sides = plan.splits[cell.split].sides
    train, dev, test = (sides[side].captures for side in ("train", "dev", "test"))
    if cell.detector:
        return test * _SECONDS_TO_CHECK
    network = _Network.of(cell)
    model = find_model(network.model)
    scoring = (dev + test) * (_seconds_to_score(network) + _SECONDS_TO_READ)
    if cell.export:
        return scoring
    if model.trainer != "finetune":
        return scoring + (train + dev) * (_seconds_to_score(network) + _SECONDS_TO_READ)
    epochs = cell.settings.epochs or model.recipe.epochs
    learning = epochs * (train + dev / 3) * _seconds_to_learn(network)
    return scoring + learning + (train + dev) * _SECONDS_TO_READ + _SECONDS_TO_EXPORT


@functools.cache
def _seconds_to_score(network: _Network) -> float:
    return _probe(network, torch.device("cpu"), learn=False)


@functools.cache
def _seconds_to_learn(network: _Network) -> float:
    return _probe(network, best_device(), learn=True)


def _probe(network: _Network, device: torch.device, *, learn: bool) -> float:
    build = find_model(network.model).build
    if build is None:
        return 0.0
    preparation = network.preparation
    backbone = (
        build(BuildOptions(preparation, False, dict(network.options))).to(device).train(learn)
    )
    count = _PROBE_BATCH if learn else 1
    views = [torch.rand(count, 3, v.size, v.size, device=device) for v in preparation.views]
    seconds = 0.0
    for _ in range(2):  # the first step pays for warming up
        started = time.perf_counter()
        with (
            torch.set_grad_enabled(learn),
            torch.autocast(device.type, torch.bfloat16, learn and bf16_pays(device)),
        ):
            total = backbone(*views).sum()
        if learn:
            total.backward()
        total.item()  # waits for the device
        seconds = time.perf_counter() - started
    return seconds / count
