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
from padlab.support.advice import codes, prefixed
from padlab.support.errors import listing


@dataclass(frozen=True)
class McNemar:
    """McNemar's test of two detectors.

    A non-response counts as wrong. The p-values are NaN if any capture names no subject.
    """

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
    """Every audit covers the same captures."""
    baseline: str
    captures: int
    comparisons: list[TestedDifference]
    mcnemar: list[McNemar]
    warnings: Sequence[str]

    @property
    def caveats(self) -> list[str]:
        return list(merge_warnings({name: audit.caveats for name, audit in self.audits.items()}))

    @property
    def notes(self) -> list[str]:
        """Return the warnings that are not among the `caveats`."""
        return [warning for warning in self.warnings if warning not in self.caveats]

    @property
    def verdict(self) -> Outcome | None:
        """Return the verdict on the requirements: "met" only if every detector meets them all."""
        verdicts = [audit.verdict for audit in self.audits.values() if audit.verdict]
        return all_of(verdicts) if verdicts else None

    @property
    def gap_reductions(self) -> dict[str, dict[str, dict[str, float | None]]]:
        """Return how much of the baseline's gap is removed, by column, detector and metric."""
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
            "warning_codes": codes(self.warnings),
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
        """Return every audit's figures in one frame, with a column that names the detector."""
        return pl.concat(
            audit.to_frame().select(pl.lit(name).alias("detector"), pl.all())
            for name, audit in self.audits.items()
        )


def merge_warnings(warnings: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Yield each warning once, prefixed with the detectors' names unless it applies to them all."""
    for warning in dict.fromkeys(w for own in warnings.values() for w in own):
        names = [name for name, own in warnings.items() if warning in own]
        yield warning if len(names) == len(warnings) else prefixed(f"{listing(names)}: ", warning)
