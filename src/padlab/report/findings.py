"""What the first page's answers leave out, in plain sentences: the gaps, and their likely cause."""

from collections.abc import Iterable, Iterator

from padlab.auditing.groups import NOT_ACCEPTED, Grouping
from padlab.auditing.result import AuditFigures
from padlab.auditing.side_by_side import ComparisonFigures
from padlab.metrics.intervals import FEW_SUBJECTS
from padlab.metrics.rates import percent
from padlab.metrics.verdicts import TestedDifference
from padlab.report import wording
from padlab.support.errors import listing
from padlab.tables.names import value_key

_MOST_GAPS = 4
_SHARES = {NOT_ACCEPTED: "real people turned away", "apcer": "attacks let in"}
"""A capture with no decision counts as turned away, so that declining it hides no gap."""


def audit_findings(audit: AuditFigures) -> list[str]:
    sentences = list(_unseen_types(audit))
    for column, grouping in audit.groups.items():
        tests = _firmest_first(grouping.tests)
        widest = {c.metric: c for c in reversed(tests)}.values()
        shown = [c for c in tests if c.verdict == "differs"][:_MOST_GAPS]
        shown += [c for c in widest if c not in shown and abs(c.difference.value) > c.margin]
        sentences += [f"By {column}, {_gap(c, mixed=len(audit.overall.apcer) > 1)}" for c in shown]
        sentences += _confounding(column, grouping)
    return sentences + _unanswered([audit])


def comparison_findings(result: ComparisonFigures) -> list[str]:
    tests = _firmest_first(c for c in result.comparisons if result.baseline in (c.a, c.b))
    return [f"On the same captures, {_gap(c)}" for c in tests] + _unanswered(result.audits.values())


def _unanswered(audits: Iterable[AuditFigures]) -> list[str]:
    sentence = (
        "The EER, the AUC and the shares of attacks let in leave out the captures that got no "
        "decision, so declining the hard ones improves them. Read them beside BPNRR and APNRR."
    )
    return [sentence] * any(a.overall.bpnrr.errors or a.overall.apnrr.errors for a in audits)


def _firmest_first(tests: Iterable[TestedDifference]) -> list[TestedDifference]:
    shown = (c for c in tests if c.metric in _SHARES)
    return sorted(shown, key=lambda c: (c.verdict != "differs", -abs(c.difference.value)))


def _gap(c: TestedDifference, *, mixed: bool = False) -> str:
    """Groups with different mixes of attack types are compared on one mix."""
    sides = sorted([(c.difference.rate_a, c.a), (c.difference.rate_b, c.b)], reverse=True)
    rates = " against ".join(f"{percent(rate)} for {name}" for rate, name in sides)
    rates += ", with the attack types weighted alike in both" * (mixed and c.metric == "apcer")
    verdict = {
        "differs": "That gap is too wide to be chance.",
        "equivalent": f"They are equivalent within {wording.margin_text(c.margin)}.",
        "inconclusive": f"That is inconclusive ({wording.what_would_settle(c)}).",
        "withheld": "There is no verdict, since some rows name no person.",
    }[c.verdict]
    few = " One side rests on few people." * (c.difference.fewest_subjects < FEW_SUBJECTS)
    return f"the share of {_SHARES[c.metric]} is {rates}. {verdict}{few}"


def _unseen_types(audit: AuditFigures) -> Iterator[str]:
    if audit.dev is None or audit.threshold_source != "dev":
        return
    seen = {value_key(kind) for kind in audit.dev.presentations.answered_types}
    if unseen := [kind for kind in audit.overall.apcer if value_key(kind) not in seen]:
        yield (
            f"Dev held no {listing(unseen) if seen else 'attacks'}, so the threshold was chosen "
            "without regard to them, and no target for APCER covers them."
        )


def _confounding(column: str, grouping: Grouping) -> Iterator[str]:
    for tie in grouping.confounders[:1]:
        others = listing(other.column for other in grouping.confounders[1:])
        yield (
            f"In this table {column} is confounded with {tie.column}: {tie.share:.0%} of the "
            f"rows of {tie.group} have the {tie.column} {tie.value}, against "
            f"{tie.share_elsewhere:.0%} of the others. A difference by {column} may come from "
            f"{tie.column} instead." + (f" It is also confounded with {others}." if others else "")
        )
