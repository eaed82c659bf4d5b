"""The verdicts on requirements, as sentences and as a table."""

from collections.abc import Iterator, Mapping, Sequence

from padlab.auditing.requirements import NotShownReason, RequirementResult
from padlab.auditing.result import AuditFigures
from padlab.auditing.roles import NO_ROLE
from padlab.metrics.rates import percent
from padlab.metrics.requirements import Outcome, Requirement
from padlab.report.page import Bad, Good, Section, TextTable, Unproven
from padlab.report.wording import (
    attacks_in_words,
    capitalised,
    cell,
    counted,
    decimals,
    decimals_for,
    groups_in_words,
    interval,
    joined,
    more_people,
    subjects_text,
)
from padlab.tables.header import column_name

OUTCOMES: dict[Outcome, str] = {
    "not_met": Bad("not met"),
    "not_shown": Unproven("not shown"),
    "met": Good("met"),
}
_LEADS = {"met": "Yes: met.", "not_met": "No: not met.", "not_shown": "Not shown, so no pass."}
_REASONS: dict[NotShownReason | None, str] = {
    "no_captures": "there are no such captures",
    "no_answers": "no capture got a decision",
    "no_subjects": "the table does not name the person in every capture",
    "people_not_apart": "the same people may be in both the training set and the test set",
    "no_test": "there is no test set",
    "threshold_from_test": "test rows helped to choose the threshold",
    "seen_subjects": "some of these people were used to train the detector or set its threshold",
    "attacks_left_out": "some attacks were neither answered nor declined, and may have got in",
    "few_subjects": "too few people were tested",
}
_REMEDIES: dict[NotShownReason | None, str] = {
    "no_subjects": "Give every row a subject.",
    "people_not_apart": "Test on new people.",
    "no_test": "Test on new people.",
    "threshold_from_test": "Choose it on other people's captures.",
    "seen_subjects": "Test on new people.",
    "attacks_left_out": "Score them. If the product itself declined them, declare its reason.",
}
_SCOPES = (
    "An APCER limit applies to each attack type, counted in captures, in videos and in "
    "transactions. An attack that was neither answered nor declined counts as let in. A BPCER "
    "limit applies to all real people together and to each group, at the highest of those levels, "
    "and a capture with no decision counts as turned away. Any other group, instrument or found "
    "slice is listed if its counted rate is over a limit, and then rules out a pass."
)
_RULES = {
    "interval": (
        "A limit is met where the whole 95% interval lies at or below it, and not met where the "
        "whole interval lies above it. Otherwise it is not shown, which does not count as a pass. "
        f"{_SCOPES} Rows that name no person can never prove that a limit is met. When a failure "
        "is to be proven, they are counted as correct. The number of further people is a rough "
        "guide: it would settle the verdict four times in five, if they resemble those tested."
    ),
    "observed": (
        "By the observed rule, a limit is met where the measured rate is at or below it. That "
        "describes this test alone: the true rate may lie anywhere in the interval beside it. "
        f"{_SCOPES} No certification scheme has approved this report."
    ),
}
_RULE_NAMES = {
    "interval": "To pass, each rate's whole 95% interval must be within its limit.",
    "observed": "To pass, each observed rate must be within its limit.",
}
_MEANINGS = {
    "apcer": ("Attacks let in", "got in"),
    "bpcer": ("Real people turned away", "were turned away"),
    "apnrr": ("Attacks with no answer", "got no answer"),
    "bpnrr": ("Real people with no answer", "got no answer"),
}
_DECLARED = {
    "declined": "Reasons that stop an attack",
    "no_decision": "Words for no answer",
    "answered": "Statuses that leave the answer standing",
    "bona_fide": "Words for accepted",
    "attack": "Words for rejected",
    "filters": "Only the rows with",
    "merged": "Merged groups",
}
_MOST_NAMED = 3


def verdict_lines(audit: AuditFigures, name: str) -> list[tuple[str, str]]:
    """Return the verdict and its rule, then a line on each limit, each as a bold lead and text."""
    if audit.verdict is None:
        return []
    lead = f"{name}: {OUTCOMES[audit.verdict]}." if name else _LEADS[audit.verdict]
    lines = [(lead, _RULE_NAMES[audit.required[0].rule])]
    for required in audit.required:
        own = [j for j in audit.requirements if j.requirement == required]
        kind = f" of {required.attack_type}" if required.attack_type else ""
        lead = f"{_MEANINGS[required.metric][0]} ({required.metric.upper()}{kind}):"
        lines.append((lead, " ".join(_sentences(own, required)) or "Each type has its own limit."))
    if declared := " ".join(_declarations(audit)):
        lines.append(("Declared by the tester:", declared))
    return lines


def _declarations(audit: AuditFigures) -> Iterator[str]:
    """List all that the tester declared of the table, since the verdict rests on it."""
    by_role: dict[str, list[str]] = {}
    for header, role in audit.read_as.items():
        if role not in (column_name(header), NO_ROLE):
            by_role.setdefault(role, []).append(header)
    for role, headers in by_role.items():
        lead = "Ignored columns" if role == "ignored" else f"Read as {role.replace('_', ' ')}"
        yield f"{'Searched as groups' if role == 'searched' else lead}: {', '.join(headers)}."
    for meaning, words in audit.declared_words.items():
        yield f"{_DECLARED[meaning]}: {', '.join(words)}."


def _sentences(results: Sequence[RequirementResult], required: Requirement) -> Iterator[str]:
    """Say what was measured against one limit, whether that is proven, and what to do if not."""
    limit = f"the limit of {100 * required.limit:g}%"
    measured = sorted((r for r in results if r.rate.total), key=lambda r: -(r.rate.rate or 0))
    if measured:
        yield from _against_limit(measured, limit)
    failed = [r for r in measured if r.verdict == "not_met"]
    if measured and required.rule == "interval":
        if len(failed) == len(measured) or all(r.verdict == "met" for r in measured):
            yield "That is proven."
        elif failed:
            yield f"The failure is proven for {_names(failed)}."
    # After a proven failure, no further captures could turn the verdict into a pass.
    yield from _why_unproven(measured, with_remedies=not failed)
    for result in results:
        if not result.rate.total:
            reason = _REASONS[result.reason]
            yield f"{capitalised(limit)} was not tested for {_name(result)}, because {reason}."


def _against_limit(measured: Sequence[RequirementResult], limit: str) -> Iterator[str]:
    """Give the highest rate, any others over the limit, and the highest of those within it."""
    worst, *others = measured
    over = [r for r in others if _is_over(r)]
    within = others[len(over) :]
    verb = "may have got in" if worst.unanswered else _MEANINGS[worst.requirement.metric][1]
    side = "over" if _is_over(worst) else "within"
    yield capitalised(
        f"{_name(worst)} {verb} {_share(worst)} of the time ({_counts(worst)}), which is {side} "
        f"{limit}."
    )
    if over:
        rates = [f"{_name(r)} at {_share(r)} ({_counts(r)})" for r in over]
        yield f"Also over it are {joined(rates, _MOST_NAMED - 1)}."
    if not within:
        return
    highest = f"{_share(within[0])} ({_counts(within[0])})"
    if not _is_over(worst):
        yield "No other rate is higher."
    elif len(within) == 1:
        yield capitalised(f"{_name(within[0])} are within it, at {highest}.")
    else:
        yield f"The other rates are within it, the highest being {highest} for {_name(within[0])}."


def _is_over(result: RequirementResult) -> bool:
    return (result.rate.rate or 0) > result.requirement.limit


def _share(result: RequirementResult) -> str:
    return percent(result.rate.rate, decimals_for([result.rate.rate]))


def _counts(result: RequirementResult) -> str:
    counts = f"{result.rate.errors:,} of {result.rate.total:,}"
    counts += f", of which {result.unanswered:,} got no answer" if result.unanswered else ""
    if result.requirement.rule == "observed":
        return f"{counts}; 95% interval {interval(result.rate)}"
    return counts


def _why_unproven(measured: Sequence[RequirementResult], *, with_remedies: bool) -> Iterator[str]:
    unproven = [r for r in measured if r.verdict == "not_shown"]
    for reason in dict.fromkeys(r.reason for r in unproven):
        own = [r for r in unproven if r.reason == reason]
        if len(own) == len(measured):
            claim = "That is not" if len(own) == 1 else "None of these results is"
        elif len(own) == 1:
            claim = f"The result for {_names(own)} is not"
        elif len(own) == len(unproven) and all(r.verdict != "met" for r in measured):
            claim = "The other results are not"
        else:
            claim = f"The results for {_names(own, 1)} are not"
        yield f"{claim} proven, because {_REASONS[reason]}."
        if with_remedies and reason == "few_subjects":
            yield from _what_to_collect(own)
        elif with_remedies:
            yield _REMEDIES[reason]


def _what_to_collect(results: Sequence[RequirementResult]) -> Iterator[str]:
    """Name the captures that would settle these results, starting with those over the limit."""
    needs = [r for r in results if r.more_subjects]
    needs.sort(key=lambda r: (not _is_over(r), -(r.more_subjects or 0)))
    is_live = results[0].requirement.metric in ("bpcer", "bpnrr")
    if needs:
        wanted = joined([_further_captures(r) for r in needs[:_MOST_NAMED]])
        yield f"To settle it, collect {'live captures from ' if is_live else ''}{wanted}."
    if len(needs) > _MOST_NAMED:
        others = counted(len(needs) - _MOST_NAMED, "more group" if is_live else "more attack type")
        yield f"The report's table of requirements gives the number for {others}."
    if too_near := [r for r in results if not r.more_subjects]:
        yield (
            f"For {_names(too_near)}, the rate is so near the limit that no test of a practical "
            "size would settle it."
        )


def _further_captures(result: RequirementResult) -> str:
    people = f"about {more_people(result.more_subjects or 0)}"
    if result.requirement.metric in ("apcer", "apnrr"):
        return f"{_name(result)} on {people}"
    return f"{people} {groups_in_words(result.part) if result.part else 'overall'}"


def _name(result: RequirementResult) -> str:
    """Name the attacks or the people that a result is about, as a plural noun."""
    part = f" {groups_in_words(result.part)}" if result.part else ""
    level = "" if result.level == "capture" else f" (per {result.level})"
    if result.requirement.metric in ("apcer", "apnrr"):
        return f"{attacks_in_words(result.attack_type or 'attacks')}{part}{level}"
    return f"people{part}{level}" if part else f"real people overall{level}"


def _names(results: Sequence[RequirementResult], most: int = _MOST_NAMED) -> str:
    return joined([_name(result) for result in results], most)


def requirements_section(audits: Mapping[str, AuditFigures]) -> Section:
    """Return the section with every verdict. It is empty if no limits were set."""
    tables = [_table(name, audit) for name, audit in audits.items() if audit.required]
    rules = [_RULES[own.rule] for own in next(iter(audits.values())).required[:1]]
    return Section("Requirements", [*rules, *tables])


def _table(name: str, audit: AuditFigures) -> TextTable:
    digits, order = decimals([audit.overall]), list(OUTCOMES)
    rows = [
        (
            f"{j.requirement}\n{_name(j)}",
            _verdict_cell(j),
            cell(j.rate, digits),
            subjects_text(j.rate, audit.overall.fallback_unit),
        )
        for j in sorted(audit.requirements, key=lambda j: order.index(j.verdict))
    ]
    verdicts = f"The verdicts for {name}" if name else "The verdicts"
    caption = f"{verdicts}, with the failures first."
    return TextTable(f"requirements-{name}", caption, ("Limit", "Verdict", "Rate", "From"), rows)


def _verdict_cell(result: RequirementResult) -> str:
    """Return the verdict. Under "not shown" stand the reason and the number of people needed."""
    if result.reason is None:
        return OUTCOMES[result.verdict]
    why = _REASONS[result.reason]
    if result.more_subjects:
        needs = f"needs about {more_people(result.more_subjects)}"
        why = needs if result.reason == "few_subjects" else f"{why}; also {needs}"
    return Unproven(f"{OUTCOMES[result.verdict]}\n{why}")
