"""The verdicts on requirements, as sentences and as a table."""

from collections.abc import Iterator, Mapping, Sequence

from padlab.auditing.requirements import NotShownReason, RequirementResult
from padlab.auditing.result import AuditFigures
from padlab.metrics.rates import percent
from padlab.metrics.requirements import Outcome, Requirement
from padlab.report.page import Bad, Good, Open, Section, TextTable
from padlab.report.wording import cell, decimals, decimals_for, interval, joined, sources
from padlab.tables.labels import ATTACK

OUTCOMES: dict[Outcome, str] = {
    "not_met": Bad("not met"),
    "not_shown": Open("not shown"),
    "met": Good("met"),
}
_LEADS = {"met": "Yes: met.", "not_met": "No: not met.", "not_shown": "Not shown, so no pass."}
_REASONS: dict[NotShownReason | None, str] = {
    "no_captures": "there are no such captures",
    "no_answers": "no capture got a decision",
    "no_subjects": "the table does not say who is in all of the captures",
    "people_not_apart": "the tested people could not be kept apart from training",
    "no_test": "there is no test set",
    "threshold_from_test": "test rows helped to choose the threshold",
    "seen_subjects": "the detector or its threshold has seen some of these people",
    "attacks_left_out": "some attacks have no score and no reason for that, and may have got in",
    "unexplained_column": "a column of unknown meaning marks attacks that break the limit",
    "few_subjects": "too few people were tested",
}
_SCOPES = (
    "APCER must hold for each attack type. BPCER must hold overall and in each group, and here a "
    "capture with no decision counts as turned away."
)
_RULES = {
    "interval": (
        "A limit is met where the whole 95% interval lies at or below it, and not met where the "
        f"whole interval lies above it. Otherwise it is not shown, which is no pass. {_SCOPES} "
        "Rows that name no person can never show a limit to be met, and count as right in showing "
        "that it is not. Further people are a rough guide: enough to settle it four times in five, "
        "if they resemble those seen."
    ),
    "observed": (
        "By the observed rule, a limit is met where the counted rate is at or below it. That "
        "describes this test alone: the true rate may lie anywhere in the interval beside it. "
        f"{_SCOPES} No certification scheme has approved this report."
    ),
}
_RULE_NAMES = {
    "interval": "The rule is that the whole 95% interval must be within each limit.",
    "observed": "The rule is that the observed rate must be within each limit.",
}
_MOST_NAMED = 3


def verdict_lines(audit: AuditFigures, name: str) -> list[tuple[str, str]]:
    """The verdict and its rule, and then a line on each limit. Each line has a lead in bold."""
    if audit.verdict is None:
        return []
    lead = f"{name}: {OUTCOMES[audit.verdict]}." if name else _LEADS[audit.verdict]
    lines = [(lead, _RULE_NAMES[audit.required[0].rule])]
    for required in audit.required:
        own = [j for j in audit.requirements if j.requirement == required]
        meaning = "Attacks let in" if required.metric == "apcer" else "Real people turned away"
        limit = f"{meaning} ({required.metric.upper()}), limit {100 * required.limit:g}%:"
        lines.append((limit, " ".join(_sentences(own, required))))
    return lines


def _sentences(judgements: Sequence[RequirementResult], required: Requirement) -> Iterator[str]:
    """What was measured against the limit comes first, and then whether that is proven."""
    measured = sorted((j for j in judgements if j.rate.total), key=lambda j: -(j.rate.rate or 0))
    over = [j for j in measured if (j.rate.rate or 0) > required.limit]
    within = measured[len(over) :]
    if over:
        yield f"Over the limit: {_rates(over)}."
    if len(within) == 1:
        yield f"Within the limit: {_rates(within)}."
    elif within:
        rest = "The other rates are" if over else "All the rates are"
        yield f"{rest} within the limit, the highest being {_rates(within[:1])}."
    failed = [j for j in over if j.verdict == "not_met"]
    if failed and required.rule == "interval":
        yield f"The failure is proven for {_names(failed)}."
    elif measured and all(j.verdict == "met" for j in measured) and required.rule == "interval":
        yield "That is proven."
    yield from _why_unproven(measured)
    for judgement in judgements:
        if not judgement.rate.total:
            yield f"Not measured for {_scope_name(judgement)}, since {_REASONS[judgement.reason]}."


def _rates(judgements: Sequence[RequirementResult]) -> str:
    def rate(j: RequirementResult) -> str:
        counts = f"{j.rate.errors:,} of {j.rate.total:,}"
        beside = f"; 95% interval {interval(j.rate)}" * (j.requirement.rule == "observed")
        share = percent(j.rate.rate, decimals_for([j.rate.rate]))
        return f"{_scope_name(j)} at {share} ({counts}{beside})"

    return joined([rate(judgement) for judgement in judgements], _MOST_NAMED)


def _names(judgements: Sequence[RequirementResult]) -> str:
    return joined([_scope_name(judgement) for judgement in judgements], _MOST_NAMED)


def _why_unproven(judgements: Sequence[RequirementResult]) -> Iterator[str]:
    unproven = [j for j in judgements if j.verdict == "not_shown"]
    for reason in dict.fromkeys(j.reason for j in unproven):
        own = [j for j in unproven if j.reason == reason]
        is_rest = len(own) == len(unproven) and all(j.verdict != "met" for j in judgements)
        subject = "The rest" if is_rest else f"The result for {_names(own)}"
        subject = "That" if len(own) == len(judgements) else subject
        yield f"{subject} is not proven, because {_REASONS[reason]}."
        if reason != "few_subjects":
            continue
        if not all(j.more_subjects for j in own):
            yield "The rate is so near the limit that no test of a practical size would settle it."
            continue
        neediest = max(own, key=lambda j: j.more_subjects or 0)
        each = f" for {_scope_name(neediest)}, and no more for any other," * (len(own) > 1)
        yield f"About {_more_people(neediest)}{each} would probably settle it."


def _more_people(judgement: RequirementResult) -> str:
    count = judgement.more_subjects
    return f"{count:,} more {'person' if count == 1 else 'people'}"


def _scope_name(judgement: RequirementResult) -> str:
    is_type = judgement.requirement.metric == "apcer"
    if judgement.value is None or (is_type and judgement.value == ATTACK):
        return "attacks" if is_type else "all people together"
    if is_type:
        return judgement.value
    return f"the {str(judgement.column).replace('_', ' ')} “{judgement.value}”"


def requirements_section(audits: Mapping[str, AuditFigures]) -> Section:
    """Empty where nothing is required."""
    tables = [_table(name, audit) for name, audit in audits.items() if audit.required]
    rules = [_RULES[own.rule] for own in next(iter(audits.values())).required[:1]]
    return Section("Requirements", [*rules, *tables])


def _table(name: str, audit: AuditFigures) -> TextTable:
    digits, order = decimals([audit.overall]), list(OUTCOMES)
    rows = [
        (
            f"{j.requirement}\n{_scope_name(j)}",
            type(OUTCOMES[j.verdict])(OUTCOMES[j.verdict] + _remedy(j)),
            cell(j.rate, digits),
            sources(j.rate, audit.overall.fallback_unit),
        )
        for j in sorted(audit.requirements, key=lambda j: order.index(j.verdict))
    ]
    caption = f"Each verdict{f' for {name}' * bool(name)}, the failures first."
    return TextTable(f"requirements-{name}", caption, ("Limit", "Verdict", "Rate", "From"), rows)


def _remedy(judgement: RequirementResult) -> str:
    parts = [f"needs about {_more_people(judgement)}"] if judgement.more_subjects else []
    if judgement.reason and not (parts and judgement.reason == "few_subjects"):
        parts.insert(0, _REASONS[judgement.reason])
    return "\n" * bool(parts) + "; also ".join(parts)
