"""The contents of detector.json."""

from typing import Annotated, Final

from pydantic import BaseModel, ConfigDict, Field

from padlab.detector.checks import FOR_ANY_DETECTOR, Check
from padlab.imaging.finders import FinderKind, Modality
from padlab.imaging.preparation import Preparation

FORMAT: Final = 2

WITHOUT_ATTACKS = "bpcer=0.05"
"""The operating point where no real attack is at hand."""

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


class Groups(BaseModel):
    """Present where the enhancement or the threshold depends on a person's group."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    column: str
    values: tuple[str, ...]


class Taught(BaseModel):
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
    modality: Modality
    precision: str = "fp32"
    finder: FinderKind | None
    threshold: Threshold
    groups: Groups | None = None
    checks: tuple[Check, ...] = FOR_ANY_DETECTOR
    """A capture that fails one of these gets no decision."""
    synthetic: bool = False
    """Trained on generated captures."""
    taught: Taught | None = None
    """None where that is not known, as for an imported model."""
    notice: str | None = None
    """What the makers of its weights, or their licence, ask users to know."""
    files: dict[str, str] = {}
    """The SHA-256 of each other file in the folder."""
