"""The findings that follow the first page: gaps between groups, and their likely causes."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from padlab.auditing.groups import NOT_ACCEPTED, REST, Grouping
from padlab.auditing.result import AuditFigures
from padlab.metrics.intervals import FEW_SUBJECTS
from padlab.metrics.rates import percent
from padlab.metrics.verdicts import TestedDifference
from padlab.report.wording import (
    attacks_in_words,
    column_in_words,
    group_in_words,
    joined,
    margin_text,
    more_people,
)
from padlab.support.advice import CodedWarning
from padlab.support.errors import listing
from padlab.tables.columns import INSTRUMENT
from padlab.tables.names import value_key

_MOST_GAPS = 4
_SHARES = {NOT_ACCEPTED: "live captures not accepted", "apcer": "attacks let in"}
"""A capture with no decision counts as not accepted, so a detector cannot hide a gap that way."""


def audit_findings(audit: AuditFigures) -> list[str]:
    sentences = list(_unseen_types(audit))
    for column, grouping in audit.groups.items():
        tests = _clearest_first(grouping.tests)
        widest = {c.metric: c for c in reversed(tests)}.values()
        shown = [c for c in tests if c.verdict == "differs"][:_MOST_GAPS]
        shown += [c for c in widest if c not in shown and abs(c.difference.value) > c.margin]
        name_side, mixed = partial(_group_side, column), len(audit.overall.apcer) > 1
        lead = "Counting single attempts, the" if audit.transactions else "The"
        sentences += [f"{lead} {_gap(c, name_side, mixed=mixed)}" for c in shown]
        sentences += _confounding(column, grouping)
    return sentences + non_response_note([audit])


def non_response_note(audits: Iterable[AuditFigures]) -> list[str]:
    if not any(a.overall.bpnrr.errors or a.overall.apnrr.errors for a in audits):
        return []
    return [
        "The EER, the AUC and the shares of attacks let in leave out the captures that got no "
        "decision, so a detector improves them by declining hard captures. Read them beside the "
        "shares with no decision, BPNRR and APNRR."
    ]


def _clearest_first(tests: Iterable[TestedDifference]) -> list[TestedDifference]:
    shown = (c for c in tests if c.metric in _SHARES)
    return sorted(shown, key=lambda c: (c.verdict != "differs", -abs(c.difference.value)))


def _group_side(column: str, group: str) -> str:
    if group == REST:
        return f"in the other groups by {column_in_words(column)}"
    return group_in_words(column, group)


def _gap(c: TestedDifference, name_side: Callable[[str], str], *, mixed: bool = False) -> str:
    """Give both sides' rates and the verdict, in words that follow "the".

    `mixed` says that there are several attack types, which were weighted alike on both sides.
    """
    sides = sorted([(c.difference.rate_a, c.a), (c.difference.rate_b, c.b)], reverse=True)
    rates = ", against ".join(f"{percent(rate)} {name_side(name)}" for rate, name in sides)
    if mixed and c.metric == "apcer":
        rates += ", for the same mix of attack types"
    text = f"share of {_SHARES[c.metric]} is {rates}. {certainty_of(c)}"
    if c.difference.fewest_subjects < FEW_SUBJECTS:
        text += " At least one of the two rates comes from few people."
    return text


def certainty_of(c: TestedDifference) -> str:
    """Say whether a difference is proven, or how many more people would settle it."""
    if c.verdict == "differs":
        return "That gap is too wide to be chance."
    if c.verdict == "equivalent":
        return f"They are equivalent within {margin_text(c.margin)}."
    if c.verdict == "withheld":
        return "There is no verdict, since some rows name no person."
    if c.more_subjects is None:
        return (
            "That is inconclusive, because one attack type differs by more than "
            f"{margin_text(c.margin)}."
        )
    if c.is_too_small_to_plan:
        return (
            "That is inconclusive. So few people cannot show how many would settle it, so start "
            f"with {more_people(c.more_subjects)} in all."
        )
    return f"That is inconclusive. To settle it, test about {more_people(c.more_subjects)} in all."


def _unseen_types(audit: AuditFigures) -> Iterator[str]:
    if audit.dev is None or audit.threshold_source != "dev":
        return
    seen = {value_key(kind) for kind in audit.dev.presentations.answered_types}
    if unseen := [kind for kind in audit.overall.apcer if value_key(kind) not in seen]:
        missing = listing(map(attacks_in_words, unseen)) if seen else "attacks"
        yield (
            f"Dev held no {missing}, so the threshold was chosen without regard to them, and no "
            "target for APCER covers them."
        )


def _confounding(column: str, grouping: Grouping) -> Iterator[str]:
    if not grouping.confounders:
        return
    strongest, *others = grouping.confounders
    name, other = column_in_words(column), column_in_words(strongest.column)
    opening = f"The grouping by {name} is confounded with {other}"
    # Only attacks have a type or an instrument, so the shares leave out the live captures.
    is_of_attacks = {"attack_type", INSTRUMENT} & {*column.split("+"), strongest.column}
    noun = "attacks" if is_of_attacks else "captures"
    example = (
        f"where both are recorded, {strongest.share:.0%} of the {noun} "
        f"{group_in_words(column, strongest.group)} are "
        f"{noun} {group_in_words(strongest.column, strongest.value)}, against "
        f"{strongest.share_elsewhere:.0%} of the others"
    )
    ending = f"A difference by {name} may come from {other} instead."
    if others:
        names = joined([column_in_words(own.column) for own in others], 8)
        ending += f" It is also confounded with {names}."
    whole = f"{opening}: {example}. {ending}"
    fact = f"{opening}. {ending}" if strongest.is_personal else whole
    yield CodedWarning(fact, "confounded", whole=whole)
