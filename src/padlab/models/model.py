"""What the registry knows about a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

from padlab.runtime.imaging.preparation import Preparation
from padlab.runtime.modalities import Modality
from padlab.support.errors import PadlabError, listing

if TYPE_CHECKING:
    from padlab.models.backbone import Backbone

TrainerKind: TypeAlias = Literal["adapt", "finetune", "probe", "lbp"]


@dataclass(frozen=True)
class Recipe:
    """How a network is fine-tuned."""

    epochs: int = 10
    batch_size: int = 32
    optimiser: Literal["adam", "adamw"] = "adamw"
    learning_rate: float = 1e-4
    weight_decay: float = 0.05
    schedule: Literal["cosine", "constant"] = "cosine"
    augment: bool = True
    """Whether to apply flips, colour jitter and random resized crops."""


FINGER_RECIPE = Recipe(epochs=20, optimiser="adam", weight_decay=0.0, schedule="constant")


@dataclass(frozen=True)
class BuildOptions:
    preparation: Preparation
    pretrained: bool = True
    options: Mapping[str, str] = field(default_factory=dict)
    """The user's --model-option values."""


@dataclass(frozen=True)
class Model:
    name: str
    summary: str
    licence: str
    """The licence of the pretrained weights that the model starts from."""
    trainer: TrainerKind
    preparation: Callable[[Modality], Preparation]
    build: "Callable[[BuildOptions], Backbone] | None"
    """Builds the PyTorch network. It is None for a model that needs none."""
    recipe: Recipe = Recipe()
    options: tuple[str, ...] = ()
    """The names that --model-option accepts."""
    starting_runs: tuple[str, ...] = ()
    """The options whose value is a run folder, from which the model takes starting weights."""
    is_user_defined: bool = False
    notice: str | None = None
    """What the makers of the pretrained weights ask users to know."""

    @property
    def adapts(self) -> bool:
        """Whether training starts from padlab-face and adapts it to the user's captures."""
        return self.trainer == "adapt"

    def prepared(self, modality: Modality, size: int | None) -> Preparation:
        """Return the model's preprocessing, with every view at `size` if that is given."""
        own = self.preparation(modality)
        views = (view.model_copy(update={"size": size or view.size}) for view in own.views)
        return own.model_copy(update={"views": tuple(views)})

    def shaping_options(self, given: Mapping[str, str]) -> dict[str, str]:
        """Return the options that decide the network's layers, not just its starting weights."""
        return {name: value for name, value in given.items() if name not in self.starting_runs}

    def require_options(self, given: Mapping[str, str]) -> None:
        for name in given:
            if name not in self.options:
                known = f"Its options are {listing(self.options)}." if self.options else ""
                raise PadlabError(
                    f"The model '{self.name}' has no option '{name}'. {known}".strip()
                )
