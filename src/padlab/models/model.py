"""What the registry knows about a model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from padlab.runtime.imaging.preparation import Preparation
from padlab.runtime.modalities import Modality
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option

if TYPE_CHECKING:
    from padlab.models.backbone import Backbone

TrainerKind: TypeAlias = Literal["adapt", "finetune", "probe", "lbp"]
ModelOptions: TypeAlias = Mapping[str, Any]
"""The user's --model-option values. padlab's own models take text, and a user's any JSON value."""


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
    options: ModelOptions = field(default_factory=dict)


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
    options: tuple[str, ...] | None = ()
    """The names that --model-option accepts. None means any name."""
    required_options: tuple[str, ...] = ()
    starting_runs: tuple[str, ...] = ()
    """The options whose value is a run folder, from which the model takes starting weights."""
    function: str | None = None
    """For the user's own network, the name by which `load_function` finds what builds it."""
    notice: str | None = None
    """What the makers of the pretrained weights ask users to know."""

    @property
    def is_user_defined(self) -> bool:
        return self.function is not None

    @property
    def adapts(self) -> bool:
        """Whether training starts from padlab-face and adapts it to the user's captures."""
        return self.trainer == "adapt"

    def prepared(self, modality: Modality, size: int | None) -> Preparation:
        """Return the model's preprocessing, with every view at `size` if that is given."""
        own = self.preparation(modality)
        views = (view.model_copy(update={"size": size or view.size}) for view in own.views)
        return own.model_copy(update={"views": tuple(views)})

    def shaping_options(self, given: ModelOptions) -> ModelOptions:
        """Return the options that decide the network's layers, not just its starting weights."""
        return {name: value for name, value in given.items() if name not in self.starting_runs}

    def require_options(self, given: ModelOptions) -> None:
        for name, value in given.items():
            if self.options is not None and name not in self.options:
                known = f"Its options are {listing(self.options)}." if self.options else ""
                raise PadlabError(
                    f"The model '{self.name}' has no option '{name}'. {known}".strip(),
                    "unknown_name",
                )
            if not (self.is_user_defined or isinstance(value, str)):
                raise PadlabError(
                    f"The option '{name}' of the model '{self.name}' takes text, not {value!r}.",
                    "bad_option",
                )
        if missing := [name for name in self.required_options if name not in given]:
            raise PadlabError(
                f"The model '{self.name}' has no default for {listing(missing)}. Give a value "
                f"with {option('model_options', {missing[0]: 'VALUE'})}.",
                "missing_option",
            )
