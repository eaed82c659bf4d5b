"""An audit in plain sentences, the worst first."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from padlab.auditing.columns import UNKNOWN
from padlab.auditing.groups import NOT_ACCEPTED, Grouping
from padlab.auditing.result import Audit
from padlab.auditing.summary import Summary
from padlab.errors import listing
from padlab.metrics.intervals import BoundedRate
from padlab.metrics.rates import percent
from padlab.metrics.verdicts import Comparison
from padlab.report import wording
from padlab.report.requirement_text import scope_phrase
from padlab.report.wording import (
    counted,
    highest,
    in_words,
    interval,
    interval_name,
    joined,
    points,
    points_range,
    sources,
)
from padlab.tables.values import value_key

_MOST_DIFFERENCES = 4
_WITHHELD = "There is no verdict, since rows name no subject."
_SUBJECTS = {
    "bpcer": "BPCER",
    "apcer": "APCER on the attack types that both have",
    "bpnrr": "the share of bona fide that get no decision",
    NOT_ACCEPTED: "the share of bona fide not accepted",
}


Finding: TypeAlias = tuple[int, float, str]
"""How firm it is, how large, and the sentence."""
FAILED, SHOWN, UNSETTLED = 2, 1, 0


def audit_findings(audit: Audit) -> list[str]:
    """Failed requirements, then what is shown, by the least that its rate can be, then the rest."""
    faults = [*failures(audit), *_overall(audit.overall), *_unseen_types(audit)]
    for column, grouping in audit.groups.items():
        faults += _differences(column, grouping)
    sentences = ranked(faults)
    curve = list(_threshold_free(audit.overall))
    if audit.threshold_source == "test":
        sentences = curve + [
            f"At a threshold chosen on the test set: {_lower(s)}" for s in sentences
        ]
    else:
        sentences += curve
    for column, grouping in audit.groups.items():
        sentences += _group_verdicts(column, grouping, audit.margin)
    return sentences


def ranked(findings: Iterable[Finding]) -> list[str]:
    return [sentence for *_, sentence in sorted(findings, key=lambda f: (-f[0], -f[1]))]


def failures(audit: Audit, lead: str = "") -> Iterator[Finding]:
    for required in audit.required:
        own = [j for j in audit.requirements if j.requirement == required]
        if failed := [j for j in own if j.verdict == "not_met"]:
            failed.sort(key=lambda j: -j.rate.low)
            rates = joined([f"{j.rate.text(1)} {scope_phrase(j)}" for j in failed])
            counting = ", counting no decision as rejected" * (
                required.metric == "bpcer" and bool(audit.overall.bpnrr.errors)
            )
            yield FAILED, failed[0].rate.low, f"{lead}{required} is not met{counting}: {rates}."


def worst_type_text(summary: Summary) -> str:
    worst = highest(summary.apcer)
    rate = in_words(summary.apcer[summary.worst_type or worst[0]], summary.stand_in)
    if len(worst) > 1:
        return f"{joined(worst)}, in a tie: APCER {rate} for {summary.worst_type}"
    return f"{worst[0]}: APCER {rate}"


def _lower(sentence: str) -> str:
    return sentence if sentence[:2].isupper() else sentence[0].lower() + sentence[1:]


def _unseen_types(audit: Audit) -> Iterator[Finding]:
    if audit.dev is None or audit.threshold_source != "dev":
        return
    seen = {value_key(kind) for kind in audit.dev.presentations.answered_types}
    rates = {k: r.low for k, r in audit.overall.apcer.items() if value_key(k) not in seen}
    if rates:
        yield (
            SHOWN,
            max(rates.values()),
            f"Dev held no {listing(rates) if seen else 'attacks'}, so the threshold was chosen "
            "without regard to them, and no target for APCER covers them.",
        )


def _overall(summary: Summary) -> Iterator[Finding]:
    def few(rate: BoundedRate) -> str:
        return f" This rests on only {sources(rate, summary.stand_in)}." * rate.rests_on_few

    def said(rate: BoundedRate) -> str:
        return in_words(rate, summary.stand_in)

    if summary.worst_type is not None:
        worst = summary.apcer[summary.worst_type]
        sentence = f"Attacks are accepted at a rate (APCER) of {said(worst)}.{few(worst)}"
        if len(summary.apcer) > 1 and not worst.errors:
            sentence = (
                f"No attack is accepted: pooled APCER {said(summary.apcer_pooled)}. The worst "
                f"type's could still be as high as {percent(summary.apcer_max.high)}.{few(worst)}"
            )
        elif len(summary.apcer) > 1:
            sentence = (
                f"The attack type that gets through most is {worst_type_text(summary)}."
                f"{few(worst)} Pooled over all types it is {summary.apcer_pooled}."
            )
        yield SHOWN, worst.low, sentence
    if (refused := summary.not_accepted).rate is not None:
        parts = "All got a decision, so this is the BPCER."
        if summary.bpnrr.errors:
            parts = f"Of these, {summary.bpnrr.errors:,} got no decision; BPCER is {summary.bpcer}."
        yield SHOWN, refused.low, f"Bona fide not accepted: {said(refused)}. {parts}{few(refused)}"
    if summary.apnrr.errors:
        kind, most = max(summary.apnrr_by_type.items(), key=lambda item: item[1].rate or 0.0)
        sentence = f"Attacks that got no decision (APNRR), and are in no APCER: {summary.apnrr}."
        yield SHOWN, 0.0, sentence + f" For {kind} it is {most}." * (len(summary.apcer) > 1)
    if not summary.apnrr.total:
        yield (
            SHOWN,
            -1.0,
            "There are no attacks, so nothing here says how well attacks are stopped.",
        )
    if not summary.bpnrr.total:
        yield (
            SHOWN,
            -1.0,
            "There are no bona fide, so nothing here says how often people are refused.",
        )


def _threshold_free(summary: Summary) -> Iterator[str]:
    if figures := summary.threshold_free:
        held, silent = figures.bpcer_at_apcer[0.05], non_responses_text(summary)
        thin = (
            "" if held.supported else ", though there are too few subjects to show that target met"
        )
        yield (
            f"Over all thresholds, the EER is {percent(figures.eer.value)} "
            f"({interval_name(summary.stand_in)} {interval(figures.eer)}) and the AUC "
            f"{figures.auc.value:.4f}. Holding every attack "
            f"type to an APCER of 5% rejects {held.rate} of bona fide{thin}."
            + (f" These figures leave out {silent}." if silent else "")
        )


def non_responses_text(summary: Summary) -> str:
    """The captures that got no decision. Empty where there are none."""
    classes = {"bona fide": summary.bpnrr, "attacks": summary.apnrr}
    shares = [f"{rate} of {name}" for name, rate in classes.items() if rate.errors]
    return f"the {' and '.join(shares)} that got no decision" if shares else ""


def distinct(comparisons: Sequence[Comparison], *, abstains: bool) -> list[Comparison]:
    """Without non-responses, the share not accepted only repeats the BPCER."""
    return [c for c in comparisons if abstains or c.metric != NOT_ACCEPTED]


def group_comparisons(grouping: Grouping) -> list[Comparison]:
    abstains = any(s.bpnrr.errors for name, s in grouping.values.items() if name != UNKNOWN)
    return distinct(grouping.tests, abstains=abstains)


def higher_first(c: Comparison) -> tuple[str, str, float, float, str]:
    found = c.difference
    if found.value >= 0:
        return c.a, c.b, found.rate_a, found.rate_b, points_range(found.low, found.high)
    return c.b, c.a, found.rate_b, found.rate_a, points_range(-found.high, -found.low)


def evidence(c: Comparison) -> str:
    if c.verdict == "withheld":
        return f"a gap of {points(abs(c.difference.value))} points"
    return (
        f"a gap of {points(abs(c.difference.value))} points (95% interval {higher_first(c)[4]}; "
        f"adjusted p {wording.p_text(c.p_adjusted)})"
    )


def _rate(summary: Summary, metric: str) -> BoundedRate:
    rates = {"bpcer": summary.bpcer, "bpnrr": summary.bpnrr, NOT_ACCEPTED: summary.not_accepted}
    return rates.get(metric, summary.apcer_pooled)


def _pair(column: str, grouping: Grouping, c: Comparison) -> str:
    worse, better, high, low, _ = higher_first(c)

    def rate_of(name: str) -> BoundedRate:
        return _rate(grouping.values[name], c.metric)

    plain = c.attack_types or c.against_rest
    shown = [percent(high), percent(low)] if plain else [rate_of(worse), rate_of(better)]
    thin = [
        f"{name} ({sources(rate_of(name), grouping.values[name].stand_in)})"
        for name in ([c.a] if c.against_rest else [worse, better])
        if rate_of(name).rests_on_few
    ]
    return (
        f"By {column}, {_SUBJECTS[c.metric]} is {shown[0]} for {worse} against {shown[1]} for "
        f"{better}, {evidence(c)}."
        + (f" It rests on few subjects for {' and '.join(thin)}." if thin else "")
    )


def _differences(column: str, grouping: Grouping) -> Iterator[Finding]:
    """Those that are shown, and for each metric a wide gap that is not settled either way."""
    by_size = sorted(group_comparisons(grouping), key=lambda c: -abs(c.difference.value))
    for c in [c for c in by_size if c.verdict == "differs"][:_MOST_DIFFERENCES]:
        slight = f", though by less than {wording.margin_text(c.margin)}"
        verdict = f"The groups differ{slight if c.difference.largest < c.margin else ''}."
        worse = grouping.values.get(higher_first(c)[0])
        least = _rate(worse, c.metric).low if worse else -c.difference.high
        yield SHOWN, least, f"{_pair(column, grouping, c)} {verdict}"
    for metric in (
        NOT_ACCEPTED if any(c.metric == NOT_ACCEPTED for c in by_size) else "bpcer",
        "apcer",
    ):
        widest = next((c for c in by_size if c.metric == metric), None)
        if (
            widest
            and widest.verdict in ("inconclusive", "withheld")
            and abs(widest.difference.value) > widest.margin
        ):
            verdict = unsettled_text(widest)
            yield (
                UNSETTLED,
                abs(widest.difference.value),
                f"{_pair(column, grouping, widest)} {verdict}",
            )


def unsettled_text(c: Comparison) -> str:
    if c.verdict == "withheld":
        return _WITHHELD
    remedy = f"{'it ' * (c.more_subjects is not None)}{wording.what_would_settle(c)}"
    return f"The verdict is inconclusive: {remedy}."


def _group_verdicts(column: str, grouping: Grouping, margin: float) -> Iterator[str]:
    verdicts = [c.verdict for c in group_comparisons(grouping)]
    if not verdicts:
        yield f"No two groups of {column} have captures that can be compared."
        return
    unsettled, withheld = verdicts.count("inconclusive"), verdicts.count("withheld")
    if withheld == len(verdicts):
        yield f"Every verdict by {column} is withheld, since rows name no subject."
    else:
        yield (
            f"Of {counted(len(verdicts), 'comparison')} by {column}: {verdicts.count('differs')} "
            f"differ, {verdicts.count('equivalent')} equivalent within "
            f"{wording.margin_text(margin)}, {unsettled} inconclusive"
            + f", {withheld} withheld since rows name no subject" * bool(withheld)
            + "."
            + " Inconclusive does not mean fair." * bool(unsettled)
        )
    if grouping.confounders:
        tie = grouping.confounders[0]
        others = listing(other.column for other in grouping.confounders[1:])
        yield (
            f"In this table {column} is confounded with {tie.column}: {tie.share:.0%} of the "
            f"rows of {tie.group} have the {tie.column} {tie.value}, against "
            f"{tie.share_elsewhere:.0%} of the others. A difference by {column} may come from "
            f"{tie.column} instead." + (f" It is also confounded with {others}." if others else "")
        )
