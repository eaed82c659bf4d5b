"""An audit's figures as tables of text."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from padlab.auditing.groups import NOT_ACCEPTED, Grouping
from padlab.auditing.result import AuditFigures
from padlab.auditing.rules import AS_GIVEN
from padlab.auditing.summary import Summary
from padlab.metrics.intervals import BoundedRate, Estimate
from padlab.metrics.rates import percent
from padlab.metrics.threshold_free import AtTarget
from padlab.metrics.verdicts import TestedDifference
from padlab.report import wording
from padlab.report.page import Matrices, TextTable
from padlab.report.wording import NOTHING, area, cell, decimals, decimals_for, points, rounded

_MOST_SHARED_ROWS = 10
_MOST_REASONS = 20
_TARGET_NOT_SHOWN = (
    "† Too few subjects were tested to show that this target is met, so the rate has no upper "
    "bound."
)


def threshold_text(audit: AuditFigures) -> str:
    """Say what the threshold is, where it came from, and which side of it is accepted."""
    if audit.threshold is None:
        lacking = "no threshold and no curve" if audit.overall.curve is None else "no threshold"
        return f"The rates come from the table's own decisions, so there is {lacking}."
    source = {
        "given": audit.rule.origin,
        "dev": f"chosen on dev at the operating point {audit.rule.operating_point}",
        "test": f"chosen on the test set at the operating point {audit.rule.operating_point}",
    }[audit.threshold_source]
    side = "above" if audit.rule.sign > 0 else "below"
    given = audit.threshold_source == "given" and audit.rule.origin == AS_GIVEN
    shown = repr(audit.threshold) if given else rounded(audit.threshold)
    if float(shown) != audit.threshold:
        shown = f"about {shown}"
    text = f"The threshold is {shown}, {source}. A score at or {side} it is accepted."
    if by_group := audit.rule.group_thresholds:
        column = str(audit.rule.group_column)
        own = (f"{rounded(t)} {wording.group_in_words(column, g)}" for g, t in by_group.items())
        text += f" Some groups have their own threshold: {', '.join(own)}."
    return text


def sizes_text(summary: Summary, unit: str = "capture") -> str:
    """Say how many captures, videos or transactions each class has, and from how many people."""
    classes = {f"bona fide {unit}": summary.bpnrr, f"attack {unit}": summary.apnrr}
    sizes = (
        f"{wording.counted(rate.total, name)} from "
        + wording.subjects_text(rate, summary.fallback_unit)
        for name, rate in classes.items()
        if rate.total
    )
    return f"The rates rest on {', and '.join(sizes)}."


def rate_cells(summary: Summary, digits: int) -> dict[str, str]:
    """Return a cell for each rate at the threshold, leaving out a class that has no captures."""
    figures: dict[str, BoundedRate | Estimate | None] = {}
    if summary.bpnrr.total:
        figures |= {
            "Bona fide not accepted": summary.not_accepted,
            "BPCER": summary.bpcer,
            "BPNRR": summary.bpnrr,
        }
    if summary.apnrr.total:
        figures |= {"APCER (worst type)": summary.apcer_max, "APCER (pooled)": summary.apcer_pooled}
        figures |= {f"APCER, {kind}": rate for kind, rate in summary.apcer.items()}
        figures["APNRR"] = summary.apnrr
        if summary.apnrr.errors and len(summary.apcer) > 1:
            figures |= {f"APNRR, {kind}": rate for kind, rate in summary.apnrr_by_type.items()}
    if summary.acer:
        figures |= {"ACER (worst type)": summary.acer, "ACER (pooled)": summary.acer_pooled}
    if (wrong := summary.misclassified).total:
        right = wrong.total - wrong.errors
        figures["Accuracy"] = replace(wrong, errors=right, low=1 - wrong.high, high=1 - wrong.low)
    return {name: cell(figure, digits) for name, figure in figures.items()}


def _targets(summary: Summary) -> dict[str, AtTarget]:
    if (figures := summary.threshold_free) is None:
        return {}
    kinds = {
        "BPCER at APCER {:.0%} (worst type)": figures.bpcer_at_apcer,
        "BPCER at APCER {:.0%} (pooled)": figures.bpcer_at_pooled_apcer,
        "APCER (worst type) at BPCER {:.0%}": figures.apcer_at_bpcer,
        "APCER (pooled) at BPCER {:.0%}": figures.pooled_apcer_at_bpcer,
    }
    return {name.format(target): at for name, own in kinds.items() for target, at in own.items()}


def curve_cells(summary: Summary, digits: int) -> dict[str, str]:
    """Return a cell for each figure that needs no threshold."""
    cells = {"EER": cell(summary.eer, digits), "AUC": area(summary.auc)} if summary.eer else {}
    return cells | {
        name: cell(at.rate, digits, "" if at.supported else " †")
        for name, at in _targets(summary).items()
    }


def all_cells(summary: Summary, digits: int) -> dict[str, str]:
    return rate_cells(summary, digits) | curve_cells(summary, digits)


def measures_table(
    name: str,
    caption: str,
    columns: Mapping[str, Summary],
    cells_of: Callable[[Summary, int], dict[str, str]],
) -> TextTable:
    """Build a table with a row for each measure, and a column for each set or detector."""
    digits = decimals(columns.values())
    cells = [cells_of(summary, digits) for summary in columns.values()]
    measures = dict.fromkeys(m for found in sorted(cells, key=len, reverse=True) for m in found)
    rows = [(measure, *(found.get(measure, NOTHING) for found in cells)) for measure in measures]
    return TextTable(
        name, _footnoted(caption, measures, columns.values()), ("Measure", *columns), rows
    )


def groups_table(
    name: str, caption: str, column: str, values: Mapping[str, Summary], measures: Sequence[str]
) -> TextTable:
    """Build a table with a row for each group, and a column for each measure that any has."""
    digits = decimals(values.values())
    cells = {group: all_cells(s, digits) for group, s in values.items()}
    present = [m for m in measures if any(m in found for found in cells.values())]
    rows = [
        (_group_label(group, values[group]), *(found.get(m, NOTHING) for m in present))
        for group, found in cells.items()
        if any(measure in found for measure in present)
    ]
    return TextTable(name, _footnoted(caption, present, values.values()), (column, *present), rows)


def _footnoted(caption: str, measures: Collection[str], shown: Collection[Summary]) -> str:
    if unit := next((summary.fallback_unit for summary in shown if summary.fallback_unit), None):
        caption = f"{caption} Where rows name no subject, intervals are over {unit}s.".lstrip()
    marked = (name for s in shown for name, at in _targets(s).items() if not at.supported)
    return f"{caption} {_TARGET_NOT_SHOWN}" if any(name in measures for name in marked) else caption


def _group_label(name: str, summary: Summary) -> str:
    return f"{name}\nshared attacks" if summary.shared_attacks else name


def subjects_table(column: str, values: Mapping[str, Summary]) -> TextTable:
    def whom(rate: BoundedRate, summary: Summary) -> str:
        few = "\nfew subjects" if rate.rests_on_few else ""
        people = wording.subjects_text(rate, summary.fallback_unit)
        return f"{rate.total:,} from {people}{few}" if rate.total else NOTHING

    rows = [(_group_label(n, s), whom(s.bpnrr, s), whom(s.apnrr, s)) for n, s in values.items()]
    header = (column, "Bona fide", "Attacks")
    return TextTable("", "The numbers of captures and subjects in each group.", header, rows)


def comparisons_table(
    name: str, caption: str, comparisons: Sequence[TestedDifference], most: int | None = None
) -> TextTable:
    """Tabulate comparisons. Pairs that differ come first, and wider gaps before narrower."""
    order = {"differs": 0, "inconclusive": 1, "equivalent": 2, "withheld": 3}
    digits = decimals_for(
        r for c in comparisons for r in (c.difference.rate_a, c.difference.rate_b)
    )
    rows = [
        (
            "\n".join(filter(None, [wording.METRICS[c.metric], ", ".join(c.attack_types)])),
            f"{c.a}\n{percent(c.difference.rate_a, digits)}",
            f"{c.b}\n{percent(c.difference.rate_b, digits)}",
            wording.verdict_text(c),
            points(c.difference.value, signed=True, digits=digits)
            + f"\n{wording.difference_interval(c, digits)}",
            wording.p_text(c.p_adjusted),
        )
        for c in sorted(comparisons, key=lambda c: (order[c.verdict], -abs(c.difference.value)))[
            :most
        ]
    ]
    if len(rows) < len(comparisons):
        caption += (
            f" These are the {len(rows)} clearest of {len(comparisons):,} comparisons, and "
            "audit.json has them all."
        )
    header = ("Measure", "A", "B", "Verdict", "A less B (points)", "Adjusted p")
    if any(c.verdict == "withheld" for c in comparisons):
        caption += (
            " Where a verdict is withheld, some rows name no person, so the interval may be far "
            "too narrow."
        )
    return TextTable(name, caption, header, rows)


def gaps_table(column: str, grouping: Grouping) -> TextTable:
    gaps, indices = grouping.gaps, grouping.indices
    digits = decimals_for(gaps.values())
    rows = [
        (f"Largest gap: {label}", f"{points(gaps[key], digits=digits)} points")
        for key, label in wording.GAPS.items()
        if gaps[key] is not None
    ]
    labels = {
        "fdr": "FDR (1 is even)",
        "inequity_rate": "Inequity rate (1 is even)",
        "garbe": "GARBE (0 is even)",
    }
    if indices["fdr"] is not None:
        rows += [(labels[k], "undefined" if v is None else f"{v:.3f}") for k, v in indices.items()]
    caption = (
        "The gaps between the groups in this sample. They are not tested for significance. "
        "Accuracy and ACER also depend on each group's mix of classes and attack types."
    )
    return TextTable("", caption, ("Measure", "Value"), rows)


def what_if_table(column: str, grouping: Grouping) -> TextTable:
    digits = decimals(own.summary for own in grouping.what_if.values())
    rows = [
        (
            _group_label(name, own.summary),
            f"{own.threshold:#.4g}",
            cell(own.summary.bpcer, digits),
            cell(own.summary.apcer_pooled, digits),
            cell(own.summary.acer, digits),
        )
        for name, own in grouping.what_if.items()
    ]
    caption = (
        "What if each group had its own EER threshold, fitted on dev? Such a detector must know "
        "each person's group, and an attacker may claim to be in the most lenient one."
    )
    if (gaps := grouping.what_if_gaps) and gaps["acer"] is not None:
        caption += f" The ACER gap would be {points(gaps['acer'])} points."
    header = (column, "Threshold", "BPCER", "APCER (pooled)", "ACER (worst type)")
    return TextTable("", caption, header, rows)


def shared_rows_text(audit: AuditFigures, name: str = "") -> str:
    numbers = [str(row["dev_row"]) for row in audit.shared_rows]
    dev_rows = f"Dev rows of {name}" if name else "Dev rows"
    return (
        f"{dev_rows} that are test rows too: {len(numbers):,}. Their numbers in the dev table: "
        f"{wording.joined(numbers, _MOST_SHARED_ROWS)}. The JSON file names the capture and "
        "subject of each."
    )


def roles_table(audit: AuditFigures, name: str = "") -> TextTable:
    column = f"each column of {name}" if name else "each column"
    caption = f"How {column} was used. A column with the role none changed no figure."
    rows = [(header, role.replace("_", " ")) for header, role in audit.read_as.items()]
    return TextTable("", caption, ("Column", "Role"), rows)


def instruments_table(audit: AuditFigures) -> TextTable:
    caption = "Many people may present one instrument. A rate says little about other instruments."
    rows = [
        (
            kind,
            f"{count:,}" if count else "not named",
            f"{audit.overall.apnrr_by_type[kind].total:,}",
        )
        for kind, count in audit.instruments.items()
    ]
    return TextTable("instruments", caption, ("Attack type", "Instruments", "Attacks"), rows)


def times_table(audit: AuditFigures) -> TextTable:
    columns = {"mean": "Mean", "median": "Median", "p95": "95th percentile", "longest": "Longest"}
    rows = [
        (label.replace("_", " "), f"{own['count']:,}", *(f"{own[name]:.3g}" for name in columns))
        for label, own in audit.seconds.items()
    ]
    caption = "The time that each answer took, in seconds, as the laboratory measured it."
    return TextTable("processing-times", caption, ("Class", "Captures", *columns.values()), rows)


def non_response_tables(audit: AuditFigures, *, for_owner: bool = False) -> list[TextTable]:
    """Count the non-responses by reason. Only the owner is shown reasons that may name people."""
    shown = [own for own in audit.non_responses if for_owner or not own.is_personal]
    shown = shown[:_MOST_REASONS]
    rest = [own for own in audit.non_responses if own not in shown]
    counts = [(own.reason or "no reason given", own.bona_fide, own.attacks) for own in shown]
    if rest:
        totals = sum(own.bona_fide for own in rest), sum(own.attacks for own in rest)
        counts.append((wording.counted(len(rest), "other reason"), *totals))
    rows = [(reason, f"{live:,}", f"{attacks:,}") for reason, live, attacks in counts]
    caption = "The reasons that the detector gave, with the numbers of captures."
    if rest:
        caption += " The JSON file lists every reason, including those that may name a person."
    excluded = "Captures that the laboratory left out, because it could not get a score for them."
    return [
        TextTable("non-responses", caption, ("Reason", "Bona fide", "Attacks"), rows),
        TextTable("", excluded, ("Capture",), [(name,) for name in audit.excluded]),
    ]


def confusion_matrices(name: str, values: Mapping[str, Summary]) -> Matrices:
    counts: dict[str, Sequence[Sequence[int]]] = {
        f"{group} (shared attacks)" if s.shared_attacks else group: (
            (s.bpcer.total - s.bpcer.errors, s.bpcer.errors, s.bpnrr.errors),
            (s.apcer_pooled.errors, s.apcer_pooled.total - s.apcer_pooled.errors, s.apnrr.errors),
        )
        for group, s in values.items()
    }
    columns = ("accepted", "rejected", "no decision")
    return Matrices(
        name,
        f"Confusion {'matrices' if len(counts) > 1 else 'matrix'}.",
        ("bona fide", "attack"),
        columns,
        counts,
    )


def without_repeats(
    comparisons: Sequence[TestedDifference], *, has_non_responses: bool
) -> list[TestedDifference]:
    """Drop the share not accepted if every capture got a decision, since it then equals BPCER."""
    return [c for c in comparisons if has_non_responses or c.metric != NOT_ACCEPTED]


def group_comparisons(grouping: Grouping) -> list[TestedDifference]:
    return without_repeats(
        grouping.tests, has_non_responses=any(s.bpnrr.errors for s in grouping.known.values())
    )
