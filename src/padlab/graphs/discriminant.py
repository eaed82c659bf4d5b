"""Linear discriminant analysis with shrinkage, fitted from running sums to keep memory constant."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from padlab.graphs.heads import LinearHead

_LEAST_UNEXPLAINED = 0.1
"""A floor on the unexplained variance, which keeps log odds finite for separable classes."""


@dataclass(frozen=True)
class ClassSums:
    """Weighted sums over the embeddings of one class.

    `weight` sums the weights, `first` the embeddings, and `second` their outer products.
    """

    weight: float
    first: NDArray[np.float64]
    second: NDArray[np.float64]

    @classmethod
    def of(cls, embeddings: NDArray[np.float32], weights: NDArray[np.float64]) -> "ClassSums":
        roots = np.sqrt(weights)
        # NumPy multiplies an array by its own transpose in half the usual time.
        scaled = np.multiply(embeddings, roots[:, None], dtype=np.float64)
        return cls(float(weights.sum()), roots @ scaled, scaled.T @ scaled)

    def __add__(self, other: "ClassSums") -> "ClassSums":
        return ClassSums(
            self.weight + other.weight, self.first + other.first, self.second + other.second
        )


def fit_discriminant(bona_fide: ClassSums, attacks: ClassSums, shrinkage: float) -> LinearHead:
    """Fit a ridge regression on standardised embeddings, with both classes weighted equally.

    Logistic regression would fit the few hardest frames from each room. The class means and their
    covariance transfer to a new room better.
    """
    live, spoof = bona_fide.first / bona_fide.weight, attacks.first / attacks.weight
    centre, half_gap = (live + spoof) / 2, (live - spoof) / 2
    second = (bona_fide.second / bona_fide.weight + attacks.second / attacks.weight) / 2
    covariance = second - np.outer(centre, centre)
    penalty = shrinkage * np.maximum(covariance.diagonal(), 1e-8)
    weight = np.linalg.solve(covariance + np.diag(penalty), half_gap)
    # This scale turns a least-squares fit of ±1 into the log odds of two Gaussian classes.
    weight *= 2 / max(1 - float(weight @ half_gap), _LEAST_UNEXPLAINED)
    return LinearHead(weight.astype(np.float32), float(-weight @ centre))


@dataclass(frozen=True)
class HeadStatistics:
    """Everything that a head is fitted from. A user's captures can be added to the sums."""

    bona_fide: ClassSums
    attacks: ClassSums
    shrinkage: float
    offset: float = 0.0
    """A constant that is added to the log odds, so that the threshold can be 0.5."""

    def head(self) -> LinearHead:
        fitted = fit_discriminant(self.bona_fide, self.attacks, self.shrinkage)
        return LinearHead(fitted.weight, fitted.bias + self.offset)

    def packed(self) -> dict[str, NDArray[Any]]:
        """Return arrays for storage: each class's mean and its covariance's upper triangle.

        Unlike raw sums, a covariance loses nothing that matters when it is stored in float32.
        """
        arrays = {"settings": np.array([self.shrinkage, self.offset])}
        for name, sums in (("bona_fide", self.bona_fide), ("attacks", self.attacks)):
            mean = sums.first / sums.weight
            covariance = sums.second / sums.weight - np.outer(mean, mean)
            arrays[f"{name}.weight"], arrays[f"{name}.mean"] = np.array([sums.weight]), mean
            arrays[f"{name}.covariance"] = covariance[np.triu_indices(len(mean))].astype(np.float32)
        return arrays

    @classmethod
    def unpacked(cls, arrays: Mapping[str, NDArray[Any]]) -> "HeadStatistics":
        def sums(name: str) -> ClassSums:
            weight, mean = arrays[f"{name}.weight"].item(), arrays[f"{name}.mean"]
            upper = np.zeros((len(mean), len(mean)))
            upper[np.triu_indices(len(mean))] = arrays[f"{name}.covariance"]
            second = upper + np.triu(upper, 1).T + np.outer(mean, mean)
            return ClassSums(weight, weight * mean, weight * second)

        return cls(sums("bona_fide"), sums("attacks"), *arrays["settings"].tolist())
