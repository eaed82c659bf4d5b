"""The result of comparing detectors."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from padlab.auditing.result import AuditFigures
from padlab.metrics.fairness import gap_reduction
from padlab.metrics.requirements import Outcome, all_of
from padlab.metrics.verdicts import TestedDifference
from padlab.support.advice import prefixed
from padlab.support.errors import listing


@dataclass(frozen=True)
class McNemar:
    """A non-response counts as wrong. With no subjects, p is NaN."""

    a: str
    b: str
    only_a_wrong: int
    only_b_wrong: int
    p: float
    p_adjusted: float

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | ({"p": None, "p_adjusted": None} if math.isnan(self.p) else {})


@dataclass(frozen=True, repr=False)
class ComparisonFigures:
    audits: Mapping[str, AuditFigures]
    """Each on the same captures."""
    baseline: str
    captures: int
    comparisons: list[TestedDifference]
    mcnemar: list[McNemar]
    warnings: Sequence[str]

    @property
    def caveats(self) -> list[str]:
        return list(said_once({name: audit.caveats for name, audit in self.audits.items()}))

    @property
    def notes(self) -> list[str]:
        """The warnings that are no caveats."""
        return [warning for warning in self.warnings if warning not in self.caveats]

    @property
    def verdict(self) -> Outcome | None:
        """On the requirements: met only if every detector meets them all."""
        verdicts = [audit.verdict for audit in self.audits.values() if audit.verdict]
        return all_of(verdicts) if verdicts else None

    @property
    def gap_reductions(self) -> dict[str, dict[str, dict[str, float | None]]]:
        """By column, detector and gap: the share of the baseline's gap that is gone."""
        reductions: dict[str, dict[str, dict[str, float | None]]] = {}
        for column, grouping in self.audits[self.baseline].groups.items():
            before = grouping.gaps
            reductions[column] = {
                name: {k: gap_reduction(before[k], v) for k, v in own.groups[column].gaps.items()}
                for name, own in self.audits.items()
                if name != self.baseline
            }
        return reductions

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": 1,
            "baseline": self.baseline,
            "captures": self.captures,
            "warnings": list(self.warnings),
            "verdict": self.verdict,
            "requirements": [
                {"detector": name, **judgement.to_dict()}
                for name, audit in self.audits.items()
                for judgement in audit.requirements
            ],
            "detectors": {name: audit.to_dict() for name, audit in self.audits.items()},
            "comparisons": [comparison.to_dict() for comparison in self.comparisons],
            "mcnemar": [test.to_dict() for test in self.mcnemar],
            "gap_reductions": self.gap_reductions,
        }

    def __repr__(self) -> str:
        return f"<Comparison of {listing(self.audits)} on {self.captures:,} captures>"

    def to_frame(self) -> pl.DataFrame:
        """The audits' frames, with a column for the detector."""
        return pl.concat(
            audit.to_frame().select(pl.lit(name).alias("detector"), pl.all())
            for name, audit in self.audits.items()
        )


def said_once(warnings: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Once where a warning holds for every detector, and otherwise by name."""
    for warning in dict.fromkeys(w for own in warnings.values() for w in own):
        names = [name for name, own in warnings.items() if warning in own]
        yield warning if len(names) == len(warnings) else prefixed(f"{listing(names)}: ", warning)
