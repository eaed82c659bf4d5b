"""How scores become decisions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from padlab.auditing.rows import VideoScore
from padlab.metrics.thresholds import OperatingPoint
from padlab.support.errors import PadlabError
from padlab.support.options import option


@dataclass(frozen=True)
class DecisionRule:
    sign: float
    """The sign is 1 if a higher score means bona fide, and -1 if it means attack."""
    threshold: float | None
    point: OperatingPoint | None
    """This is None if the user gave no operating point. Any threshold is then chosen at the EER."""
    group_thresholds: Mapping[str, float]
    group_column: str | None
    video_score: VideoScore = "median"
    is_padlabs: bool = False
    """This is True for a padlab detector's own rule.

    The direction of its scores is then certain, and `point` records how its threshold was chosen.
    """
    own_decisions: bool = False
    """This is True if the table's `decision` column is counted, and no threshold is set."""

    def __post_init__(self) -> None:
        for value in (self.threshold or 0.0, *self.group_thresholds.values()):
            if not math.isfinite(value):
                raise PadlabError(f"A threshold must be a finite number; got {value}.")
        if self.video_score not in ("median", "mean"):
            raise PadlabError(
                f"{option('video_score')} takes median or mean; got '{self.video_score}'."
            )
        if self.group_column and not self.group_thresholds:
            raise PadlabError(
                f"{option('group_column')} has no effect without {option('group_thresholds')}. To "
                f"get rates for each group, use {option('by')}."
            )

    @property
    def operating_point(self) -> OperatingPoint:
        return self.point or OperatingPoint()


def parse_point(typed: str | None) -> OperatingPoint | None:
    return None if typed is None else OperatingPoint.parse(typed)
