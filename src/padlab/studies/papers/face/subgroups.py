"""The subsets of a test set that the face paper reports: groups, attack types and zero-shot."""

from dataclasses import dataclass

import polars as pl

from padlab.auditing.columns import UNKNOWN
from padlab.auditing.summary import Summary
from padlab.studies.design import SplitFacts
from padlab.studies.reports.figures import held_out_rows
from padlab.studies.reports.results import FinishedCell
from padlab.tables.labels import ATTACK, BONA_FIDE

PAPERS_THRESHOLD = 0.5

_KIND = pl.col("attack_type").fill_null(ATTACK)
_IS_ATTACK = pl.col("label") == ATTACK


@dataclass(frozen=True)
class Subgroup:
    value: str
    label: str
    summary: Summary


@dataclass(frozen=True)
class Subgroups:
    group: str
    facts: SplitFacts

    @property
    def _unseen_group(self) -> pl.Expr:
        return ~pl.col(self.group).is_in(list(self.facts.seen_groups)).fill_null(True)

    def zero_shot(self, done: FinishedCell, threshold: float | None = None) -> Summary | None:
        """Audit the rows that the user held out, or else all unseen groups and attack types.

        The result is None unless those rows hold both classes.
        """
        rows = self._unseen_group | (_IS_ATTACK & ~_KIND.is_in(list(self.facts.seen_attack_types)))
        if self.facts.held_out:  # Another small group may lie wholly in the test set by chance.
            rows = held_out_rows(done.scores, self.facts.held_out)
        if done.scores.filter(rows)["label"].n_unique() < 2:
            return None
        return done.audit(rows, threshold=threshold).overall

    def groups(self, done: FinishedCell, threshold: float | None = None) -> list[Subgroup]:
        audit = (
            done.overall if threshold is None else done.audit(by=[self.group], threshold=threshold)
        )
        subgroups = []
        for value, summary in audit.groups[self.group].values.items():
            marks = ["unseen"] * (value not in self.facts.seen_groups)
            marks += ["shared attacks"] * summary.shared_attacks
            if value != UNKNOWN:
                subgroups.append(Subgroup(value, _marked(value, marks), summary))
        return subgroups

    def attack_types(self, done: FinishedCell, threshold: float | None = None) -> list[Subgroup]:
        """Audit each attack type together with the bona fide rows of the seen groups.

        This keeps the effect of a new attack type apart from that of a new group.
        """
        seen = ~self._unseen_group
        if done.scores.filter(seen, label=BONA_FIDE).is_empty():
            seen = pl.lit(True)
        subgroups = []
        for kind in done.scores.filter(_IS_ATTACK).select(_KIND.unique().sort()).to_series():
            own = _IS_ATTACK & _KIND.eq(kind)
            marks = ["unseen"] * (kind not in self.facts.seen_attack_types)
            if done.scores.filter(own & seen).height:
                own &= seen
            else:
                marks.append("only in unseen groups")
            summary = done.audit(own | (seen & ~_IS_ATTACK), threshold=threshold).overall
            subgroups.append(Subgroup(kind, _marked(kind, marks), summary))
        return subgroups


def _marked(value: str, marks: list[str]) -> str:
    return f"{value} ({', '.join(marks)})" if marks else value
