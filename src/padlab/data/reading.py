"""The keywords that say how samples are read. The docstring of `load_samples` explains each."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict


class Reading(TypedDict, total=False):
    path_pattern: str | None
    protocol: str | None
    frames: int
    bona_fide_label: str | int | Sequence[str | int]
    attack_label: str | int | Sequence[str | int]
    columns: Mapping[str, str]
    where: Mapping[str, str | Sequence[str]] | Sequence[str]
    encoding: str | None
    matching_names: Literal["same-person", "different-people"] | None
