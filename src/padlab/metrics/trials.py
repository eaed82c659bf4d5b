"""Scored captures with their subjects, arranged for counting."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from propcache.api import cached_property

from padlab.metrics.intervals import ErrorCounts, numbered
from padlab.metrics.rates import Codes, Mask, Scores


@dataclass(frozen=True)
class Trials:
    """Captures of one class. `scores`, `places` and `wrong` cover those that got an answer."""

    scores: Scores
    """The scores are in rising order."""
    places: Codes
    """Each capture's position in `units`."""
    wrong: Mask
    units: Codes
    answered: Scores
    """A count of captures for each unit, like `unanswered`."""
    unanswered: Scores

    @classmethod
    def of(cls, sorted_scores: Scores, units: Codes, wrong: Mask) -> "Trials":
        """Build trials from sorted scores. Non-responses are NaN, which sorting puts last."""
        count = int(np.searchsorted(sorted_scores, np.nan))
        distinct, places = numbered(units)
        return cls(
            sorted_scores[:count],
            places[:count],
            wrong[:count],
            distinct,
            _counts(places[:count], distinct.size),
            _counts(places[count:], distinct.size),
        )

    @cached_property
    def errors(self) -> ErrorCounts:
        return self._tally(self.places[self.wrong])

    @property
    def non_responses(self) -> ErrorCounts:
        return ErrorCounts(self.units, self.unanswered, self.answered + self.unanswered)

    @property
    def failures(self) -> ErrorCounts:
        """Count errors and non-responses together."""
        totals = self.answered + self.unanswered
        return ErrorCounts(self.units, self.errors.errors + self.unanswered, totals)

    def rejected_at(self, threshold: float) -> ErrorCounts:
        return self._tally(self.places[: np.searchsorted(self.scores, threshold)])

    def accepted_at(self, threshold: float) -> ErrorCounts:
        return self._tally(self.places[np.searchsorted(self.scores, threshold) :])

    def summed(self, losses: Scores) -> ErrorCounts:
        """Sum `losses` for each unit. It holds a value from 0 to 1 for each answered capture."""
        sums = np.bincount(self.places, losses, self.units.size)
        return ErrorCounts(self.units, sums.astype(np.float64), self.answered)

    def _tally(self, places: Codes) -> ErrorCounts:
        return ErrorCounts(self.units, _counts(places, self.units.size), self.answered)


@dataclass(frozen=True)
class Presentations:
    bona_fide: Trials
    attacks: Trials
    by_type: Mapping[str, Trials]
    fallback_unit: str | None = None
    """What the negative units are, such as "capture". It is None if there are none."""

    @property
    def has_both_classes(self) -> bool:
        return bool(self.bona_fide.scores.size and self.attacks.scores.size)

    @property
    def answered_types(self) -> dict[str, Trials]:
        return {kind: trials for kind, trials in self.by_type.items() if trials.scores.size}


def _counts(places: Codes, size: int) -> Scores:
    return np.bincount(places, minlength=size).astype(np.float64)
