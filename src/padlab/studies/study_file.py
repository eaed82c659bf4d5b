"""Reads and checks the TOML file that describes a study."""

import graphlib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, model_validator

from padlab.data.splitting.splits import DEFAULT_SHARES
from padlab.models.model import ModelOptions
from padlab.runs.settings import RunSettings
from padlab.support.errors import PadlabError, listing
from padlab.support.validation import validating
from padlab.tables.text import read_text

BUILT_IN = {
    "face-fairness": "face",
    "finger-devices": "finger",
    "cross-dataset": "cross_dataset",
    "oulu-npu": "oulu_npu",
}
"""The folder under papers/ of each built-in study."""
DEPENDENCY = "@"
"""The prefix of a model option, `@NAME`, that stands for the run folder of the model NAME."""

Settings: TypeAlias = dict[str, Any]
ReportKind: TypeAlias = Literal[
    "general", "face-fairness", "finger-devices", "cross-dataset", "oulu-npu"
]
Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]
"""A name in a study. Names become folders, so they must be plain and in lower case."""
Seed = Annotated[int, Field(ge=0, lt=2**32, strict=True)]
Share = Annotated[float, Field(gt=0, le=1e6, strict=True)]

_PAPERS = Path(__file__).with_name("papers")
_LARGEST_FILE = 1_000_000
_SET_ELSEWHERE = {
    "data": "DATA on the command line",
    "seed": "`seeds`",
    "hold_out": "a table under [splits]",
    "shares": "a table under [splits]",
    "no_test": "`padlab run`, since a study needs a test set",
}


def referred_models(options: ModelOptions) -> dict[str, str]:
    """Return the model NAME for each option whose value is `@NAME`."""
    return {
        option: value.removeprefix(DEPENDENCY)
        for option, value in options.items()
        if isinstance(value, str) and value.startswith(DEPENDENCY)
    }


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class SplitEntry(_Table):
    """One table under [splits]."""

    each: Literal["hold-out", "train-on"] | None = None
    """If set, each value of the group column gets a split that holds it out or trains on it."""
    hold_out: tuple[str, ...] = ()
    test_seen: bool = False
    """Whether to also test new subjects of the values that were trained on."""
    protocol: str | None = None
    folds: tuple[Name, ...] = ()
    """Protocols of a known data set. Each becomes a split, and the report gives their mean."""
    pool: tuple[Literal["train", "dev", "test"], ...] = ()
    """The parts of the data's own split to pool and split again. Its other rows are left out."""
    shares: tuple[Share, Share, Share] = DEFAULT_SHARES
    seed: Seed = 0

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.each and self.hold_out:
            raise ValueError("give `each` or `hold_out`, not both")
        if self.folds and (self.each or self.hold_out or self.protocol):
            raise ValueError("give `folds` without `each`, `hold_out` or `protocol`")
        return self


class ModelEntry(_Table):
    """One table under [models]. Any key that is not a field here is a run setting."""

    model_config = ConfigDict(frozen=True, extra="allow")

    label: str | None = None
    export: str | None = None
    """Another entry, whose trained model is exported at `precision` in place of training."""
    detector: Path | None = None
    """A detector folder, which is tested as it is in place of training."""
    first_split_only: bool = False

    @property
    def settings(self) -> Settings:
        return dict(self.model_extra or {})

    @property
    def needs(self) -> list[str]:
        options = self.settings.get("model_options")
        named = referred_models(options) if isinstance(options, dict) else {}
        return [self.export] if self.export is not None else list(named.values())


class OnDataSet(_Table):
    """One table under [on]: what changes when the data is that known data set."""

    protocol: str | None = None
    settings: Settings = {}


class Study(_Table):
    title: str = "Study"
    report: ReportKind = "general"
    group: str | None = None
    seeds: tuple[Seed, ...] = Field(default=(0,), min_length=1, max_length=1000)
    settings: Settings = {}
    models: dict[Name, ModelEntry] = Field(min_length=1)
    splits: dict[Name, SplitEntry] = Field(default={"default": SplitEntry()}, min_length=1)
    variants: dict[Name, Settings] = Field(default={"default": {}}, min_length=1)
    optional_variants: tuple[Name, ...] = ()
    """Variants that run only when --variant names them."""
    on: dict[Name, OnDataSet] = {}

    @model_validator(mode="after")
    def _optional_variants_exist(self) -> Self:
        if not set(self.optional_variants) < self.variants.keys():
            raise ValueError("optional_variants must name some of the [variants], but not all")
        return self

    def in_order(self) -> list[str]:
        """Return the models in the file's order, except that each follows those that it needs."""
        ordered: dict[str, None] = {}
        for name in self.models:
            graph = {other: self.models[other].needs for other in self.with_needs([name])}
            ordered |= dict.fromkeys(graphlib.TopologicalSorter(graph).static_order())
        return list(ordered)

    def with_needs(self, names: list[str]) -> list[str]:
        """Return these models, and all that they need directly or indirectly."""
        found = list(names)
        for name in found:
            found += [need for need in self.models[name].needs if need not in found]
        return found


def read_study(name: str) -> Study:
    """Read a study. `name` is a built-in study's name or the path of a TOML file."""
    return parse_study(study_text(name), name)


def study_text(name: str) -> str:
    if name in BUILT_IN:
        return read_text(_PAPERS / BUILT_IN[name] / "study.toml")
    if not Path(name).is_file():
        raise PadlabError(
            f"There is no study '{name}'. Give {listing(BUILT_IN)} or a TOML file.", "unknown_name"
        )
    if Path(name).stat().st_size > _LARGEST_FILE:
        raise PadlabError(
            f"{name} is over 1 MB, which is too large for a study file. Give the TOML file first, "
            "and the data after it.",
            "too_large",
        )
    return read_text(Path(name))


def parse_study(text: str, name: str) -> Study:
    try:
        with validating(f"{name} is not a valid study file", code="bad_study"):
            study = Study.model_validate(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise PadlabError(f"{name} is not TOML: {error}.", "bad_file") from None
    tables = {
        "settings": study.settings,
        **{f"models.{key}": entry.settings for key, entry in study.models.items()},
        **{f"variants.{key}": variant for key, variant in study.variants.items()},
        **{f"on.{key}.settings": on.settings for key, on in study.on.items()},
    }
    for place, settings in tables.items():
        check_settings(settings, f"{name}, [{place}]")
    check_dependencies(study, name)
    return study


def check_settings(settings: Settings, place: str) -> None:
    for key in settings:
        if key in _SET_ELSEWHERE:
            raise PadlabError(
                f"{place}: '{key}' cannot be set here. Use {_SET_ELSEWHERE[key]}.", "bad_study"
            )
        if key not in RunSettings.model_fields:
            known = [field for field in RunSettings.model_fields if field not in _SET_ELSEWHERE]
            raise PadlabError(
                f"{place}: there is no setting '{key}'. Use {listing(known, 40)}.", "unknown_name"
            )
    with validating(f"{place} has a wrong setting", code="bad_study"):
        RunSettings.model_validate(settings)


def check_dependencies(study: Study, name: str) -> None:
    for key, entry in study.models.items():
        place = f"{name}, [models.{key}]"
        if entry.export is not None and set(entry.settings) != {"precision"}:
            raise PadlabError(
                f"{place}: an entry with `export` trains nothing, so it takes `precision` alone. "
                "Set that, and no other setting.",
                "bad_study",
            )
        if entry.detector and (entry.settings or entry.export):
            raise PadlabError(
                f"{place}: an entry with `detector` is tested as it is. Remove its settings, and "
                "any `export`.",
                "bad_study",
            )
        for need in entry.needs:
            if need not in study.models:
                raise PadlabError(
                    f"{place} needs '{need}', which is not a model of this study. Choose "
                    f"{listing(study.models, 20)}.",
                    "unknown_name",
                )
            if study.models[need].export is not None or study.models[need].detector:
                raise PadlabError(
                    f"{place} needs '{need}', which is not trained in this study. Name an entry "
                    "that has neither `export` nor `detector`.",
                    "bad_study",
                )
            if study.models[need].first_split_only and not entry.first_split_only:
                raise PadlabError(
                    f"{place} needs '{need}' on every split, but that model runs on the first "
                    "split only. Drop its `first_split_only`.",
                    "bad_study",
                )
    try:
        study.in_order()
    except graphlib.CycleError as error:
        circle = " needs ".join(reversed(error.args[1]))
        raise PadlabError(
            f"{name}: the models need each other in a circle ({circle}), so none can run first. "
            "Remove one of those references.",
            "bad_study",
        ) from None
