"""How scores become decisions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from padlab.auditing.rows import OWN_THRESHOLD, VideoScore
from padlab.auditing.selection import Selection
from padlab.metrics.thresholds import OperatingPoint
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import PROCESSED_AS, is_given
from padlab.tables.names import value_key
from padlab.tables.read import Table
from padlab.tables.values import find_column

AS_GIVEN = "as given"


@dataclass(frozen=True)
class DecisionRule:
    sign: float
    """The sign is 1 if a higher score means bona fide, and -1 if it means attack."""
    threshold: float | None
    point: OperatingPoint | None
    """None if the user gave no operating point. Any threshold is then chosen at the EER."""
    group_thresholds: Mapping[str, float]
    group_column: str | None
    video_score: VideoScore = "median"
    origin: str = AS_GIVEN
    """Whose `threshold` it is, in words. With `point` too, it was chosen at that point on dev."""
    own_decisions: bool = False
    """Whether the table's `decision` column is counted, and no threshold is set."""

    def __post_init__(self) -> None:
        for value in (self.threshold or 0.0, *self.group_thresholds.values()):
            if not math.isfinite(value):
                raise PadlabError(
                    f"A threshold must be a finite number; got {value}.", "bad_option"
                )
        if self.video_score not in ("median", "mean"):
            raise PadlabError(
                f"{option('video_score')} takes median or mean; got '{self.video_score}'.",
                "bad_option",
            )
        if self.group_column and not self.group_thresholds:
            raise PadlabError(
                f"{option('group_column')} has no effect without {option('group_thresholds')}. To "
                f"get rates for each group, use {option('by')}.",
                "unused_option",
            )

    @property
    def operating_point(self) -> OperatingPoint:
        return self.point or OperatingPoint()


def parse_point(typed: str | None) -> OperatingPoint | None:
    return None if typed is None else OperatingPoint.parse(typed)


def with_own_thresholds(selection: Selection, rule: DecisionRule) -> Selection:
    """Give each row the threshold of its group, if the rule has any."""
    if not rule.group_thresholds:
        return selection
    dev = selection.dev and _with_thresholds(selection.dev, rule)
    return replace(selection, test=_with_thresholds(selection.test, rule), dev=dev)


def own_groups(table: Table, rule: DecisionRule) -> pl.Series:
    """Return, for each row, the group whose threshold applies to it."""
    frame = table.frame
    if not frame[PROCESSED_AS].has_nulls():
        return frame[PROCESSED_AS]
    if rule.group_column == PROCESSED_AS and not is_given(frame, PROCESSED_AS):
        raise PadlabError(
            "Thresholds by group need the column that names each row's group. Give "
            f"{option('group_column')}.",
            "missing_option",
        )
    column = find_column(frame, rule.group_column or "", option("group_column"))
    return frame[PROCESSED_AS].fill_null(frame[column])


def _with_thresholds(table: Table, rule: DecisionRule) -> Table:
    group, given = own_groups(table, rule), rule.group_thresholds
    known = {value_key(name): value for name, value in given.items()}
    own = {n: given.get(n, known.get(value_key(n))) for n in group.unique().drop_nulls()}
    thresholds = group.replace_strict(own, default=None, return_dtype=pl.Float64)
    return table.with_columns((rule.sign * thresholds.cast(pl.Float64)).alias(OWN_THRESHOLD))
