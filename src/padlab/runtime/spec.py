"""What a detector is made of: the contents of detector.json, and its graphs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Final, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from padlab.runtime.checking.checks import FOR_ANY_DETECTOR
from padlab.runtime.checking.limits import CheckLimits
from padlab.runtime.imaging.bars import without_bars
from padlab.runtime.imaging.boxes import Box
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.imaging.finders import FinderKind, StoredFinder
from padlab.runtime.imaging.preparation import Preparation
from padlab.support.errors import Code

FORMAT: Final = 4
CLASSIFIER_FILE = "classifier.onnx"

WITHOUT_ATTACKS = "bpcer=0.05"
"""The operating point to use when there are no real attacks to choose a threshold on."""
FIXED = "fixed"
"""The stored operating point of a threshold that was not chosen on the user's scores."""

# A threshold just above 1 is allowed, and rejects everything.
Probability = Annotated[float, Field(ge=0, le=1.000001)]


class Threshold(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    value: Probability
    operating_point: str
    chosen_on: str
    """A description of the scores that the threshold was chosen on, such as "120 dev captures"."""
    runtime: str | None = None
    """The version of ONNX Runtime that computed those scores."""
    by_group: dict[str, Probability] = {}
    attack_scores: dict[str, tuple[Probability, ...]] = Field(default={}, repr=False)
    """For each type of real attack among those scores, this holds evenly spaced quantiles."""
    baseline: Probability | None = None
    """If the detector was calibrated with too few attacks, this is the threshold from before.

    Further calibrations of that kind leave it unchanged.
    """

    @property
    def origin(self) -> str:
        """Say how the threshold was chosen, in words that can follow "The threshold is"."""
        if self.operating_point == FIXED:
            return f"fixed, and was chosen on {self.chosen_on}"
        return f"set for the operating point {self.operating_point} on {self.chosen_on}"


class Groups(BaseModel):
    """A detector has groups if its enhancement or its threshold depends on a person's group."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    column: str
    values: tuple[str, ...]


class TrainingSummary(BaseModel):
    """What a detector was trained on. It can be expected to stop only such attacks."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    bona_fide: int
    real_attacks: dict[str, int]
    """The number of captures of each attack type."""
    simulated_attacks: tuple[str, ...]
    people: int | None
    """The number of subjects, or None if the data does not name them."""
    devices: int | None
    """The number of devices or sites, or None if the data names neither."""

    def __add__(self, other: "TrainingSummary") -> "TrainingSummary":
        return TrainingSummary(
            bona_fide=self.bona_fide + other.bona_fide,
            real_attacks=Counter(self.real_attacks) + Counter(other.real_attacks),
            simulated_attacks=tuple(sorted({*self.simulated_attacks, *other.simulated_attacks})),
            people=self.people + other.people if self.people and other.people else None,
            devices=self.devices + other.devices if self.devices and other.devices else None,
        )

    def __str__(self) -> str:
        bona_fide = _counted(self.bona_fide, "bona fide capture", "bona fide captures")
        real = "no real attacks"
        if self.real_attacks:
            total = _counted(sum(self.real_attacks.values()), "real attack", "real attacks")
            kinds = ", ".join(f"{kind}: {count:,}" for kind, count in self.real_attacks.items())
            real = f"{total} ({kinds})"
        simulated = "No simulated attacks were used."
        if self.simulated_attacks:
            kinds = ", ".join(self.simulated_attacks)
            simulated = f"It was also trained on simulated attacks ({kinds})."
        people = _counted(self.people, "person", "people")
        devices = _counted(self.devices, "device or site", "devices or sites")
        return (
            f"It was trained on {bona_fide} and {real}. {simulated} "
            f"The captures come from {people} and {devices}."
        )


def _counted(count: int | None, singular: str, plural: str) -> str:
    if count is None:
        return f"an unknown number of {plural}"
    return f"{count:,} {singular if count == 1 else plural}"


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
    """Whether the detector was trained on generated captures."""
    taught: TrainingSummary | None = None
    """What it was trained on, or None if that is unknown, as for an imported model."""
    notice: str | None = None
    """What the publisher or the licence of the weights asks users to be told."""
    caution: str | None = None
    """A known weakness, which is shown wherever the detector's decisions are."""
    files: dict[str, str] = {}
    """The SHA-256 of each other file in the folder, by name."""

    def crops(self, image: Pixels, box: Box | None) -> list[Pixels]:
        return super().crops(*without_bars(image, box, self.limits.black_bar))


FittedRole: TypeAlias = Literal["train", "dev"]
"""A capture either trained the weights (train), or only chose the threshold or checkpoint (dev)."""


@dataclass(frozen=True)
class StoredDetector:
    spec: DetectorSpec
    classifier: bytes
    finder: StoredFinder | None
    fitted: Mapping[str, FittedRole] = field(default_factory=dict)
    """The role of each capture that the detector was fitted on, by the capture's digest."""
    sha256: str | None = None
    """The hash of detector.json as it was read, which covers every other file's hash."""
