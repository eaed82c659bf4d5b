"""The verdicts on requirements, as sentences and as a table."""

from collections.abc import Iterator, Mapping, Sequence

from padlab.auditing.requirements import NotShownReason, RequirementResult
from padlab.auditing.result import AuditFigures
from padlab.auditing.roles import NO_ROLE
from padlab.metrics.requirements import Outcome, Requirement
from padlab.report.page import Bad, Good, Line, Section, TextTable, Unproven
from padlab.report.wording import (
    as_percent,
    attacks_in_words,
    capitalised,
    cell,
    decimals,
    first_few,
    groups_in_words,
    interval,
    more_people,
    name_in_words,
    out_of,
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
    "no_captures": "Collect the captures that were not tested.",
    "no_subjects": "Give every row a subject.",
    "people_not_apart": "Test on new people.",
    "no_test": "Test on new people.",
    "threshold_from_test": "Choose the threshold on other people's captures.",
    "seen_subjects": "Test on new people.",
    "attacks_left_out": (
        "Score the attacks that have no answer. If the product itself declined them, declare its "
        "reason."
    ),
}
_SCOPES = (
    "An APCER limit applies to each attack type, counted in captures, in videos and in "
    "transactions. An attack that was neither answered nor declined counts as let in, although "
    "only answered attacks can prove a failure. A limit "
    "that was set on BPCER is judged on a stricter rate: the share of live, or bona fide, captures "
    "not accepted, which includes those with no decision. It applies to everyone together and to "
    "each group, at the highest of those levels. Any other group, instrument or found slice is "
    "listed if its counted rate is over a limit, and then rules out a pass."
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
MEASURES = {
    "bpcer": "Live {}s not accepted",
    "apcer": "Attacks let in",
    "bpnrr": "Live captures with no answer",
    "apnrr": "Attacks with no answer",
}
_VERBS = {"apcer": "got in", "bpcer": "were not accepted"}
_AFTER_FAILURE = "Change the detector or its threshold, and then test it on new people."
_ROLES = {
    "ignored": "Ignored columns",
    "group": "Columns of groups",
    "searched": "Columns searched as groups",
}
_DECLARED = {
    "declined": "Reasons that stop an attack",
    "no_decision": "Words for no answer",
    "answered": "Statuses that leave the answer standing",
    "bona_fide": "Words for accepted",
    "attack": "Words for rejected",
    "filters": "Only the rows with",
    "by_subject": "Each subject also names one",
    "merged": "Merged groups",
}
_MOST_NAMED = 3


def verdict_lines(audit: AuditFigures, name: str) -> list[Line]:
    """Return the verdict and its rule, then a line on each limit."""
    if audit.verdict is None:
        return []
    lead = f"{name}: {OUTCOMES[audit.verdict]}." if name else _LEADS[audit.verdict]
    lines = [(lead, _RULE_NAMES[audit.required[0].rule])]
    for required in audit.required:
        own = results_of(audit, required)
        said = " ".join(_sentences(own, required))
        lines.append((f"{_rate_name(required, own)}:", said or "Each type has its own limit."))
    if steps := " ".join(dict.fromkeys(_next_steps(audit))):
        lines.append(("Next:", steps))
    if declared := " ".join(_declarations(audit)):
        lines.append(("Declared by the tester:", declared))
    if codes := audit.declared_words.get("declined_by_default"):
        said = f"Attacks with padlab's own codes for poor quality: {', '.join(codes)}."
        lines.append(("Counted as declined:", said))
    return lines


def results_of(audit: AuditFigures, required: Requirement) -> list[RequirementResult]:
    """Return the results of one limit. The first is the one that decides its verdict."""
    own, order = (r for r in audit.requirements if r.requirement == required), list(OUTCOMES)
    return sorted(own, key=lambda r: (order.index(r.verdict), -(r.rate.rate or 0)))


def _rate_name(required: Requirement, results: Sequence[RequirementResult]) -> str:
    """Name the rate that a limit is judged on. For a BPCER limit, that is not ISO's BPCER."""
    if required.metric == "bpcer":
        return MEASURES["bpcer"].format(results[0].level)
    kind = f" of {name_in_words(required.attack_type)}" if required.attack_type else ""
    return f"{MEASURES[required.metric]} ({required.metric.upper()}{kind})"


def limit_in_words(required: Requirement, results: Sequence[RequirementResult]) -> str:
    return f"{_rate_name(required, results)}, at most {100 * required.limit:g}%"


def _declarations(audit: AuditFigures) -> Iterator[str]:
    """List all that the tester declared of the table, since the verdict rests on it."""
    by_role: dict[str, list[str]] = {}
    for header, role in audit.read_as.items():
        if role not in (column_name(header), NO_ROLE):
            by_role.setdefault(role, []).append(header)
    for role, headers in by_role.items():
        lead = _ROLES.get(role, f"Column for the {role.replace('_', ' ')}")
        yield f"{lead}: {', '.join(headers)}."
    for meaning, words in audit.declared_words.items():
        if meaning != "declined_by_default":
            yield f"{_DECLARED[meaning]}: {', '.join(words)}."


def _sentences(results: Sequence[RequirementResult], required: Requirement) -> Iterator[str]:
    """Say what was measured against one limit, and whether that is proven."""
    limit = f"the limit of {100 * required.limit:g}%"
    if measured := [r for r in results if r.rate.total]:
        yield from _against_limit(measured, limit)
        failed = [r for r in measured if r.verdict == "not_met"]
        if not failed and any(r.verdict == "not_shown" for r in measured):
            yield from _why_unproven(measured)
        elif required.rule == "interval" and all(r in failed for r in measured if _is_over(r)):
            yield "That is proven."
        elif required.rule == "interval":
            yield f"The failure is proven for {_names(failed)}."
        if any(r.unanswered for r in failed):
            yield f"The answered attacks alone fail it for {_names(failed)}."
    for result in results:
        if not result.rate.total:
            reason = _REASONS[result.reason]
            yield f"{capitalised(limit)} was not tested for {case_name(result)}, because {reason}."


def _against_limit(measured: Sequence[RequirementResult], limit: str) -> Iterator[str]:
    """Give the rate that decides the verdict, and any others that are over the limit."""
    worst, *others = measured
    verb = _VERBS.get(worst.requirement.metric, "got no answer")
    yield capitalised(
        f"{case_name(worst)} {'may have got in' if worst.unanswered else verb} "
        f"{as_percent(worst.rate)} of the time ({_counts(worst)}), which is "
        f"{'over' if _is_over(worst) else 'within'} {limit}."
    )
    if over := [r for r in others if _is_over(r)]:
        rates = [f"{case_name(r)} at {as_percent(r.rate)} ({_counts(r)})" for r in over]
        yield f"Also over it are {first_few(rates, _MOST_NAMED - 1)}."
    elif others and not _is_over(worst):
        yield "So are all the other rates."


def _is_over(result: RequirementResult) -> bool:
    return (result.rate.rate or 0) > result.requirement.limit


def _counts(result: RequirementResult) -> str:
    counts = out_of(result.rate)
    counts += f", of which {result.unanswered:,} got no answer" if result.unanswered else ""
    if result.requirement.rule == "observed":
        return f"{counts}; 95% interval {interval(result.rate)}"
    return counts


def _why_unproven(measured: Sequence[RequirementResult]) -> Iterator[str]:
    unproven = [r for r in measured if r.verdict == "not_shown"]
    for reason in dict.fromkeys(r.reason for r in unproven):
        own = [r for r in unproven if r.reason == reason]
        if len(own) == len(measured):
            claim = "That is not" if len(own) == 1 else "None of the results for this limit is"
        elif len(own) == 1:
            claim = f"The result for {_names(own)} is not"
        else:
            claim = f"The results for {_names(own, 1)} are not"
        yield f"{claim} proven, because {_REASONS[reason]}."


def _next_steps(audit: AuditFigures) -> Iterator[str]:
    # After a proven failure of any limit, no further captures could turn the verdict into a pass.
    if audit.verdict == "not_met":
        yield _AFTER_FAILURE
        return
    for required in audit.required:
        results = results_of(audit, required)
        yield from (_REMEDIES[r.reason] for r in results if r.reason in _REMEDIES)
        if too_few := [r for r in results if r.reason == "few_subjects"]:
            yield _what_to_collect(too_few[0])
    if sum(r.reason == "few_subjects" for r in audit.requirements) > len(audit.required):
        yield "A pass needs every case settled, and the table of requirements gives the others."


def _what_to_collect(worst: RequirementResult) -> str:
    """Name the captures that would settle the worst unproven case of a limit."""
    name = case_name(worst)
    if _is_group_of_one(worst):
        return f"All the {name} are one person's, so use broader groups."
    if not worst.more_subjects:
        return f"For {name}, the rate is so near the limit that no practical test would settle it."
    text = f"To settle the result for {name}, test about {more_people(worst.more_subjects)}"
    return (
        f"{text}. If their rate stays as it is, they will fail." if _is_over(worst) else f"{text}."
    )


def _is_group_of_one(result: RequirementResult) -> bool:
    """Return whether a group has one person, from whom no number of people can be estimated."""
    return bool(result.part) and result.rate.subjects == 1


def case_name(result: RequirementResult) -> str:
    """Name the attacks or the live captures that a result is about, as a plural noun."""
    part = f" {groups_in_words(result.part)}" if result.part else ""
    if result.requirement.metric in ("bpcer", "bpnrr"):
        return f"live {result.level}s{part or ' overall'}"
    level = "" if result.level == "capture" else f" (per {result.level})"
    return f"{attacks_in_words(result.attack_type or 'attacks')}{part}{level}"


def _names(results: Sequence[RequirementResult], most: int = _MOST_NAMED) -> str:
    return first_few([case_name(result) for result in results], most)


def requirements_section(audits: Mapping[str, AuditFigures]) -> Section:
    """Return the section with every verdict. It is empty if no limits were set."""
    tables = [_table(name, audit) for name, audit in audits.items() if audit.required]
    rules = [_RULES[own.rule] for own in next(iter(audits.values())).required[:1]]
    return Section("Requirements", [*rules, *tables])


def _table(name: str, audit: AuditFigures) -> TextTable:
    digits, order = decimals([audit.overall]), list(OUTCOMES)
    rows = [
        (
            f"{limit_in_words(j.requirement, [j])}\n{case_name(j)}",
            _verdict_cell(j),
            cell(j.rate, digits) + (f"; {j.unanswered:,} got no answer" if j.unanswered else ""),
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
    if result.more_subjects and not _is_group_of_one(result):
        needs = f"needs about {more_people(result.more_subjects)}"
        why = needs if result.reason == "few_subjects" else f"{why}; also {needs}"
    return Unproven(f"{OUTCOMES[result.verdict]}\n{why}")
