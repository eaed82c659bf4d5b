"""What a detector is made of: the contents of detector.json, and its graphs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Final, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from padlab.runtime.checking.checks import FOR_ANY_DETECTOR
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.imaging.finders import FinderKind, StoredFinder
from padlab.runtime.imaging.preparation import Preparation
from padlab.support.errors import Code

FORMAT: Final = 3
CLASSIFIER_FILE = "classifier.onnx"

WITHOUT_ATTACKS = "bpcer=0.05"
"""The operating point where no real attack is at hand."""
FIXED = "fixed"
"""In place of an operating point, for a threshold that was not chosen on the user's scores."""

Probability = Annotated[float, Field(ge=0, le=1.000001)]  # just above 1 rejects everything


class Threshold(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    value: Probability
    operating_point: str
    chosen_on: str
    """In words, such as "120 dev captures"."""
    runtime: str | None = None
    """The version of ONNX Runtime that gave those scores."""
    by_group: dict[str, Probability] = {}
    attack_scores: dict[str, tuple[Probability, ...]] = Field(default={}, repr=False)
    """By type, evenly spaced quantiles of the real attacks that were scored to choose it."""
    baseline: Probability | None = None
    """After calibration without enough attacks: the value before the first such calibration."""

    @property
    def origin(self) -> str:
        """Words that complete "The threshold is"."""
        if self.operating_point == FIXED:
            return f"fixed, and was chosen on {self.chosen_on}"
        return f"the {self.operating_point} point of {self.chosen_on}"


class Groups(BaseModel):
    """Present where the enhancement or the threshold depends on a person's group."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    column: str
    values: tuple[str, ...]


class TrainingSummary(BaseModel):
    """What a detector was fitted on. It can be expected to hold only for such attacks."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    bona_fide: int
    real_attacks: dict[str, int]
    """Captures of each type."""
    simulated_attacks: tuple[str, ...]
    people: int | None
    """None where the captures name nobody."""
    devices: int | None
    """Or sites. None where the captures name neither."""

    def __add__(self, other: "TrainingSummary") -> "TrainingSummary":
        return TrainingSummary(
            bona_fide=self.bona_fide + other.bona_fide,
            real_attacks=Counter(self.real_attacks) + Counter(other.real_attacks),
            simulated_attacks=tuple(sorted({*self.simulated_attacks, *other.simulated_attacks})),
            people=self.people + other.people if self.people and other.people else None,
            devices=self.devices + other.devices if self.devices and other.devices else None,
        )

    def __str__(self) -> str:
        real = ", ".join(f"{kind} ({count:,})" for kind, count in self.real_attacks.items())
        people = "an unknown number" if self.people is None else f"{self.people:,}"
        devices = "an unknown number" if self.devices is None else f"{self.devices:,}"
        return (
            f"It was taught {self.bona_fide:,} bona fide captures. "
            + (f"Real attacks: {real}. " if real else "No real attack was seen. ")
            + f"Simulated attacks: {', '.join(self.simulated_attacks) or 'none'}. "
            + f"People: {people}. Devices or sites: {devices}."
        )


class DetectorSpec(Preparation):
    format: int = FORMAT
    model: str
    modality: str
    precision: str = "fp32"
    finder: FinderKind | None
    threshold: Threshold
    groups: Groups | None = None
    checks: tuple[Code, ...] = FOR_ANY_DETECTOR
    """A capture that fails one of these gets no decision."""
    limits: CheckLimits = CheckLimits()
    synthetic: bool = False
    """Trained on generated captures."""
    taught: TrainingSummary | None = None
    """None where that is not known, as for an imported model."""
    notice: str | None = None
    """What the makers of its weights, or their licence, ask users to know."""
    caution: str | None = None
    """A weakness that is told wherever its verdicts are shown."""
    files: dict[str, str] = {}
    """The SHA-256 of each other file in the folder."""


FittedRole: TypeAlias = Literal["train", "dev"]
"""A capture fitted the weights (train), or only chose the threshold or checkpoint (dev)."""


@dataclass(frozen=True)
class StoredDetector:
    spec: DetectorSpec
    classifier: bytes
    finder: StoredFinder | None
    fitted: Mapping[str, FittedRole] = field(default_factory=dict)
    """By capture digest."""
    sha256: str | None = None
    """Of detector.json as it was read, which holds the hash of each other file."""
