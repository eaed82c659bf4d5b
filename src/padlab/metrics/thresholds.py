"""Operating points, and the thresholds that meet them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from padlab.metrics.curves import error_curve
from padlab.metrics.rates import Scores, answered
from padlab.support.errors import PadlabError


@dataclass(frozen=True)
class OperatingPoint:
    kind: Literal["eer", "apcer", "bpcer"] = "eer"
    target: float = 0.0

    @classmethod
    def parse(cls, typed: str) -> "OperatingPoint":
        kind, _, number = typed.replace(" ", "").lower().partition("=")
        if kind == "eer" and not number:
            return cls()
        try:
            target = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        except ValueError:
            target = math.nan
        if kind not in ("apcer", "bpcer") or not 0 < target < 1:
            raise PadlabError(
                f"'{typed}' is not an operating point. Write eer, apcer=0.05 or bpcer=0.01, with "
                "a rate between 0 and 1.",
                "bad_option",
            )
        return cls("apcer" if kind == "apcer" else "bpcer", target)

    def __str__(self) -> str:
        return "eer" if self.kind == "eer" else f"{self.kind}={self.target:g}"

    def needs(self, bona_fide: int, attacks: Mapping[str, int]) -> list[tuple[str, int, int]]:
        """List each kind of capture, how many there are, and how many this point needs.

        It needs enough captures that a single error is still within the target.
        """
        needed = 1 if self.kind == "eer" else math.ceil(1 / self.target - 1e-9)
        counts = {
            "eer": {"bona fide": bona_fide, "attack": sum(attacks.values())},
            "bpcer": {"bona fide": bona_fide},
            "apcer": {f"'{kind}'": count for kind, count in attacks.items()} or {"attack": 0},
        }[self.kind]
        return [(name, count, needed) for name, count in counts.items()]

    def require_support(self, bona_fide: int, attacks: Mapping[str, int]) -> None:
        for name, count, needed in self.needs(bona_fide, attacks):
            if count < needed:
                raise PadlabError(
                    f"The operating point {self} needs at least {needed:,} {name} captures in dev, "
                    f"which has {count:,}. Add captures, or choose a looser operating point.",
                    "too_few_captures",
                )


def choose_threshold(
    bona_fide: Scores, attacks: Mapping[str, Scores], point: OperatingPoint
) -> float:
    """Return the threshold for an operating point.

    An APCER target must hold for the worst attack type. As in bob.pad, the target is met on the
    given scores, with no margin for new ones.
    """
    bona_fide = answered(bona_fide)
    by_type = {kind: answered(s) for kind, s in attacks.items() if answered(s).size}
    if point.kind == "bpcer":
        return strictest_threshold(np.sort(bona_fide), point.target)
    if point.kind == "apcer":
        return max(_apcer_threshold(np.sort(s), point.target) for s in by_type.values())
    return error_curve(bona_fide, np.concatenate(list(by_type.values()))).equal_error_threshold


def strictest_threshold(sorted_bona_fide: Scores, target: float) -> float:
    """Return the highest threshold whose BPCER is within the target."""
    return float(sorted_bona_fide[_allowed(sorted_bona_fide.size, target)])


def loosest_threshold(sorted_attacks: Scores, target: float) -> float:
    """Return the lowest threshold whose APCER is within the target."""
    highest_rejected = sorted_attacks[-1 - _allowed(sorted_attacks.size, target)]
    return math.nextafter(highest_rejected, math.inf)


def _allowed(total: int, target: float) -> int:
    return max(0, min(math.floor(total * target + 1e-9), total - 1))


def _apcer_threshold(sorted_attacks: Scores, target: float) -> float:
    """Return the highest threshold that accepts the same attacks as `loosest_threshold`.

    The highest is the safest against new attacks.
    """
    loosest = loosest_threshold(sorted_attacks, target)
    accepted = sorted_attacks[np.searchsorted(sorted_attacks, loosest) :]
    return float(accepted[0]) if accepted.size else loosest
