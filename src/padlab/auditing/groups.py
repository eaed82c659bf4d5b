"""How the groups of one column differ."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from padlab.auditing.columns import UNKNOWN
from padlab.auditing.confounding import Confounder
from padlab.auditing.rows import Rows
from padlab.auditing.summary import Summary
from padlab.metrics import fairness
from padlab.metrics.differences import difference, on_common_mix
from padlab.metrics.intervals import ALPHA, ErrorCounts, merged
from padlab.metrics.thresholds import OperatingPoint, choose_threshold
from padlab.metrics.verdicts import Hypothesis, TestedDifference, judge
from padlab.tables.names import value_key

NOT_ACCEPTED = "bona_fide_not_accepted"
REST = "all the rest"


@dataclass(frozen=True)
class WhatIf:
    """The test rates that a group would have at its own EER threshold, chosen on dev."""

    threshold: float
    """The threshold is on the scale of the user's scores."""
    summary: Summary

    def to_dict(self) -> dict[str, Any]:
        figures = self.summary.to_dict()
        kept = ("bpcer", "apcer", "apcer_pooled", "apcer_max", "acer", "acer_pooled", "accuracy")
        return {"threshold": self.threshold} | {name: figures[name] for name in kept}


@dataclass(frozen=True)
class Grouping:
    values: Mapping[str, Summary]
    tests: list[TestedDifference]
    """The p-values of all these tests are adjusted as one family."""
    what_if: Mapping[str, WhatIf]
    confounders: list[Confounder]

    @property
    def comparisons(self) -> list[TestedDifference]:
        """Return the tests between each pair of groups."""
        return [test for test in self.tests if not test.against_rest]

    @property
    def against_rest(self) -> list[TestedDifference]:
        """Return the tests of each group against all the others pooled, given 3 or more groups."""
        return [test for test in self.tests if test.against_rest]

    @property
    def known(self) -> dict[str, Summary]:
        return _known(self.values)

    @property
    def gaps(self) -> dict[str, float | None]:
        return gaps_between(self.values)

    @property
    def what_if_gaps(self) -> dict[str, float | None] | None:
        """Return the gaps if each group used its own threshold, or None if some group has none."""
        if not self.what_if or self.what_if.keys() != _known(self.values).keys():
            return None
        return gaps_between({name: own.summary for name, own in self.what_if.items()})

    @property
    def indices(self) -> dict[str, float | None]:
        known = _known(self.values)
        bpcers = [s.bpcer.rate for s in known.values() if s.bpcer.rate is not None]
        apcers = _comparable_apcers(known)
        if len(bpcers) < 2 or len(apcers) < 2:
            return {"fdr": None, "inequity_rate": None, "garbe": None}
        return {
            "fdr": fairness.fairness_discrepancy_rate(apcers, bpcers),
            "inequity_rate": fairness.inequity_rate(apcers, bpcers),
            "garbe": fairness.garbe(apcers, bpcers),
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "values": {name: summary.to_dict() for name, summary in self.values.items()},
            "comparisons": [comparison.to_dict() for comparison in self.comparisons],
            "against_rest": [comparison.to_dict() for comparison in self.against_rest],
            "gaps": self.gaps,
            **self.indices,
            "what_if": {name: own.to_dict() for name, own in self.what_if.items()},
            "what_if_gaps": self.what_if_gaps,
            "follows": [confounder.to_dict() for confounder in self.confounders],
        }


def summarise_groups(
    rows: Rows, grouping: str, threshold: float, *, curves: bool
) -> dict[str, Summary]:
    return {
        name: Summary.of(members.presentations(threshold), curves=curves, shared_attacks=borrows)
        for name, members, borrows in rows.each_group(grouping)
    }


def own_thresholds(test: Rows, dev: Rows, grouping: str, sign: float) -> dict[str, WhatIf]:
    thresholds = {}
    for name, members, _ in dev.each_group(grouping):
        bona_fide, attacks = members.by_class()
        if name != UNKNOWN and bona_fide.size and attacks:
            thresholds[value_key(name)] = choose_threshold(bona_fide, attacks, OperatingPoint())
    what_if = {}
    for name, members, borrows in test.each_group(grouping):
        if (threshold := thresholds.get(value_key(name))) is not None:
            shown = replace(members, own_thresholds=None).presentations(threshold)
            summary = Summary.of(shown, curves=False, shared_attacks=borrows)
            what_if[name] = WhatIf(sign * threshold + 0.0, summary)
    return what_if


def compare_groups(values: Mapping[str, Summary], margin: float) -> list[TestedDifference]:
    known = _known(values)
    live = {name: summary.presentations.bona_fide for name, summary in known.items()}
    family = list(_pairs("bpcer", {name: trials.errors for name, trials in live.items()}))
    family += _attack_pairs(_own_attacks(known), margin)
    if any(summary.bpnrr.errors for summary in known.values()):
        family += _pairs(NOT_ACCEPTED, {name: trials.failures for name, trials in live.items()})
        family += _pairs("bpnrr", {name: trials.non_responses for name, trials in live.items()})
        return judge(family, margin)
    return with_not_accepted(judge(family, margin))


def with_not_accepted(judged: list[TestedDifference]) -> list[TestedDifference]:
    """Copy each BPCER test as a test of bona fide not accepted.

    With no non-responses the two rates are equal, so they count as one test.
    """
    return judged + [replace(c, metric=NOT_ACCEPTED) for c in judged if c.metric == "bpcer"]


def gaps_between(values: Mapping[str, Summary]) -> dict[str, float | None]:
    """Return, for each metric, the highest group's value minus the lowest group's."""
    known = _known(values)
    estimates = {
        "accuracy": [s.accuracy for s in known.values()],
        "acer": [s.acer for s in known.values()],
        "acer_pooled": [s.acer_pooled for s in known.values()],
        "bpcer": [s.bpcer.estimate for s in known.values()],
        NOT_ACCEPTED: [s.not_accepted.estimate for s in known.values()],
    }
    gaps = {name: fairness.gap([e.value for e in found if e]) for name, found in estimates.items()}
    return gaps | {"apcer": fairness.gap(_own_apcers(known))}


def _known(values: Mapping[str, Summary]) -> dict[str, Summary]:
    return {name: summary for name, summary in values.items() if name != UNKNOWN}


def _own_attacks(known: Mapping[str, Summary]) -> dict[str, dict[str, ErrorCounts]]:
    return {
        name: {kind: trials.errors for kind, trials in s.presentations.answered_types.items()}
        for name, s in known.items()
        if s.apcer_pooled.total and not s.shared_attacks
    }


def _own_apcers(known: Mapping[str, Summary]) -> list[float]:
    attacks = list(_own_attacks(known).values())
    return [tally.mean for tally in on_common_mix(attacks)[1]] if attacks else []


def _comparable_apcers(known: Mapping[str, Summary]) -> list[float]:
    if all(summary.shared_attacks for summary in known.values()):
        return [s.apcer_pooled.rate for s in known.values() if s.apcer_pooled.rate is not None]
    return _own_apcers(known)


def _pairs(metric: str, tallies: Mapping[str, ErrorCounts]) -> Iterator[Hypothesis]:
    present = {name: tally for name, tally in tallies.items() if tally.total}
    for a, b in combinations(present, 2):
        yield Hypothesis(metric, a, b, difference(present[a], present[b]))
    for a in present if len(present) > 2 else ():
        rest = merged([tally for name, tally in present.items() if name != a])
        yield Hypothesis(metric, a, REST, difference(present[a], rest), against_rest=True)


def _attack_pairs(
    attacks: Mapping[str, Mapping[str, ErrorCounts]], margin: float
) -> Iterator[Hypothesis]:
    def tested(a: str, b: str, theirs: Mapping[str, ErrorCounts]) -> Iterator[Hypothesis]:
        kinds, mixed = on_common_mix([attacks[a], theirs])
        if kinds:
            by_type = {kind: (attacks[a][kind], theirs[kind]) for kind in kinds}
            yield attack_hypothesis(a, b, mixed, by_type, margin)

    for a, b in combinations(attacks, 2):
        yield from tested(a, b, attacks[b])
    for a in attacks if len(attacks) > 2 else ():
        others = [own for name, own in attacks.items() if name != a]
        found = {kind: [own[kind] for own in others if kind in own] for kind in attacks[a]}
        rest = {kind: merged(tallies) for kind, tallies in found.items() if tallies}
        yield from (replace(test, against_rest=True) for test in tested(a, REST, rest))


def attack_hypothesis(
    a: str,
    b: str,
    both: Sequence[ErrorCounts],
    by_type: Mapping[str, tuple[ErrorCounts, ErrorCounts]],
    margin: float,
) -> Hypothesis:
    overall = difference(*both)
    # The average can hide a type that differs: opposite differences cancel, and a rare type has
    # little weight.
    each = (difference(*pair) for pair in by_type.values())
    uneven = overall.largest < margin and any(abs(d.value) > margin and d.p < ALPHA for d in each)
    return Hypothesis("apcer", a, b, overall, tuple(by_type), uneven)
