"""How scores become decisions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from padlab.auditing.rows import VideoScore
from padlab.errors import PadlabError
from padlab.metrics.thresholds import OperatingPoint


@dataclass(frozen=True)
class DecisionRule:
    sign: float
    """-1 where a higher score means attack."""
    threshold: float | None
    point: OperatingPoint | None
    """None where none was asked for. A threshold that must be chosen is then the EER's."""
    group_thresholds: Mapping[str, float]
    group_column: str | None
    video_score: VideoScore = "median"
    is_padlabs: bool = False
    """The rule of a detector folder: its direction is certain, and `point` is how it was fixed."""
    own_decisions: bool = False
    """The table's column `decision` is counted, and no threshold is set."""

    def __post_init__(self) -> None:
        for value in (self.threshold or 0.0, *self.group_thresholds.values()):
            if not math.isfinite(value):
                raise PadlabError(f"A threshold must be a finite number; got {value}.")
        if self.video_score not in ("median", "mean"):
            raise PadlabError(f"--video-score takes median or mean; got '{self.video_score}'.")
        if self.group_column and not self.group_thresholds:
            raise PadlabError(
                "--group-column goes with --group-threshold. For rates by group, use --by."
            )

    @property
    def operating_point(self) -> OperatingPoint:
        return self.point or OperatingPoint()


def parse_point(typed: str | None) -> OperatingPoint | None:
    return None if typed is None else OperatingPoint.parse(typed)
