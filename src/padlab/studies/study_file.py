"""A study as its TOML file describes it."""

import graphlib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, model_validator

from padlab.data.splitting.splits import DEFAULT_SHARES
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
"""Each built-in study's folder under papers/."""
DEPENDENCY = "@"
"""A model option written `@NAME` is the run folder of that model's cell."""

Settings: TypeAlias = dict[str, Any]
ReportKind: TypeAlias = Literal[
    "general", "face-fairness", "finger-devices", "cross-dataset", "oulu-npu"
]
Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]
"""Names become folders, so they are plain and do not differ by letter case alone."""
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


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class SplitEntry(_Table):
    each: Literal["hold-out", "train-on"] | None = None
    """One split for each value of the group column."""
    hold_out: tuple[str, ...] = ()
    test_seen: bool = False
    """Beside what is held out, also test new subjects of the values that were trained on."""
    protocol: str | None = None
    folds: tuple[Name, ...] = ()
    """Protocols of a known data set: one split for each, and their mean in the report."""
    pool: tuple[Literal["train", "dev", "test"], ...] = ()
    """Keep these sides of the data's own split, and split them anew."""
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
    """Every other key in a model's table is a run setting."""

    model_config = ConfigDict(frozen=True, extra="allow")

    label: str | None = None
    export: str | None = None
    """Export this other entry's trained model at `precision`, instead of training."""
    detector: Path | None = None
    """Test this detector folder as it is, instead of training."""
    first_split_only: bool = False

    @property
    def settings(self) -> Settings:
        return dict(self.model_extra or {})

    @property
    def needs(self) -> list[str]:
        options = self.settings.get("model_options")
        values = options.values() if isinstance(options, dict) else ()
        named = [v[1:] for v in values if isinstance(v, str) and v.startswith(DEPENDENCY)]
        return [self.export] if self.export is not None else named


class OnDataSet(_Table):
    """What changes when DATA is one known data set."""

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
    on: dict[Name, OnDataSet] = {}

    def in_order(self) -> list[str]:
        """The models as the file lists them, but each after those that it needs."""
        ordered: dict[str, None] = {}
        for name in self.models:
            graph = {other: self.models[other].needs for other in self.with_needs([name])}
            ordered |= dict.fromkeys(graphlib.TopologicalSorter(graph).static_order())
        return list(ordered)

    def with_needs(self, names: list[str]) -> list[str]:
        found = list(names)
        for name in found:
            found += [need for need in self.models[name].needs if need not in found]
        return found


def read_study(name: str) -> Study:
    """`name` is a built-in study or the path of a TOML file."""
    if name in BUILT_IN:
        return parse_study(read_text(_PAPERS / BUILT_IN[name] / "study.toml"), name)
    if not Path(name).is_file():
        raise PadlabError(f"There is no study '{name}'. Give {listing(BUILT_IN)} or a TOML file.")
    if Path(name).stat().st_size > _LARGEST_FILE:
        raise PadlabError(f"{name} is over 1 MB, so it is no study file. Give the TOML file first.")
    return parse_study(read_text(Path(name)), name)


def parse_study(text: str, name: str) -> Study:
    try:
        with validating(f"{name} is no valid study"):
            study = Study.model_validate(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise PadlabError(f"{name} is not TOML: {error}.") from None
    tables = {
        "settings": study.settings,
        **{f"models.{key}": entry.settings for key, entry in study.models.items()},
        **{f"variants.{key}": variant for key, variant in study.variants.items()},
        **{f"on.{key}.settings": on.settings for key, on in study.on.items()},
    }
    for place, settings in tables.items():
        check_settings(settings, f"{name}, [{place}]")
    _check_dependencies(study, name)
    return study


def check_settings(settings: Settings, place: str) -> None:
    for key in settings:
        if key in _SET_ELSEWHERE:
            raise PadlabError(f"{place}: '{key}' cannot be set here. Use {_SET_ELSEWHERE[key]}.")
        if key not in RunSettings.model_fields:
            known = [field for field in RunSettings.model_fields if field not in _SET_ELSEWHERE]
            raise PadlabError(f"{place}: there is no setting '{key}'. Use {listing(known, 40)}.")
    with validating(f"{place} has a wrong setting"):
        RunSettings.model_validate(settings)


def _check_dependencies(study: Study, name: str) -> None:
    for key, entry in study.models.items():
        place = f"{name}, [models.{key}]"
        if entry.export is not None and set(entry.settings) != {"precision"}:
            raise PadlabError(f"{place}: an export trains nothing. Give it `precision` alone.")
        if entry.detector and (entry.settings or entry.export):
            raise PadlabError(f"{place}: a detector is tested as it is. Give it no setting.")
        for need in entry.needs:
            if need not in study.models:
                raise PadlabError(f"{place} needs '{need}'. Choose {listing(study.models, 20)}.")
            if study.models[need].export is not None or study.models[need].detector:
                raise PadlabError(
                    f"{place} needs '{need}', which is not trained. Name one that is."
                )
            if study.models[need].first_split_only and not entry.first_split_only:
                raise PadlabError(
                    f"{place} needs '{need}' on every split. Drop its `first_split_only`."
                )
    try:
        study.in_order()
    except graphlib.CycleError as error:
        circle = " needs ".join(reversed(error.args[1]))
        raise PadlabError(f"{name}: {circle}. Break the circle.") from None
