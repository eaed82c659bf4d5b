"""The answer that opens a comparison: which detector is better?"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from padlab.auditing.groups import NOT_ACCEPTED
from padlab.auditing.result import AuditFigures
from padlab.auditing.side_by_side import ComparisonFigures
from padlab.metrics.rates import percent
from padlab.metrics.verdicts import TestedDifference
from padlab.report.findings import certainty_of
from padlab.report.opening import answers
from padlab.report.page import Line, QuestionAndAnswer
from padlab.report.wording import as_percent, decimals_for, out_of

_FEWER = {NOT_ACCEPTED: "accepts more live captures", "apcer": "lets in fewer attacks"}
_MOST_IN_ALL_PAIRS = 3
"""With more detectors than this, the opening compares each with the baseline alone."""
_CONFIRM = "Before you choose, check the groups below, and confirm the result on your own cameras."
_TRADE_OFF = (
    "Choose by which error costs you more. A threshold trades one error for the other, so also "
    "compare the detectors at the same APCER, in the report's table of figures that need no fixed "
    "threshold."
)


def comparison_answers(
    result: ComparisonFigures, *, with_advice: bool = False
) -> list[QuestionAndAnswer]:
    """Say which detector is better, and then answer an audit's three questions for each."""
    better = QuestionAndAnswer("Which is better?", list(_pairs(result)))
    return [better, *answers(result.audits, with_advice=with_advice)]


def _pairs(result: ComparisonFigures) -> Iterator[Line]:
    audits, advice = result.audits, False
    for pair in combinations(audits, 2):
        if len(audits) > _MOST_IN_ALL_PAIRS and result.baseline not in pair:
            continue
        tests = [c for c in result.comparisons if (c.a, c.b) == pair and c.metric in _FEWER]
        tests.sort(key=lambda test: test.metric != NOT_ACCEPTED)
        yield _headline(pair, tests), ""
        for test in tests:
            rates = _live(test, audits) if test.metric == NOT_ACCEPTED else _attacks(test, audits)
            yield "", rates
        has_curves = all(audits[name].overall.curve for name in pair)
        advice |= has_curves and len(_winners(tests)) > 1
    if next(iter(audits.values())).transactions:
        yield "", "This answer counts single attempts. The next ones count whole transactions."
    yield "Next:", _TRADE_OFF if advice else _CONFIRM


def _winners(tests: Sequence[TestedDifference]) -> dict[str, list[str]]:
    """Return what each detector is proven to do better."""
    winners: dict[str, list[str]] = {}
    for test in tests:
        if test.verdict == "differs":
            name = test.a if test.difference.value < 0 else test.b
            winners.setdefault(name, []).append(_FEWER[test.metric])
    return winners


def _headline(pair: tuple[str, str], tests: Sequence[TestedDifference]) -> str:
    winners, both = _winners(tests), " and ".join(pair)
    if len(winners) > 1:
        gains = ", but ".join(f"{name} {own[0]}" for name, own in winners.items())
        return f"Neither is better at both: {gains}."
    for name, own in winners.items():
        (other,) = set(pair) - {name}
        if len(own) == len(_FEWER):
            return f"{name} is better than {other}: it {' and '.join(own)}."
        return f"{name} {own[0]} than {other}. No other difference is proven."
    if len(tests) == len(_FEWER) and all(test.verdict == "equivalent" for test in tests):
        return f"{both} are equivalent."
    return f"This test does not show which of {both} is better."


def _live(test: TestedDifference, audits: Mapping[str, AuditFigures]) -> str:
    a, b = (audits[name].overall.not_accepted for name in (test.a, test.b))
    return (
        f"Of the live captures, {test.a} did not accept {out_of(a)} ({as_percent(a)}), and "
        f"{test.b} {out_of(b)} ({as_percent(b)}). {certainty_of(test)}"
    )


def _attacks(test: TestedDifference, audits: Mapping[str, AuditFigures]) -> str:
    a, b = (audits[name].overall for name in (test.a, test.b))
    if not (a.apnrr.errors or b.apnrr.errors):
        first, second = (f"{out_of(s.apcer_pooled)} ({as_percent(s.apcer_pooled)})" for s in (a, b))
        return (
            f"Of the attacks, {test.a} let in {first}, and {test.b} {second}. {certainty_of(test)}"
        )
    shares = test.difference.rate_a, test.difference.rate_b
    first, second = (percent(own, decimals_for(shares)) for own in shares)
    return (
        f"Of the attacks that both decided on, {test.a} let in {first}, and {test.b} {second}. "
        f"{certainty_of(test)} {test.a} gave no decision on {out_of(a.apnrr)} attacks, and "
        f"{test.b} on {out_of(b.apnrr)}. Their own rates below leave out only those, and so "
        "may differ."
    )
