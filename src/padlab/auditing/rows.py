"""A score table as arrays in order of score, so that no subset needs sorting again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from padlab.auditing.columns import (
    UNKNOWN,
    Coded,
    code_groups,
    code_units,
    code_values,
    fallback_unit,
    recordings,
)
from padlab.auditing.repeats import RECORDING_COLUMNS
from padlab.auditing.selection import DECLINED, STATED_REASON
from padlab.metrics.rates import Codes, Mask, Scores
from padlab.metrics.trials import Presentations, Trials
from padlab.tables.columns import (
    ATTEMPT,
    INSTRUMENT,
    MOMENTS,
    ROW,
    SPLIT_UNIT,
    TRANSACTION,
    is_given,
)
from padlab.tables.labels import ATTACK
from padlab.tables.names import merge_spellings
from padlab.tables.read import Table

VideoScore: TypeAlias = Literal["median", "mean"]

OWN_THRESHOLD = "_own_threshold"
"""The column for the threshold of the row's group, if the detector has one for that group.

A table's own decisions are stored here too: minus infinity accepts, and infinity rejects.
"""


@dataclass(frozen=True)
class Rows:
    scores: Scores
    attack_types: Coded
    """Bona fide rows have no attack type, and get the code -1."""
    units: Codes
    own_thresholds: Scores | None
    groups: Mapping[str, Coded]
    fallback_unit: str | None

    @classmethod
    def of(cls, table: Table, groupings: Mapping[str, Sequence[str]]) -> "Rows":
        groups = {name: code_groups(table, columns) for name, columns in groupings.items()}
        types = code_attack_types(table)
        frame = table.frame
        own = frame[OWN_THRESHOLD].to_numpy() if OWN_THRESHOLD in frame.columns else None
        scores = frame["score"].to_numpy()
        return cls(scores, types, code_units(frame), own, groups, fallback_unit(frame)).take(
            _order(scores)
        )

    def take(self, rows: Codes, *, with_groups: bool = True) -> "Rows":
        return Rows(
            self.scores.take(rows),
            self.attack_types.take(rows),
            self.units.take(rows),
            None if self.own_thresholds is None else self.own_thresholds[rows],
            {name: coded.take(rows) for name, coded in self.groups.items() if with_groups},
            self.fallback_unit,
        )

    @property
    def is_attack(self) -> Mask:
        return self.attack_types.codes >= 0

    def by_class(self) -> tuple[Scores, dict[str, Scores]]:
        """Return the bona fide scores and each attack type's scores, without non-responses."""
        count = np.searchsorted(self.scores, np.nan)
        scores, kinds = self.scores[:count], self.attack_types.codes[:count]
        attacks = {
            n: scores.compress(kinds == code) for code, n in enumerate(self.attack_types.names)
        }
        return scores.compress(kinds < 0), {name: s for name, s in attacks.items() if s.size}

    def presentations(self, threshold: float) -> Presentations:
        own, is_attack = self.own_thresholds, self.is_attack
        thresholds = threshold if own is None else np.where(np.isnan(own), threshold, own)
        wrong = (self.scores >= thresholds) == is_attack

        def trials(mask: Mask) -> Trials:
            rows = np.flatnonzero(mask)
            return Trials.of(self.scores.take(rows), self.units.take(rows), wrong.take(rows))

        kinds = self.attack_types
        by_type = {name: trials(kinds.codes == code) for code, name in enumerate(kinds.names)}
        present = {name: found for name, found in by_type.items() if found.units.size}
        unit = self.fallback_unit if (self.units < 0).any() else None
        return Presentations(trials(~is_attack), trials(is_attack), present, unit)

    def each_group(self, grouping: str) -> Iterator[tuple[str, "Rows", bool]]:
        """Yield each group's name, its rows, and whether it borrows attacks.

        A group with no attacks of its own borrows the attacks that belong to no group.
        """
        coded, is_attack = self.groups[grouping], self.is_attack
        ungrouped = coded.codes < 0
        pool = ungrouped & is_attack
        for code, name in enumerate(coded.names):
            members = coded.codes == code
            borrows = bool(pool.any() and not (members & is_attack).any())
            rows = np.flatnonzero(members | pool if borrows else members)
            yield name, self.take(rows, with_groups=False), borrows
        if ungrouped.any():
            yield UNKNOWN, self.take(np.flatnonzero(ungrouped), with_groups=False), False


def is_accepted(threshold: float) -> pl.Expr:
    """Test each score against its row's own threshold, or else `threshold`. NaN is not accepted."""
    own = pl.selectors.by_name(OWN_THRESHOLD, require_all=False)
    limit = pl.coalesce(own, pl.lit(threshold))
    return pl.col("score").is_not_nan() & (pl.col("score") >= limit)


def code_attack_types(table: Table) -> Coded:
    stated = code_values(table, "attack_type")
    untyped = (table.frame["label"] == ATTACK).to_numpy() & (stated.codes < 0)
    if not untyped.any():
        return stated
    names = stated.names if ATTACK in stated.names else (*stated.names, ATTACK)
    return Coded(names, np.where(untyped, np.int8(names.index(ATTACK)), stated.codes))


def _order(scores: Scores) -> Codes:
    # NaN would put NumPy's sort on its slow path. Scores are finite, so infinity also comes last.
    return np.argsort(np.where(np.isnan(scores), np.inf, scores))


def per_video(
    table: Table, groupings: Mapping[str, Sequence[str]], video_score: VideoScore
) -> Table | None:
    """Reduce the table to one row for each video or still. Return None if it has no videos."""
    frame = table.frame
    if not is_given(frame, "video"):
        return None
    if is_given(frame, MOMENTS):
        moments = pl.col(MOMENTS).cast(pl.UInt16, strict=False).fill_null(1).clip(1)
        frame = frame[frame.select(pl.int_range(pl.len()).repeat_by(moments).explode()).to_series()]
    identifying = ("video", SPLIT_UNIT, *RECORDING_COLUMNS, TRANSACTION, ATTEMPT)
    keys = [column for column in identifying if column in frame.columns]
    frame = merge_spellings(frame, set(keys) & set(RECORDING_COLUMNS))
    recording = pl.coalesce(pl.lit(recordings(frame)).cast(int), -pl.int_range(pl.len()))
    attributes = {c for columns in groupings.values() for c in columns}
    attributes = (attributes | {INSTRUMENT} & set(frame.columns)) - {*keys, "score"}
    agreed = [pl.when(pl.col(c).n_unique() == 1).then(pl.col(c).first()) for c in attributes]
    # If the table's own decisions count, this picks the majority decision of the answered frames.
    middle = pl.col(OWN_THRESHOLD).filter(pl.col("score").is_not_nan()).quantile(0.5, "higher")
    own = [middle] if OWN_THRESHOLD in frame.columns else []
    score = _video_score(video_score).fill_null(float("nan")).alias("score")
    reason = pl.col(STATED_REASON).filter(pl.col("score").is_nan()).sort().first()
    videos = frame.group_by(*keys, recording.alias("_recording")).agg(
        score, reason, pl.col(ROW).min(), *agreed, *own
    )
    number = pl.when(pl.col("video").is_not_null()).then(pl.col("_recording").cast(pl.String))
    return Table(videos.with_columns(video=number), table.name)


def _video_score(video_score: VideoScore) -> pl.Expr:
    frames = pl.col("score").fill_nan(None)
    if video_score == "mean":
        # The clip keeps rounding from moving the mean when every frame is exactly on the threshold.
        return frames.sort().mean().clip(frames.min(), frames.max())
    # This is the median that a detector uses for a clip: see `clip_result`.
    return frames.sort(descending=True, nulls_last=True).get(pl.len() // 2)


def is_pass_or_fail(table: Table, sign: float) -> bool:
    scores = table.frame["score"]
    return not scores.is_nan().all() and ((scores == 0) | (scores == sign) | scores.is_nan()).all()


def with_presumed_attacks(table: Table, threshold: float) -> Table:
    """Count as accepted each attack that was neither answered nor declined.

    A video's declined frames are left out, since they would outvote its accepted ones.
    """
    score, frame = pl.col("score"), table.frame
    unanswered = frame.select(score.is_nan() & (pl.col("label") == ATTACK)).to_series()
    if not unanswered.any():
        return table
    is_open = unanswered & ~frame[DECLINED].fill_null(False)
    highest = pl.max_horizontal(score.fill_nan(None).max(), threshold)
    changed = [pl.when(is_open).then(highest).otherwise(score).alias("score")]
    if OWN_THRESHOLD in frame.columns:
        changed.append(pl.when(is_open).then(-np.inf).otherwise(OWN_THRESHOLD).alias(OWN_THRESHOLD))
    table = table.with_columns(*changed, recordings(frame).alias("_video"))
    has_answer = pl.col("_video").is_not_null() & score.is_not_nan().any().over("_video")
    return table.filter(~(pl.lit(unanswered & ~is_open) & has_answer))
