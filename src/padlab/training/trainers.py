"""The ways of fitting a model, and the settings that each takes."""

import importlib
from dataclasses import dataclass

from padlab.models.model import Model
from padlab.training.job import Job, Trained
from padlab.training.settings import TrainingSettings

RECIPE = ("epochs", "learning_rate", "weight_decay", "batch_size", "optimiser", "schedule")
_OPTIONAL = (*RECIPE, "augment", "augmentation", "loss")


@dataclass(frozen=True)
class Trainer:
    module: str
    """The trainer's module. It is imported only to train, since most trainers need PyTorch."""
    takes: tuple[str, ...]
    refits_cheaply: bool
    """Whether it can fit a head for each fold, so that cross-validated scores serve as dev."""

    def train(self, job: Job) -> Trained:
        trained: Trained = importlib.import_module(f"padlab.training.{self.module}").train(job)
        return trained


def trainer_of(model: Model) -> Trainer:
    return {
        "adapt": Trainer("probe.adaptation", ("augment",), refits_cheaply=True),
        "finetune": Trainer("finetune.trainer", _OPTIONAL, refits_cheaply=False),
        "probe": Trainer("probe.trainer", ("augment",), refits_cheaply=True),
        "lbp": Trainer("lbp", RECIPE[:3], refits_cheaply=True),
    }[model.trainer]


def ignored_settings(model: Model, settings: TrainingSettings) -> list[str]:
    """Return the names of the settings that the user gave and that the model would ignore.

    Turning augmentation off is never listed, since every model can do without it.
    """
    values = {name: getattr(settings, name) for name in _OPTIONAL}
    given = [name for name, value in values.items() if value is not None and value is not False]
    idle = [name for name in given if name not in trainer_of(model).takes]
    return idle + ["random_weights"] * (model.is_user_defined and settings.random_weights)
