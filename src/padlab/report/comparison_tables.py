"""The differences between detectors as tables of text."""

from padlab.auditing.side_by_side import ComparisonFigures
from padlab.report.page import TextTable
from padlab.report.tables import comparisons_table, without_repeats
from padlab.report.wording import (
    GAPS,
    change_text,
    column_in_words,
    decimals_for,
    margin_text,
    p_text,
    points,
    sampling_units,
)


def paired_table(result: ComparisonFigures) -> TextTable:
    has_non_responses = any(audit.overall.bpnrr.errors for audit in result.audits.values())
    overall = result.audits[result.baseline].overall
    units = sampling_units(overall.fallback_unit, overall.bpnrr, overall.apnrr)
    caption = (
        f"The tests are paired over {units}. BPCER and APCER cover the captures that both "
        "detectors decided on. The margin for equivalence is "
        f"{margin_text(result.audits[result.baseline].margin)}."
    )
    return comparisons_table(
        "pairs", caption, without_repeats(result.comparisons, has_non_responses=has_non_responses)
    )


def mcnemar_table(result: ComparisonFigures) -> TextTable:
    rows = [
        (t.a, t.b, str(t.only_a_wrong), str(t.only_b_wrong), p_text(t.p_adjusted))
        for t in result.mcnemar
    ]
    caption = "McNemar's test over subjects. A capture with no decision counts as wrong."
    header = ("A", "B", "Only A wrong", "Only B wrong", "Adjusted p")
    return TextTable("mcnemar", caption, header, rows)


def gaps_table(result: ComparisonFigures, column: str) -> TextTable:
    gaps = {name: audit.groups[column].gaps for name, audit in result.audits.items()}
    reductions = result.gap_reductions[column]
    digits = decimals_for(gap for own in gaps.values() for gap in own.values())

    def gap_cell(name: str, measure: str) -> str:
        share = reductions.get(name, {}).get(measure)
        change = "" if share is None else f"\n{change_text(share)}"
        return points(gaps[name][measure], digits=digits) + change

    rows = [(label, *(gap_cell(name, key) for name in gaps)) for key, label in GAPS.items()]
    caption = (
        f"The largest gap by {column_in_words(column)} in points, and its change from "
        f"{result.baseline}. The gaps describe this sample, and are not tested for significance."
    )
    if any(a.overall.bpnrr.errors or a.overall.apnrr.errors for a in result.audits.values()):
        caption += " Captures with no decision count only in the row “Bona fide not accepted”."
    return TextTable(f"gaps-by-{column}", caption, ("Gap", *gaps), rows)
