"""`--by auto`: the slices of a test with the most errors, and what else could explain them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import Any, Literal

import numpy as np
import polars as pl

from padlab.auditing.columns import code_units
from padlab.auditing.groups import NOT_ACCEPTED
from padlab.auditing.rows import is_accepted
from padlab.auditing.selection import STATED_REASON, is_quality_check
from padlab.auditing.slices import Attribute, SliceCondition, attributes_of
from padlab.metrics.differences import difference, on_common_mix
from padlab.metrics.intervals import ALPHA, BoundedRate, ErrorCounts
from padlab.metrics.rates import Codes, Mask
from padlab.metrics.scan import scan
from padlab.tables.labels import BONA_FIDE
from padlab.tables.read import Table
from padlab.tables.sharing import personal_values

FOUND_BELOW = 0.03
"""A slice counts as found if its adjusted p-value is below this.

The level is under 0.05 because people give different numbers of captures, which makes the
permutation test inexact.
"""
_MOST_SCANNED = 10_000
_MOST_PAIRS = 5_000
_MOST_SHOWN, _MOST_HELD_FIXED = 4, 3
_MIN_CORRELATION = 0.3
"""Two slices count as associated if their correlation is at least this."""
_PAIR_GAIN = 1.3
"""A pair of conditions is shown only if its statistic is this many times that of either alone."""


@dataclass(frozen=True)
class HeldFixed:
    """What becomes of a slice's gap in error rate after controlling for another attribute."""

    column: str
    goes_with: SliceCondition
    outcome: Literal["stays", "goes", "unclear", "inseparable"]
    rate: float | None = None
    rest: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"goes_with": self.goes_with.value}


@dataclass(frozen=True)
class StatedReason:
    """The reason that the detector itself gave for more than half of a slice's errors."""

    reason: str
    errors: int


@dataclass(frozen=True)
class Slice:
    metric: str
    conditions: tuple[SliceCondition, ...]
    rate: BoundedRate
    rest: BoundedRate
    p_adjusted: float
    found: bool
    """Whether the gap is too wide to be chance, and every row names its subject."""
    held_fixed: Sequence[HeldFixed]
    rows: Mask = field(repr=False, compare=False)
    """Which rows of the whole test are in the slice."""
    stated: StatedReason | None = None
    repeats: "Slice | None" = None
    """A stronger slice that has most of these errors, so that the two are one finding."""

    @property
    def part(self) -> tuple[tuple[str, str], ...]:
        return tuple((own.column, own.value) for own in self.conditions)

    def to_dict(self) -> dict[str, Any]:
        return {name: own for name, own in vars(self).items() if name != "rows"} | {
            "conditions": {own.column: own.value for own in self.conditions},
            "rate": self.rate.to_dict(),
            "rest": self.rest.to_dict(),
            "held_fixed": [own.to_dict() for own in self.held_fixed],
            "stated": self.stated and vars(self.stated),
            "repeats": self.repeats and dict(self.repeats.part),
        }


@dataclass(frozen=True)
class Search:
    attributes: Sequence[str]
    tried: int
    slices: Sequence[Slice]
    """For each kind of error, this holds the slices that were found, or else the worst one."""
    untried: int = 0
    """How many of the rarest pairs of conditions were left out, to bound the search."""
    sampled: bool = False
    """Whether the slices were chosen on a sample of the rows. Their rates count every row."""

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"slices": [own.to_dict() for own in self.slices]}


def search(table: Table, threshold: float, skipped: Sequence[str] = ()) -> Search:
    """Search for slices with many bona fide captures not accepted, or many attacks accepted.

    Attacks that got no answer are left out.
    """
    live = table.frame["label"] == BONA_FIDE
    attacks = ~live & table.frame["score"].is_not_nan()
    accepted = is_accepted(threshold)
    classes = [
        _ClassRows.of(metric, table, rows, wrong, skipped)
        for metric, rows, wrong in ((NOT_ACCEPTED, live, ~accepted), ("apcer", attacks, accepted))
    ]
    names = dict.fromkeys(name for own in classes for name in own.attributes)
    classes = [own for own in classes if own.attributes and own.errors.any()]
    results = [own.worst_slices(len(classes)) for own in classes]
    slices = [found for _, own in results for found in own]
    tried = sum(count for count, _ in results)
    untried = sum(own.possible_slices for own in classes) - tried
    sampled = any(own.units.size > _MOST_SCANNED for own in classes)
    return Search(list(names), tried, slices, untried, sampled)


@dataclass(frozen=True)
class _ClassRows:
    """The rows of one class: the bona fide captures, or the attacks."""

    metric: str
    errors: Mask
    units: Codes
    attributes: Mapping[str, Attribute]
    in_test: Mask
    reasons: pl.Series
    """The detector's reason for each non-response, unless that reason may name a person."""

    @classmethod
    def of(
        cls, metric: str, table: Table, rows: pl.Series, wrong: pl.Expr, skipped: Sequence[str]
    ) -> "_ClassRows":
        table = table.filter(pl.lit(rows))
        attributes = {own.column: own for own in attributes_of(table, skipped)}
        errors = table.frame.select(wrong).to_series().to_numpy()
        units, reasons = code_units(table.frame), _shareable_reasons(table.frame)
        return cls(metric, errors, units, attributes, rows.to_numpy(), reasons)

    @property
    def possible_slices(self) -> int:
        sizes = [len(own.conditions) for own in self.attributes.values()]
        return sum(sizes) + sum(first * second for first, second in combinations(sizes, 2))

    def rows_of(self, conditions: Sequence[SliceCondition]) -> Mask:
        masks = [self.attributes[own.column].rows_with(own) for own in conditions]
        return np.asarray(np.logical_and.reduce(masks))

    def counts(self, rows: Mask) -> ErrorCounts:
        return ErrorCounts.of(self.units[rows], self.errors[rows])

    def worst_slices(self, searches: int) -> tuple[int, list[Slice]]:
        """Return the number of slices tried, and the worst of them.

        The p-values are multiplied by the number of `searches` (Bonferroni's correction).
        """
        scanned = self._scanned_rows()
        singles = {
            condition: attribute.rows_with(condition)[scanned]
            for attribute in self.attributes.values()
            for condition in attribute.conditions
        }
        tried = [(condition,) for condition in singles] + self._pairs(singles)
        members = np.array([np.logical_and.reduce([singles[c] for c in own]) for own in tried])
        people = np.unique(self.units[scanned], return_inverse=True)[1]
        strengths, p_values = scan(members, self.errors[scanned], people)
        p_values = np.minimum(searches * p_values, 1)
        strength, names_people = dict(zip(tried, strengths, strict=True)), (self.units >= 0).all()
        shown: list[Slice] = []
        for place in np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths)]:
            conditions, p = tried[place], float(p_values[place])
            if shown and (p >= FOUND_BELOW or len(shown) == _MOST_SHOWN):
                break
            # Skip a pair if one of its conditions alone is nearly as strong, and as significant.
            stronger = [
                part
                for part in combinations(conditions, len(conditions) - 1)
                if part
                and _PAIR_GAIN * strength[part] > strengths[place]
                and (p >= FOUND_BELOW or p_values[tried.index(part)] < FOUND_BELOW)
            ]
            columns = {own.column for own in conditions}
            if stronger or any(c.column in columns for own in shown for c in own.conditions):
                continue
            rows = self.rows_of(conditions)
            rates = self.counts(rows).rate(), self.counts(~rows).rate()
            found = bool(p < FOUND_BELOW and names_people)
            held = list(self._held_fixed(rows, columns)) if p < FOUND_BELOW else []
            in_test = self.in_test.copy()
            in_test[self.in_test] = rows
            stated = self._stated_reason(rows)
            repeats = next((own for own in shown if self._repeats(rows, own)), None)
            shown.append(
                Slice(self.metric, conditions, *rates, p, found, held, in_test, stated, repeats)
            )
        return len(tried), shown

    def _stated_reason(self, rows: Mask) -> StatedReason | None:
        reasons = self.reasons.filter(rows & self.errors)
        for reason, count in Counter(reasons.drop_nulls()).most_common(1):
            if 2 * count > len(reasons):
                return StatedReason(reason, count)
        return None

    def _repeats(self, rows: Mask, stronger: Slice) -> bool:
        """Return whether a stronger slice has most of these errors, and no gap shows outside it."""
        theirs = stronger.rows[self.in_test]
        if stronger.repeats or 2 * self.errors[rows & theirs].sum() <= self.errors[rows].sum():
            return False
        inside, outside = (self.counts(side & ~theirs).rate() for side in (rows, ~rows))
        return inside.low <= outside.high

    def _scanned_rows(self) -> Codes:
        """Return the rows to scan, sorted by person. A large test set is sampled."""
        rows = np.arange(self.units.size)
        if rows.size > _MOST_SCANNED:
            rows = np.sort(np.random.default_rng(0).choice(rows, _MOST_SCANNED, replace=False))
        return rows[np.argsort(self.units[rows], kind="stable")]

    def _pairs(self, singles: Mapping[SliceCondition, Mask]) -> list[tuple[SliceCondition, ...]]:
        """Return the pairs of conditions to try, keeping the most common if there are too many."""
        pairs: list[tuple[SliceCondition, ...]] = [
            pair
            for first, second in combinations(self.attributes.values(), 2)
            for pair in product(first.conditions, second.conditions)
        ]
        sizes = {condition: int(rows.sum()) for condition, rows in singles.items()}
        return sorted(pairs, key=lambda pair: -sizes[pair[0]] * sizes[pair[1]])[:_MOST_PAIRS]

    def _held_fixed(self, rows: Mask, columns: set[str]) -> Iterator[HeldFixed]:
        """Control for each other attribute that is associated with the slice and the errors."""
        links = []
        for attribute in (own for name, own in self.attributes.items() if name not in columns):
            each = {own: attribute.rows_with(own) for own in attribute.conditions}
            correlations = {own: _correlation(rows, theirs) for own, theirs in each.items()}
            closest = max(correlations, key=correlations.__getitem__)
            if correlations[closest] >= _MIN_CORRELATION:
                with_errors = _correlation(self.errors, each[closest])
                links.append((correlations[closest] * with_errors, closest))
        gap = self.errors[rows].mean() - self.errors[~rows].mean()
        for _, condition in sorted(links, key=lambda link: -link[0])[:_MOST_HELD_FIXED]:
            yield self._within_levels(rows, condition, float(gap))

    def _within_levels(self, rows: Mask, other: SliceCondition, gap: float) -> HeldFixed:
        levels = self.attributes[other.column].levels
        sides = [
            {str(level): self.counts(side & (levels == level)) for level in np.unique(levels[side])}
            for side in (rows, ~rows)
        ]
        shared, mixed = on_common_mix(sides)
        if not shared or min(own.effective_units for own in mixed) < 2:
            return HeldFixed(other.column, other, "inseparable")
        left = difference(*mixed)
        outcome: Literal["stays", "goes", "unclear"] = "unclear"
        if left.value < gap / 3:
            outcome = "goes"
        elif left.p < ALPHA:
            outcome = "stays"
        return HeldFixed(other.column, other, outcome, left.rate_a, left.rate_b)


def _shareable_reasons(frame: pl.DataFrame) -> pl.Series:
    is_silent = pl.col("score").is_nan()
    personal = personal_values(frame.filter(is_silent & ~is_quality_check(frame)), STATED_REASON)
    reason = pl.col(STATED_REASON)
    return frame.select(pl.when(is_silent & ~reason.is_in(personal)).then(reason)).to_series()


def _correlation(first: Mask, second: Mask) -> float:
    spread = first.std() * second.std()
    return float(((first & second).mean() - first.mean() * second.mean()) / spread) if spread else 0
