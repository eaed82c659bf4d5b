"""The table and the plot of the first page.

A measure that has a limit is shown only as it was judged, so no verdict or limit ever stands
beside some other rate. Each function takes a mapping from detectors' names to their audits.
"""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from padlab.auditing.groups import NOT_ACCEPTED
from padlab.auditing.requirements import RequirementResult
from padlab.auditing.result import AuditFigures
from padlab.auditing.summary import Summary
from padlab.metrics.intervals import BoundedRate
from padlab.report.opening import refusals, unit_of
from padlab.report.page import Figure, TextTable
from padlab.report.plots import Panel, forest_plot
from padlab.report.requirement_text import MEASURES, OUTCOMES, case_name, limit_in_words, results_of
from padlab.report.search_text import findings_of
from padlab.report.wording import (
    NOTHING,
    cell,
    decimals,
    first_few,
    highest,
    interval,
    intervals_of,
    name_in_words,
    part_label,
)

_Audits: TypeAlias = Mapping[str, AuditFigures]
_Rows: TypeAlias = dict[str, dict[str, BoundedRate]]
_MOST_ROWS = 5
_EVERYONE = "everyone"


def summary_table(audits: _Audits) -> TextTable:
    summaries = [audit.judged.overall for audit in audits.values()]
    first, digits = next(iter(audits.values())), decimals(summaries)
    limited = {required.metric for required in first.required}
    rows: list[tuple[str, ...]] = []
    if "bpcer" not in limited:
        name = MEASURES["bpcer"].format(unit_of(first))
        rows.append((name, *(cell(s.not_accepted, digits) for s in summaries)))
    if "apcer" not in limited:
        rows.append(("Attacks let in", *(cell(s.apcer_pooled, digits) for s in summaries)))
        if len(first.overall.apcer) > 1:
            rows.append(
                ("Attacks let in, worst type", *(_worst_type(s, digits) for s in summaries))
            )
    for required in first.required:
        if own := results_of(first, required):
            deciding = (results_of(audit, required)[0] for audit in audits.values())
            rows.append((limit_in_words(required, own), *(_verdict(r, digits) for r in deciding)))
    caption = (
        f"Each rate has its {intervals_of(first.overall)}: the range in which the "
        "true rate probably lies."
    )
    if limited:
        caption += " Under a verdict is the case that decides it."
    header = ("Measure", *(name or ("Dev" if first.on_dev else "Test") for name in audits))
    return TextTable("", caption, header, rows)


def _worst_type(summary: Summary, digits: int) -> str:
    if not (worst := highest(summary.apcer)):
        return NOTHING
    if not summary.apcer_pooled.errors:
        return f"{cell(summary.apcer_max, digits)}; none is let in"
    # The named type gets its own interval, which is the one that the plot shows.
    names = first_few([name_in_words(kind) for kind in worst], 1)
    return f"{cell(summary.apcer[worst[0]], digits)}; {names}"


def _verdict(result: RequirementResult, digits: int) -> str:
    outcome, rate = OUTCOMES[result.verdict], result.rate
    figures = f"{rate.text(digits)}, {interval(rate, digits)}" if rate.total else "not tested"
    return type(outcome)(f"{outcome}\n{case_name(result)}: {figures}")


def summary_plot(audits: _Audits) -> Figure:
    first = next(iter(audits.values()))
    limited = {required.metric for required in first.required}
    panels = []
    for metric in MEASURES:
        if metric in limited:
            panels.append(_as_judged(audits, metric))
        elif metric in ("bpcer", "apcer"):
            rows = _worst_first(_as_counted(audits, metric))
            panels.append(Panel(MEASURES[metric].format(unit_of(first)), rows, None))
    caption = "The worst cases. A line spans the 95% interval. A hollow dot means few people."
    if limited:
        caption += " A dashed line is the limit."
    if any(own.unanswered for audit in audits.values() for own in audit.requirements):
        caption += " Attacks that were neither answered nor declined count as let in."
    return Figure("summary", caption, forest_plot(panels))


def _worst_first(rows: _Rows) -> _Rows:
    """Keep the row of everyone together, and then the rows with the highest rates."""

    def rank(label: str) -> tuple[bool, float]:
        return label != _EVERYONE, -max(rate.rate or 0 for rate in rows[label].values())

    return {label: rows[label] for label in sorted(rows, key=rank)[:_MOST_ROWS]}


def _as_judged(audits: _Audits, metric: str) -> Panel:
    rows: _Rows = {}
    deciding: list[str] = []
    limits, level = {}, "capture"
    for name, audit in audits.items():
        for required in (own for own in audit.required if own.metric == metric):
            results = [own for own in results_of(audit, required) if own.rate.total]
            deciding += map(_label, results[:1])
            for result in results:
                rows.setdefault(_label(result), {})[name] = result.rate
                limits[_label(result)], level = required.limit, result.level
    shown = _worst_first(rows) | {label: rows[label] for label in deciding}
    return Panel(MEASURES[metric].format(level), shown, None, limits)


def _label(result: RequirementResult) -> str:
    metric = result.requirement.metric
    words = [result.attack_type, part_label(result.part)]
    if not any(words):
        words = ["all attacks" if metric == "apnrr" else _EVERYONE]
    # A BPCER limit has one level, which the axis names.
    if metric != "bpcer" and result.level != "capture":
        words.append(f"per {result.level}")
    return ", ".join(filter(None, words))


def _as_counted(audits: _Audits, metric: str) -> _Rows:
    """Return each detector's worst cases, with the other detectors' rates where they have them."""
    rows: _Rows = {}
    for name, audit in audits.items():
        for label, rate in _cases(audit, metric, audits):
            rows.setdefault(label, {})[name] = rate
    return rows


def _cases(audit: AuditFigures, metric: str, every: _Audits) -> Iterator[tuple[str, BoundedRate]]:
    judged, searched = audit.judged, NOT_ACCEPTED if metric == "bpcer" else metric
    attempts = ", per attempt" if audit.transactions else ""
    for found in findings_of(audit.search):
        if found.metric == searched:
            yield part_label(found.part) + attempts, found.rate
    if metric == "apcer":
        yield from judged.overall.apcer.items()
        return
    yield _EVERYONE, judged.overall.not_accepted
    for column, grouping in judged.groups.items():
        for other in every.values():
            for group in highest(refusals(other.judged.groups[column]))[:1]:
                yield part_label([(column, group)]), grouping.values[group].not_accepted
