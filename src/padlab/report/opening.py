"""The first page: how good a detector is, for whom it is worst, and whether it is good enough.

Every count here is also in a table further down the page. `answers` takes a mapping from
detectors' names to their audits. A single audit has the empty string as its name.
"""

from collections.abc import Iterator, Mapping, Sequence

from padlab.auditing.columns import UNKNOWN
from padlab.auditing.groups import NOT_ACCEPTED, Grouping
from padlab.auditing.result import AuditFigures
from padlab.auditing.summary import Summary
from padlab.metrics.intervals import BoundedRate
from padlab.metrics.verdicts import TestedDifference
from padlab.report.page import Line, QuestionAndAnswer
from padlab.report.requirement_text import verdict_lines
from padlab.report.search_text import search_lines
from padlab.report.wording import (
    as_percent,
    attacks_in_words,
    column_in_words,
    counted,
    decimals_for,
    first_few,
    group_in_words,
    highest,
    interval,
    interval_name,
    joined,
    margin_text,
    name_in_words,
    out_of,
    people,
)


def answers(
    audits: Mapping[str, AuditFigures], *, with_advice: bool = False
) -> list[QuestionAndAnswer]:
    """Answer the three questions that open a report.

    If a question cannot be answered, `with_advice` adds the command-line option that it needs.
    """
    no_groups = "Not measured, since no groups were named."
    no_limits = "Not judged, since no limits were set."
    if with_advice:
        no_groups += " Name a column with --by."
        no_limits += " Set them with --require."
    good: list[Line] = []
    worst: list[Line] = []
    for name, audit in audits.items():
        rates = _how_good(audit)
        good += [(f"{name}:", " ".join(rates))] if name else [("", own) for own in rates]
        worst += _for_whom(audit, f"{name}:" if name else "")
    first = next(iter(audits.values()))
    verdicts = [line for name, audit in audits.items() for line in verdict_lines(audit, name)]
    return [
        QuestionAndAnswer("How good is it?", [*good, *_tested_on(first)]),
        QuestionAndAnswer("For whom is it worst?", worst + _ungrouped(first) or [("", no_groups)]),
        QuestionAndAnswer("Is it good enough?", verdicts or [("", no_limits)]),
    ]


def unit_of(audit: AuditFigures) -> str:
    """Name what the opening counts."""
    return "transaction" if audit.transactions else "capture"


def _how_good(audit: AuditFigures) -> list[str]:
    """Return a paragraph on the live captures, and one on the attacks."""
    summary, unit = audit.judged.overall, unit_of(audit)
    live, attacks = list(_live(summary, unit)), list(_attacks(summary, unit))
    if (first := audit.transactions and audit.transactions.first_attempt) and first.bpnrr.total:
        live.append(f"At the first attempt, it did not accept {out_of(first.not_accepted)}.")
    elif not audit.transactions and audit.videos:
        videos = audit.videos.overall
        if videos.bpnrr.total < summary.bpnrr.total:
            live.append(f"Counted in videos, it did not accept {out_of(videos.not_accepted)}.")
        if 0 < videos.apcer_pooled.total < summary.apcer_pooled.total:
            attacks.append(f"Counted in videos, it let in {out_of(videos.apcer_pooled)}.")
    return [" ".join(live), " ".join(attacks)]


def _with_interval(rate: BoundedRate, summary: Summary) -> str:
    name = interval_name(summary.fallback_unit, rate)
    return f"{as_percent(rate)}; {name} {interval(rate, decimals_for([rate.rate]))}"


def _live(summary: Summary, unit: str) -> Iterator[str]:
    refused, called, undecided = summary.not_accepted, summary.bpcer.errors, summary.bpnrr.errors
    if not refused.total:
        yield "It was tested on no live captures."
        return
    yield f"It did not accept {out_of(refused)} live {unit}s ({_with_interval(refused, summary)})."
    if undecided:
        attacks = "attacks" if called > 1 else "an attack"
        number = f"{called:,}" if called else "none"
        yield f"It called {number} of them {attacks}, and gave no decision on {undecided:,}."


def _attacks(summary: Summary, unit: str) -> Iterator[str]:
    let_in, noun = summary.apcer_pooled, "attacks" if unit == "capture" else f"attack {unit}s"
    if let_in.total:
        decided = " that it decided on" if summary.apnrr.errors else ""
        yield f"It let in {out_of(let_in)} {noun}{decided} ({_with_interval(let_in, summary)})."
    elif not summary.apnrr.total:
        yield "It was tested on no attacks."
    worst = highest(summary.apcer)
    if let_in.errors and len(worst) < len(summary.presentations.answered_types):
        types = "type is" if len(worst) == 1 else "types, in a tie, are"
        rates = [f"{name_in_words(kind)} at {out_of(summary.apcer[kind])}" for kind in worst]
        yield f"The worst {types} {first_few(rates)}."
    if summary.apnrr.errors:
        kind = highest(summary.apnrr_by_type)[0]
        most = summary.apnrr_by_type[kind]
        # The share of all attacks would hide a rare type that hardly ever gets a decision.
        is_hidden = (most.rate or 0) > (summary.apnrr.rate or 0) + 0.05
        rare = f", including {out_of(most)} {attacks_in_words(kind)}" if is_hidden else ""
        yield f"It gave no decision on {out_of(summary.apnrr)} {noun}{rare}."


def _tested_on(audit: AuditFigures) -> list[Line]:
    live, sentences = audit.judged.overall.bpnrr, []
    if live.total and not live.unnamed_units:
        sentences.append(f"The live {unit_of(audit)}s come from {people(live.subjects)}.")
    if counts := [f"{n:,} for {name_in_words(kind)}" for kind, n in audit.instruments.items() if n]:
        sentences.append(f"The number of different instruments is {joined(counts, len(counts))}.")
    if audit.transactions:
        sentences.append(
            "A transaction counts as accepted if any of its attempts is, since an attacker uses "
            "every retry."
        )
    return [("", " ".join(sentences))] if sentences else []


def _for_whom(audit: AuditFigures, lead: str) -> Iterator[Line]:
    for column, grouping in audit.judged.groups.items():
        yield lead, " ".join(_worst_for(column, grouping, unit_of(audit)))
    if audit.search:
        yield from search_lines(audit.search, lead)


def _ungrouped(audit: AuditFigures) -> list[Line]:
    """Say how many live captures have no value in each column that was grouped by."""
    noun = f"live {unit_of(audit)}"
    counts = [
        f"the {column_in_words(column)} of {counted(unknown.not_accepted.total, noun)}"
        for column, grouping in audit.judged.groups.items()
        if (unknown := grouping.values.get(UNKNOWN)) and unknown.not_accepted.total
    ]
    return [("", f"The data do not give {first_few(counts)}.")] if counts else []


def refusals(grouping: Grouping) -> dict[str, BoundedRate]:
    """Return the share of live captures not accepted, for each group that has any."""
    return {name: s.not_accepted for name, s in grouping.known.items() if s.not_accepted.total}


def _groups(column: str, groups: Sequence[str]) -> str:
    return first_few([group_in_words(column, group) for group in groups])


def _worst_for(column: str, grouping: Grouping, unit: str) -> Iterator[str]:
    by, rates = f"By {column_in_words(column)}", refusals(grouping)
    worst = sorted(highest(rates), key=lambda name: -rates[name].total)
    if len(rates) < 2:
        yield f"{by}, fewer than two groups have live {unit}s to compare."
    elif len(worst) == len(rates):
        yield f"{by}, there is a tie: it accepted the same share of every group's live {unit}s."
    else:
        counts = first_few([out_of(rates[name]) for name in worst])
        yield f"It did worst on live {unit}s {_groups(column, worst)}: it did not accept {counts}."
        yield _certainty(column, grouping, worst)
    proven = _shown_worse(grouping, NOT_ACCEPTED)
    if others := [name for name in proven if name not in worst]:
        yield f"A higher share is proven for those {_groups(column, others)}."
    if let_in := _shown_worse(grouping, "apcer"):
        yield f"It is proven to let in more of the attacks {_groups(column, let_in)}."
    if (proven or let_in) and grouping.confounders:
        other = column_in_words(grouping.confounders[0].column)
        yield f"The groups also differ in {other}, which may be the real cause."


def _worse_side(test: TestedDifference) -> str:
    return test.a if test.difference.value > 0 else test.b


def _shown_worse(grouping: Grouping, metric: str) -> list[str]:
    tests = [t for t in grouping.tests if t.metric == metric and t.verdict == "differs"]
    sides = [_worse_side(t) for t in tests if not t.against_rest or t.difference.value > 0]
    return list(dict.fromkeys(sides))


def _certainty(column: str, grouping: Grouping, worst: Sequence[str]) -> str:
    """Say whether the worst groups are proven to be worse."""
    tests = [t for t in grouping.tests if t.metric == NOT_ACCEPTED and _worse_side(t) in worst]
    shown = [test for test in tests if test.verdict == "differs"]
    if set(worst) <= {_worse_side(test) for test in shown}:
        if any(test.against_rest for test in shown) or len(tests) == 1:
            return "The gap is too wide to be chance."
        better = sorted({test.b if _worse_side(test) == test.a else test.a for test in shown})
        return f"The gap to those {_groups(column, better)} is too wide to be chance."
    verdicts = {test.verdict for test in tests}
    if verdicts == {"equivalent"}:
        return f"The gap is less than {margin_text(tests[0].margin)}."
    if "withheld" in verdicts:
        return "The gap is not proven, because some rows name no person."
    return "Too few people were tested to be sure that the groups differ."
