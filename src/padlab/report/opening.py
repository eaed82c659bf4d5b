"""The first page: how good a detector is, for whom it is worst, and whether it is good enough.

Each function takes a mapping from detectors' names to their audits. A single audit has the empty
string as its name.
"""

from collections.abc import Iterator, Mapping, Sequence

from padlab.auditing.columns import UNKNOWN
from padlab.auditing.groups import NOT_ACCEPTED, Grouping
from padlab.auditing.result import AuditFigures
from padlab.auditing.summary import Summary
from padlab.metrics.intervals import BoundedRate
from padlab.metrics.rates import Rate
from padlab.metrics.requirements import all_of
from padlab.metrics.verdicts import TestedDifference
from padlab.report.page import Figure, QuestionAndAnswer, TextTable
from padlab.report.requirement_text import OUTCOMES, verdict_lines
from padlab.report.search_text import search_sentences
from padlab.report.wording import (
    FEWEST_TO_SCALE,
    NOTHING,
    attacks_in_words,
    capitalised,
    cell,
    column_in_words,
    counted,
    decimals,
    group_in_words,
    highest,
    in_hundred,
    interval_name,
    joined,
    margin_text,
    name_in_words,
)

_MOST_ROWS = 5


def answers(
    audits: Mapping[str, AuditFigures], *, with_advice: bool = False
) -> list[QuestionAndAnswer]:
    """Answer the three questions that open a report.

    If a question cannot be answered, `with_advice` adds the command-line option that it needs.
    """
    audits = {name: audit.judged for name, audit in audits.items()}
    no_groups = "Not measured, since no groups were named."
    no_limits = "Not judged, since no limits were set."
    if with_advice:
        no_groups += " Name a column with --by."
        no_limits += " Set them with --require."

    def each(sentences: Mapping[str, Sequence[str]]) -> list[tuple[str, str]]:
        return [(f"{name}:" if name else "", " ".join(own)) for name, own in sentences.items()]

    first = next(iter(audits.values()))
    rates = {name: list(_how_good(audit.overall)) for name, audit in audits.items()}
    groups = {
        name: [_worst_for(column, grouping) for column, grouping in audit.groups.items()]
        for name, audit in audits.items()
        if audit.groups
    }
    searched = [
        (f"{name}:" if name else "", paragraph)
        for name, audit in audits.items()
        for paragraph in (search_sentences(audit.search) if audit.search else ())
    ]
    verdicts = [line for name, audit in audits.items() for line in verdict_lines(audit, name)]
    return [
        QuestionAndAnswer("How good is it?", [*each(rates), ("", _tested_on(first))]),
        QuestionAndAnswer(
            "For whom is it worst?",
            each(groups) + _ungrouped(first) + searched or [("", no_groups)],
        ),
        QuestionAndAnswer("Is it good enough?", verdicts or [("", no_limits)]),
    ]


def _how_good(summary: Summary) -> Iterator[str]:
    refused, attacks = summary.not_accepted, summary.apcer_pooled
    # A small test is given as its own counts, which are of captures and not of people.
    live = "real people" if refused.total >= FEWEST_TO_SCALE else "tries by real people"
    if not refused.total:
        yield "It was tested on no real people."
    elif summary.bpnrr.errors:
        yield (
            f"It turns away {in_hundred(refused)} {live}. That counts the "
            f"{in_hundred(summary.bpnrr)} with no decision."
        )
    else:
        yield f"It turns away {in_hundred(refused)} {live}."
    if not attacks.total:
        yield "It decided none of the attacks." if summary.apcer else "It was tested on no attacks."
        return
    decided = " that it decides on" if summary.apnrr.errors else ""
    yield f"It lets in {in_hundred(attacks)} attacks{decided}."
    worst = highest(summary.apcer)
    if attacks.errors and len(worst) < len(summary.presentations.answered_types):
        types = "type is" if len(worst) == 1 else "types, in a tie, are"
        names = joined([name_in_words(kind) for kind in worst])
        yield f"The worst {types} {names}, at {in_hundred(summary.apcer[worst[0]])}."
    if summary.apnrr.errors:
        yield _undecided_attacks(summary)


def _undecided_attacks(summary: Summary) -> str:
    sentence = f"It gives no decision on {in_hundred(summary.apnrr)} attacks"
    kinds = highest(summary.apnrr_by_type)
    most = summary.apnrr_by_type[kinds[0]]
    # The share of all attacks would hide a rare type that hardly ever gets a decision.
    if (most.rate or 0) > (summary.apnrr.rate or 0) + 0.05:
        names = joined([attacks_in_words(kind) for kind in kinds])
        return f"{sentence}, and on {in_hundred(most)} {names}."
    return f"{sentence}."


def _tested_on(audit: AuditFigures) -> str:
    live, attacks = (
        audit.overall.bpnrr,
        counted(
            audit.overall.apnrr.total, "attack transaction" if audit.transactions else "attack"
        ),
    )
    real = counted(live.total, "live transaction" if audit.transactions else "live capture")
    if live.total and not live.unnamed_units:
        real += f" from {counted(live.subjects, 'subject')}"
    text = f"This rests on {real}, and {attacks}."
    if counts := [f"{n:,} for {name_in_words(kind)}" for kind, n in audit.instruments.items() if n]:
        text += f" The number of different instruments is {joined(counts)}."
    if audit.transactions is None:
        return text
    text += (
        " Each counts as accepted if any of its attempts is, since an attacker uses every retry."
    )
    first = audit.transactions.first_attempt
    if first and live.total:
        text += f" At the first attempt, {in_hundred(first.not_accepted)} real people fail."
    return text


def _ungrouped(audit: AuditFigures) -> list[tuple[str, str]]:
    """Say what share of the real people have no value in each column that was grouped by."""
    everyone = audit.overall.not_accepted.total
    shares = [
        f"the {column_in_words(column)} of {in_hundred(Rate(unknown.not_accepted.total, everyone))}"
        for column, grouping in audit.groups.items()
        if (unknown := grouping.values.get(UNKNOWN)) and unknown.not_accepted.total
    ]
    return [("", f"The data do not give {joined(shares)} real people.")] if shares else []


def _refusals(grouping: Grouping) -> dict[str, BoundedRate]:
    return {name: s.not_accepted for name, s in grouping.known.items() if s.not_accepted.total}


def _people(column: str, groups: Sequence[str]) -> str:
    return joined([f"people {group_in_words(column, group)}" for group in groups])


def _worst_for(column: str, grouping: Grouping) -> str:
    by, rates = f"By {column_in_words(column)}", _refusals(grouping)
    worst = highest(rates)
    if len(rates) < 2:
        text = f"{by}, fewer than two groups have real people to compare."
    elif len(worst) == len(rates):
        text = f"{by}, there is a tie: every group is turned away equally often in this test."
    else:
        text = (
            f"{capitalised(_people(column, worst))} are turned away most often, at "
            f"{in_hundred(rates[worst[0]])}, {_certainty(column, grouping, worst)}."
        )
    if shown := [name for name in _shown_worse(grouping, NOT_ACCEPTED) if name not in worst]:
        text += f" A higher rate is proven for {_people(column, shown)}."
    if shown := _shown_worse(grouping, "apcer"):
        text += f" More attacks get in for {_people(column, shown)}."
    return text


def _worse_side(test: TestedDifference) -> str:
    return test.a if test.difference.value > 0 else test.b


def _shown_worse(grouping: Grouping, metric: str) -> list[str]:
    tests = [t for t in grouping.tests if t.metric == metric and t.verdict == "differs"]
    sides = [_worse_side(t) for t in tests if not t.against_rest or t.difference.value > 0]
    return list(dict.fromkeys(sides))


def _certainty(column: str, grouping: Grouping, worst: Sequence[str]) -> str:
    """Return a clause that says whether the worst groups are proven to be worse."""
    tests = [t for t in grouping.tests if t.metric == NOT_ACCEPTED and _worse_side(t) in worst]
    shown = [test for test in tests if test.verdict == "differs"]
    if set(worst) <= {_worse_side(test) for test in shown}:
        if any(test.against_rest for test in shown) or len(tests) == 1:
            return "and the gap is too wide to be chance"
        better = {test.b if _worse_side(test) == test.a else test.a for test in shown}
        return f"and the gap to {_people(column, sorted(better))} is too wide to be chance"
    verdicts = {test.verdict for test in tests}
    if verdicts == {"equivalent"}:
        return f"though the gap is less than {margin_text(tests[0].margin)}"
    if "withheld" in verdicts:
        return "though the gap is not proven, because some rows name no person"
    return "though too few people were tested to be sure that the groups differ"


def summary_table(audits: Mapping[str, AuditFigures]) -> TextTable:
    summaries = [audit.judged.overall for audit in audits.values()]
    first = next(iter(audits.values()))
    digits = decimals(summaries)

    def worst_type(summary: Summary) -> str:
        worst = highest(summary.apcer)
        if not worst:
            return NOTHING
        if not summary.apcer_pooled.errors:
            return f"{cell(summary.apcer_max, digits)}; none is let in"
        # The named type gets its own interval, which is the one that the text and the plot show.
        names = joined([name_in_words(kind) for kind in worst], 2)
        return f"{cell(summary.apcer[worst[0]], digits)}; {names}"

    rows = [
        ("Real people turned away", *(cell(s.not_accepted, digits) for s in summaries)),
        ("Attacks let in, all types", *(cell(s.apcer_pooled, digits) for s in summaries)),
    ]
    if len(first.overall.apcer) > 1:
        rows.append(("Attacks let in, worst type", *map(worst_type, summaries)))
    for required in first.required:
        verdicts = (
            all_of(j.verdict for j in audit.requirements if j.requirement == required)
            for audit in audits.values()
        )
        if any(own.requirement == required for own in first.requirements):
            rows.append((str(required), *(OUTCOMES[verdict] for verdict in verdicts)))
    caption = (
        f"Counts are of {'transactions' if first.transactions else 'captures'}. Under each rate is "
        f"its {interval_name(first.overall.fallback_unit)}: the range in which the true rate "
        "probably lies."
    )
    header = ("Measure", *(name or ("Dev" if first.on_dev else "Test") for name in audits))
    return TextTable("", caption, header, rows)


def summary_plot(audits: Mapping[str, AuditFigures]) -> Figure:
    from padlab.report.plots import Panel, forest_plot

    audits = {name: audit.judged for name, audit in audits.items()}
    first = next(iter(audits.values()))
    people = {"everyone": {name: audit.overall.not_accepted for name, audit in audits.items()}}
    for column in first.groups:
        rates = {name: _refusals(audit.groups[column]) for name, audit in audits.items()}
        for group in (group for own in rates.values() for group in highest(own)[:1]):
            label = f"{column_in_words(column)}: {group}" if len(first.groups) > 1 else group
            # The trailing space keeps a group called "everyone" from replacing the first row.
            people[f"{label} "] = {name: own[group] for name, own in rates.items()}
    types = {
        kind: {name: audit.overall.apcer[kind] for name, audit in audits.items()}
        for kind in first.overall.apcer
    }
    worst = sorted(types, key=lambda kind: -max(rate.rate or 0 for rate in types[kind].values()))
    limits = {
        required.metric: required.limit for required in first.required if not required.attack_type
    }
    panels = [
        Panel(
            "Real people turned away", dict(list(people.items())[:_MOST_ROWS]), limits.get("bpcer")
        ),
        Panel(
            "Attacks let in",
            {kind: types[kind] for kind in worst[:_MOST_ROWS]},
            limits.get("apcer"),
        ),
    ]
    caption = "The worst cases. A line spans the 95% interval. A hollow dot means few people."
    if limits:
        caption += " The dashed line is the limit."
    return Figure("summary", caption, forest_plot(panels))
