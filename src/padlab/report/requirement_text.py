"""The verdicts on requirements, as sentences and as a table."""

from collections.abc import Iterator, Mapping, Sequence

from padlab.auditing.requirements import Judgement, Obstacle
from padlab.auditing.result import AuditFigures
from padlab.metrics.requirements import Outcome, Requirement
from padlab.report.page import Bad, Good, Open, Section, TextTable
from padlab.report.wording import cell, counted, decimals, joined, sources

OUTCOMES: dict[Outcome, str] = {
    "not_met": Bad("not met"),
    "not_shown": Open("not shown"),
    "met": Good("met"),
}
_REASONS: dict[Obstacle | None, str] = {
    "no_captures": "there are no such captures",
    "no_answers": "no capture got a decision",
    "no_subjects": "some rows name no person",
    "people_not_apart": "people could not be kept apart from training",
    "no_test": "there is no test set",
    "threshold_from_test": "test rows helped to choose the threshold",
    "seen_subjects": "the detector or its threshold has seen some of these people",
    "attacks_left_out": "some attacks have no score and no reason for that, and may have got in",
    "few_subjects": "the rate is too near the limit for any test to settle it",
}
_RULE = (
    "A limit is met where the whole 95% interval lies at or below it, and not met where the whole "
    "interval lies above it. Otherwise it is not shown, which is no pass. APCER must hold for each "
    "attack type. BPCER must hold overall and in each group, and here a capture with no decision "
    "counts as turned away. Rows that name no person can never show a limit to be met, and count "
    "as right in showing that it is not. Further people are a rough guide: enough to settle it "
    "four times in five, if they resemble those seen."
)


def verdict_text(audit: AuditFigures) -> str:
    return " ".join(_sentence(audit, required) for required in audit.required)


def _sentence(audit: AuditFigures, required: Requirement) -> str:
    own = [j for j in audit.requirements if j.requirement == required]
    meaning = "attacks let in" if required.metric == "apcer" else "real people turned away"
    limit = f"The limit of {100 * required.limit:g}% of {meaning} ({required.metric.upper()})"
    failed = [j for j in own if j.verdict == "not_met"]
    failed.sort(key=lambda j: (j.value is not None, -j.rate.low))
    unsettled = [j for j in own if j.verdict == "not_shown"]
    unsettled.sort(key=lambda j: (j.value is not None, -(j.rate.rate or 0)))
    if failed:  # the others must not seem to have passed
        why = list(_why_not_shown(unsettled))
        others = f" It is not shown {_scopes(unsettled) if why[1:] else why[0]}." if why else ""
        return f"{limit} is not met {_scopes(failed)}.{others}"
    if unsettled:
        return f"{limit} is not shown {'; nor '.join(_why_not_shown(unsettled))}."
    everywhere = "overall" + " and in every group" * (len(own) > 1)
    return (
        f"{limit} is met {'for every attack type' if required.metric == 'apcer' else everywhere}."
    )


def _why_not_shown(unsettled: Sequence[Judgement]) -> Iterator[str]:
    short = [j for j in unsettled if j.reason == "few_subjects" and j.more_subjects]
    short.sort(key=lambda j: -(j.more_subjects or 0))
    others = [j for j in unsettled if j not in short]
    for reason in dict.fromkeys(j.reason for j in others):
        yield f"{_scopes([j for j in others if j.reason == reason])}, since {_REASONS[reason]}"
    if short:
        needs = [f"{_more_people(j)} {scope_phrase(j)}" for j in short[:3]]
        needs += [f"fewer in {counted(len(short) - 3, 'other place')}"] * (len(short) > 3)
        yield f"{'elsewhere ' * bool(others)}without about {joined(needs)}"


def _more_people(judgement: Judgement) -> str:
    count = judgement.more_subjects
    return f"{count:,} more {'person' if count == 1 else 'people'}"


def scope_phrase(judgement: Judgement) -> str:
    return "for " * (judgement.value is not None) + _scope_name(judgement)


def _scope_name(judgement: Judgement) -> str:
    if judgement.value is None:
        return "overall"
    is_type = judgement.requirement.metric == "apcer"
    return judgement.value if is_type else f"{judgement.column} {judgement.value}"


def _scopes(judgements: Sequence[Judgement]) -> str:
    named = [_scope_name(j) for j in judgements if j.value is not None]
    most = 4 if judgements[0].requirement.metric == "apcer" else 2
    parts = ["overall"] * (len(named) < len(judgements))
    return ", nor ".join(parts + [f"for {joined(named, most)}"] * bool(named))


def requirements_section(audits: Mapping[str, AuditFigures]) -> Section:
    """Empty where nothing is required."""
    tables = [_table(name, audit) for name, audit in audits.items() if audit.required]
    return Section("Requirements", [_RULE, *tables] if tables else [])


def _table(name: str, audit: AuditFigures) -> TextTable:
    digits, order = decimals([audit.overall]), list(OUTCOMES)
    rows = [
        (
            f"{j.requirement}\n{_scope_name(j)}",
            type(OUTCOMES[j.verdict])(OUTCOMES[j.verdict] + _remedy(j)),
            cell(j.rate, digits),
            sources(j.rate, audit.overall.stand_in),
        )
        for j in sorted(audit.requirements, key=lambda j: order.index(j.verdict))
    ]
    caption = f"Each verdict{f' for {name}' * bool(name)}, the failures first."
    return TextTable(f"requirements-{name}", caption, ("Limit", "Verdict", "Rate", "From"), rows)


def _remedy(judgement: Judgement) -> str:
    parts = [f"needs about {_more_people(judgement)}"] if judgement.more_subjects else []
    if judgement.reason and not (parts and judgement.reason == "few_subjects"):
        parts.insert(0, _REASONS[judgement.reason])
    return "\n" * bool(parts) + "; also ".join(parts)
