"""A comparison of detectors in plain sentences, the worst first."""

from collections.abc import Iterator

from padlab.auditing.groups import NOT_ACCEPTED
from padlab.auditing.side_by_side import SideBySide
from padlab.auditing.summary import Summary
from padlab.metrics.rates import Rate, percent
from padlab.report import wording
from padlab.report.findings import (
    SHOWN,
    UNSETTLED,
    Finding,
    evidence,
    failures,
    higher_first,
    non_responses_text,
    ranked,
    unsettled_text,
    worst_type_text,
)
from padlab.report.wording import (
    points,
)


def comparison_findings(result: SideBySide) -> list[str]:
    """The share not accepted stands in for BPCER, so that abstaining never wins."""
    headline = [c for c in result.comparisons if c.metric in (NOT_ACCEPTED, "apcer")]
    headline = [c for c in headline if result.baseline in (c.a, c.b)]
    found: list[Finding] = []
    for name, audit in result.audits.items():
        found += failures(audit, f"For {name}, ")
        if len(audit.overall.apcer) > 1 and audit.overall.apcer_pooled.errors:
            sentence = (
                f"The attack type that {name} lets in most is {worst_type_text(audit.overall)}."
            )
            found.append((SHOWN, audit.overall.apcer_max.low, sentence))
    for c in headline:
        worse, better, high, low, _ = higher_first(c)
        verdict = {
            "differs": "The detectors differ.",
            "equivalent": f"They are equivalent within {wording.margin_text(c.margin)}.",
        }.get(c.verdict) or unsettled_text(c)
        measure = "Pooled APCER" if c.metric == "apcer" else "The share of bona fide not accepted"
        pair = {name: result.audits[name].overall for name in (worse, better)}
        if c.metric == "apcer" and any(summary.apnrr.errors for summary in pair.values()):
            measure = "On the attacks that both answered, pooled APCER"
            verdict += f" Of all attacks, {' and '.join(map(_accepts, pair, pair.values()))}."
        rates = f"{percent(high)} for {worse} against {percent(low)} for {better}, {evidence(c)}"
        if high == low:
            rates = f"{percent(high)} for both {worse} and {better}, a tie"
        firmness = SHOWN if c.verdict == "differs" else UNSETTLED
        found.append((firmness, high - low, f"{measure} is {rates}. {verdict}"))
    sentences = ranked(found)
    eers = sorted((a.overall.eer.value, name) for name, a in result.audits.items() if a.overall.eer)
    if eers:
        listed = ", ".join(f"{percent(eer)} for {name}" for eer, name in eers)
        at = (
            0
            if any(a.threshold_source == "test" for a in result.audits.values())
            else len(sentences)
        )
        silences = "".join(
            f" That of {name} leaves out {silent}."
            for _, name in eers
            if (silent := non_responses_text(result.audits[name].overall))
        )
        sentences.insert(
            at, f"Over all thresholds, the EER of the answered captures is {listed}.{silences}"
        )
    return sentences + list(_gap_changes(result))


def _accepts(name: str, summary: Summary) -> str:
    return f"{name} accepts {Rate(summary.apcer_pooled.errors, summary.apnrr.total)}"


def _gap_changes(result: SideBySide) -> Iterator[str]:
    """Beside the overall rate, since a detector that fails everyone has no gap.

    ACER leaves out non-responses, so a detector could close that gap by abstaining.
    """
    baseline = result.audits[result.baseline]
    for column, reductions in result.gap_reductions.items():
        for name, shares in reductions.items():
            other, share = result.audits[name], shares["acer"]
            both = (other, baseline)
            gaps = [a.groups[column].gaps[NOT_ACCEPTED] for a in both]
            if any(a.overall.bpnrr.errors for a in both) and None not in gaps:
                yield (
                    f"The gap by {column} in bona fide not accepted is {points(gaps[0])} points "
                    f"for {name} against {points(gaps[1])} for {result.baseline}, at an overall "
                    f"share of {percent(other.overall.not_accepted.rate)} against "
                    f"{percent(baseline.overall.not_accepted.rate)}. Gaps are not tested."
                )
            if share is not None and other.overall.acer and baseline.overall.acer:
                after, before = (points(a.groups[column].gaps["acer"]) for a in both)
                abstains = any(non_responses_text(a.overall) for a in both)
                change = wording.change_text(share)
                yield (
                    f"The ACER gap by {column} is {after} points for {name} ({change}) against "
                    f"{before} for {result.baseline}, "
                    f"at an overall ACER of {percent(other.overall.acer.value)} against "
                    f"{percent(baseline.overall.acer.value)}. Gaps are not tested."
                    + " ACER leaves out the captures that got no decision."
                    * abstains
                )
