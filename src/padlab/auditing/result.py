"""An audit's figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeAlias

import polars as pl

from padlab.auditing import cautions
from padlab.auditing.all_figures import all_figures
from padlab.auditing.groups import Grouping
from padlab.auditing.requirements import RequirementResult
from padlab.auditing.rows import VideoScore
from padlab.auditing.rules import DecisionRule
from padlab.auditing.search import Search
from padlab.auditing.summary import Summary
from padlab.metrics.rates import percent
from padlab.metrics.requirements import Outcome, Requirement, all_of
from padlab.support.advice import coded, codes
from padlab.support.errors import listing

ThresholdSource: TypeAlias = Literal["given", "dev", "test", "decisions"]


@dataclass(frozen=True)
class Videos:
    score: VideoScore
    overall: Summary
    groups: Mapping[str, Mapping[str, Summary]]

    def to_dict(self) -> dict[str, Any]:
        return {"score": self.score, **_summaries(self.overall, self.groups)}


@dataclass(frozen=True)
class Transactions:
    """The figures over transactions. Each counts once, by the attempt nearest to being accepted."""

    overall: Summary
    groups: Mapping[str, Grouping]
    first_attempt: Summary | None

    def to_dict(self) -> dict[str, Any]:
        groups = {column: grouping.values for column, grouping in self.groups.items()}
        first = self.first_attempt and self.first_attempt.to_dict()
        return {"score": "best", **_summaries(self.overall, groups), "first_attempt": first}


def _summaries(overall: Summary, groups: Mapping[str, Mapping[str, Summary]]) -> dict[str, Any]:
    by_column = {
        column: {"values": {name: summary.to_dict() for name, summary in values.items()}}
        for column, values in groups.items()
    }
    return {"overall": overall.to_dict(), "groups": by_column}


@dataclass(frozen=True)
class NonResponses:
    reason: str | None
    """The reason is in the detector's own words. It is None if the detector gave none."""
    bona_fide: int
    attacks: int
    is_personal: bool = False
    """Whether so few people got this reason that it may name them. No report then prints it."""

    def to_dict(self) -> dict[str, Any]:
        return {"reason": self.reason, "bona_fide": self.bona_fide, "attacks": self.attacks}


@dataclass(frozen=True, repr=False, eq=False)
class AuditFigures:
    threshold: float | None
    """The threshold is on the user's scale. It is None if the table's own decisions are counted."""
    threshold_source: ThresholdSource
    rule: DecisionRule
    margin: float
    dev: Summary | None
    overall: Summary
    groups: Mapping[str, Grouping]
    videos: Videos | None
    on_dev: bool
    synthetic: bool
    left_out: Mapping[str, int]
    warnings: Sequence[str]
    people_warning: str | None = None
    """The warning that a run's split could not keep people apart. It is first in `warnings`."""
    caveats: Sequence[str] = ()
    """The warnings that change what every figure means, and so come before the figures."""
    required: Sequence[Requirement] = ()
    requirements: Sequence[RequirementResult] = ()
    """The result of each limit wherever it must be shown to hold, and in each part that is over."""
    shared_rows: Sequence[Mapping[str, object]] = ()
    transactions: Transactions | None = None
    read_as: Mapping[str, str] = field(default_factory=dict)
    """The role that padlab gave each column, under its header in the user's tables."""
    declared_words: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The words that the user declared, under their meanings."""
    non_responses: Sequence[NonResponses] = ()
    instruments: Mapping[str, int] = field(default_factory=dict)
    """How many different instruments each attack type had, if the table names them."""
    seconds: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Each class's processing times, if the table has them."""
    search: Search | None = None
    excluded: Sequence[str] = ()
    """The captures that were left out because the laboratory could not get them scored."""
    personal_columns: Sequence[str] = ()
    """A report prints values of these columns that may name people, so it is kept private."""

    @property
    def judged(self) -> Self:
        """Return the figures that limits apply to, which are per transaction if there are any."""
        if self.transactions is None:
            return self
        return replace(self, overall=self.transactions.overall, groups=self.transactions.groups)

    def with_people_warning(self, warning: str | None) -> Self:
        if warning is None:
            return self
        return replace(
            self,
            people_warning=warning,
            warnings=[coded(warning), *self.warnings],
            caveats=[warning, *self.caveats],
            requirements=[own.barred_by("people_not_apart") for own in self.requirements],
        )

    def with_caveat(self, caveat: str | None) -> Self:
        if caveat is None:
            return self
        return replace(
            self, warnings=[*self.warnings, coded(caveat)], caveats=[*self.caveats, caveat]
        )

    @property
    def notes(self) -> list[str]:
        """Return the warnings that are not among the `caveats`."""
        return [warning for warning in self.warnings if warning not in self.caveats]

    @property
    def verdict(self) -> Outcome | None:
        """Return the verdict on all the requirements together, or None if there are none."""
        return all_of(j.verdict for j in self.requirements) if self.required else None

    def to_dict(self) -> dict[str, Any]:
        """Return all the figures as plain dictionaries and lists, as audit.json holds them.

        Returns
        -------
        dict
            The main keys are "overall", "groups", "threshold", "verdict", "requirements",
            "warnings" and "warning_codes". Rates are shares from 0 to 1.

        Examples
        --------
        >>> import padlab
        >>> figures = padlab.audit("runs/a/scores-test.csv", by="device").to_dict()
        >>> list(figures["overall"]["apcer"])
        ['print', 'replay']
        >>> list(figures["groups"]["device"]["values"])
        ['a', 'b']
        """
        chosen = self.threshold_source in ("dev", "test")
        by_group = {"column": self.rule.group_column, "values": dict(self.rule.group_thresholds)}
        return {
            "format": 1,
            "threshold": self.threshold,
            "threshold_source": self.threshold_source,
            "operating_point": str(self.rule.operating_point) if chosen else None,
            "higher_is": "bona_fide" if self.rule.sign > 0 else "attack",
            "group_thresholds": by_group if self.rule.group_thresholds else None,
            "margin": self.margin,
            "on_dev": self.on_dev,
            "synthetic": self.synthetic,
            "left_out": {reason: self.left_out.get(reason, 0) for reason in cautions.LEFT_OUT},
            "people_warning": self.people_warning,
            "warnings": list(self.warnings),
            "warning_codes": codes(self.warnings),
            "shared_rows": list(self.shared_rows),
            "verdict": self.verdict,
            "rule": self.required[0].rule if self.required else None,
            "requirements": [judgement.to_dict() for judgement in self.requirements],
            "dev": self.dev.to_dict() if self.dev else None,
            "overall": self.overall.to_dict(),
            "groups": {column: grouping.to_dict() for column, grouping in self.groups.items()},
            "per_video": self.videos.to_dict() if self.videos else None,
            "per_transaction": self.transactions.to_dict() if self.transactions else None,
            "search": self.search.to_dict() if self.search else None,
            "read_as": dict(self.read_as),
            "declared_words": dict(self.declared_words),
            "instruments": dict(self.instruments),
            "seconds": dict(self.seconds),
            "non_responses": [own.to_dict() for own in self.non_responses],
            "excluded": list(self.excluded),
        }

    def __eq__(self, other: object) -> bool:
        """Return whether two audits have the same figures, whatever their columns were called."""
        headers = {"read_as": None, "declared_words": None}
        return (
            isinstance(other, AuditFigures)
            and self.to_dict() | headers == other.to_dict() | headers
        )

    def __repr__(self) -> str:
        overall = self.overall
        parts = [f"APCER {overall.apcer_max}", f"bona fide not accepted {overall.not_accepted}"]
        parts += [f"EER {percent(overall.eer.value)}"] if overall.eer else []
        parts += [f"by {listing(self.groups, 3)}"] if self.groups else []
        parts += [f"requirements {self.verdict.replace('_', ' ')}"] if self.verdict else []
        parts += [f"see warnings ({len(self.warnings)})"] if self.warnings else []
        return f"<Audit on {'dev' if self.on_dev else 'test'}: {', '.join(parts)}>"

    def to_frame(self) -> pl.DataFrame:
        """Return the figures as one long table, with a row for each.

        Returns
        -------
        polars.DataFrame
            `set`, `by` and `group` say which captures a figure covers, and the last two are null
            for all captures together. `measure` names the figure, and `of` is its attack type or
            target. `errors` and `total` are its counts, `rate` is its value, and `low` and `high`
            are the ends of its 95% interval.

        Examples
        --------
        >>> import padlab
        >>> frame = padlab.audit("runs/a/scores-test.csv", by="device").to_frame()
        >>> frame.columns
        ['set', 'by', 'group', 'measure', 'of', 'errors', 'total', 'rate', 'low', 'high']
        >>> frame.filter(measure="bpcer")["group"].to_list()
        [None, 'a', 'b']
        """
        return all_figures(self.to_dict())
