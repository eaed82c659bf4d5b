"""A test for slices of the data with too many errors, adjusted for the number of slices tried.

The slices may overlap. Each gets Kulldorff's scan statistic, in which a person counts once inside
the slice and once outside it. A slice's p-value is the share of permutations in which the best of
all slices scores as high. A permutation swaps whole people's errors.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from padlab.metrics.rates import Codes, Mask, Scores

SHUFFLES = 999
_FEWEST_PEOPLE = 3
_CELLS_AT_ONCE = 2**22


def scan(slices: Mask, errors: Mask, people: Codes) -> tuple[Scores, Scores]:
    """Return each slice's scan statistic and adjusted p-value.

    `slices` has a row for each slice and a column for each capture. `errors` says whether each
    capture was misjudged. `people` gives each capture's person, and must be sorted and numbered
    from 0 without gaps.
    """
    starts = np.flatnonzero(np.diff(people, prepend=-1))
    outcomes = np.column_stack([errors, errors[_swapped(people, starts)]]).astype(np.float32)
    parts = np.array_split(slices, 1 + slices.size // _CELLS_AT_ONCE)
    statistics = np.concatenate([_statistics(part, outcomes, people, starts) for part in parts])
    observed, best_by_chance = statistics[:, 0], statistics[:, 1:].max(axis=0)
    as_good = (best_by_chance >= observed[:, None] * (1 - 1e-5)).sum(axis=1)
    return observed.astype(np.float64), (1 + as_good) / (1 + SHUFFLES)


def _swapped(people: Codes, starts: Codes) -> Codes:
    """Return, for each capture and permutation, the capture whose outcome it takes.

    A person takes another's outcomes in their original order, from a random start, so that
    consecutive errors stay consecutive.
    """
    rng, sizes = np.random.default_rng(0), np.bincount(people)
    place = (np.arange(people.size) - starts[people]) / sizes[people]

    def shuffle() -> Codes:
        donors, shifts = rng.permutation(sizes.size)[people], rng.random(sizes.size)[people]
        return np.asarray(starts[donors] + ((place + shifts) % 1 * sizes[donors]).astype(np.int64))

    return np.column_stack([shuffle() for _ in range(SHUFFLES)])


def _statistics(slices: Mask, outcomes: NDArray[Any], people: Codes, starts: Codes) -> NDArray[Any]:
    def side(members: Mask) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the sum of the people's error rates, and the number of people."""
        captures = np.add.reduceat(members, starts, axis=1, dtype=np.float32)
        weights = members / np.maximum(captures, 1)[:, people]
        return weights @ outcomes, (captures > 0).sum(axis=1, keepdims=True, dtype=np.float32)

    def likelihood(failing: NDArray[Any], count: NDArray[Any]) -> NDArray[Any]:
        rate = (failing / np.maximum(count, 1)).clip(0, 1)
        return np.asarray(count * (xlogy(rate, rate) + xlogy(1 - rate, 1 - rate)))

    (inside, members), (outside, others) = side(slices), side(~slices)
    gain = likelihood(inside, members) + likelihood(outside, others)
    gain -= likelihood(inside + outside, members + others)
    counts = (inside * others > outside * members) & (np.minimum(members, others) >= _FEWEST_PEOPLE)
    return np.where(counts, gain.clip(0), np.float32(0))
