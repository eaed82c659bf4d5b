"""The warnings that a reader needs before trusting an audit's figures."""

from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from padlab.auditing.columns import fallback_unit, shared_subjects
from padlab.auditing.rules import DecisionRule
from padlab.auditing.selection import Selection
from padlab.auditing.summary import Summary
from padlab.metrics.thresholds import OperatingPoint
from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError, listing
from padlab.tables.names import value_key
from padlab.tables.read import Table

SYNTHETIC = CodedWarning(
    "These captures are synthetic. The figures say nothing about real people or attacks.",
    "synthetic",
)
NO_TEST = CodedWarning(
    "There is no test set. The figures come from dev, which helped to make the detector, so they "
    "are optimistic. Score new captures to test this detector.",
    "no_test_set",
)
CHOSEN_ON_TEST = CodedWarning(
    "The threshold was chosen on the test set itself, so the rates at it are optimistic.",
    "threshold_from_test",
    "Give --dev or --threshold for rates that can be quoted.",
)
ONE_THRESHOLD = CodedWarning(
    "The table's own decisions used a separate threshold for each group in the column "
    "processed_as, but these rates use one threshold for all groups.",
    "one_threshold",
    "To audit the detector as it is deployed, set no threshold.",
)
LEFT_OUT = {
    "unlabelled": "Scored rows left out because the labels do not list them: {:,}.",
    "dev_unlabelled": "Dev rows left out because the labels do not list them: {:,}.",
    "unscored": "Labelled captures that have no row of scores, and count as non-responses: {:,}.",
    "repeated": "Rows left out because they repeat an earlier row: {:,}.",
    "resent": "Failed calls left out because the capture was sent again: {:,}.",
    "dev_repeated": "Dev rows left out because they repeat an earlier row: {:,}.",
    "dev_tested": "Dev rows left out because they are test rows too, with the same scores: {:,}.",
    "where": "Test rows left out by the tester's filter: {:,}.",
    "excluded": "Captures left out because the laboratory could not get them scored: {:,}.",
    "fitted": "Rows left out because the detector was fitted on them: {:,}.",
    "dev_fitted": "Dev rows left out because the detector was trained on them: {:,}.",
    "other_splits": "Rows left out because they belong to another split: {:,}.",
    "unmatched": "Rows left out because another detector has them as train or dev: {:,}.",
}
_LEFT_OUT_ADVICE = {
    "unscored": "If the detector was given only some of the captures, name those with --where."
}


def upside_down(overall: Summary, dev: Summary | None, rule: DecisionRule) -> Iterator[str]:
    other = "attack" if rule.sign > 0 else "bona_fide"
    advice = f"Check the labels. If a higher score means {other}, audit with --higher-is {other}."
    for name, summary in (("test", overall), ("dev", dev)):
        if summary and summary.auc and summary.auc.value < 0.5 - 1e-9:
            yield CodedWarning(
                f"The {name} scores look upside down: their AUC is {summary.auc.value:.3f}, worse "
                "than chance. They were not flipped.",
                "upside_down",
                advice,
            )
            return
    rates = (overall.apcer_pooled.rate, overall.bpcer.rate)
    if overall.auc is None and all(rate is not None and rate > 0.5 for rate in rates):
        yield CodedWarning(
            "The decisions look upside down: most attacks are accepted and most bona fide "
            "rejected. They were not flipped.",
            "upside_down",
            advice,
        )


def small_dev_set(chosen_on: Summary, point: OperatingPoint) -> Iterator[str]:
    attacks = {kind: rate.total for kind, rate in chosen_on.apcer.items() if rate.total}
    try:
        point.require_support(chosen_on.bpcer.total, attacks)
    except PadlabError as shortfall:
        yield CodedWarning(
            f"The threshold may miss its target on new captures. {shortfall}", "small_dev_set"
        )


def unused_thresholds(names: Iterable[str], groups: pl.Series) -> Iterator[str]:
    """Warn of a likely misspelling: one threshold matches no group, and some group has none."""
    own = {value_key(name): name for name in names}
    present = {value_key(group): group for group in groups.unique().drop_nulls().sort()}
    unused = [name for key, name in own.items() if key not in present]
    lacking = [group for key, group in present.items() if key not in own]
    if unused and lacking:
        yield CodedWarning(
            f"There is a threshold for {listing(unused)}, but no row is in such a group. The "
            f"rows of {listing(lacking)} use the shared threshold. If these are the same "
            "groups, spell them alike.",
            "unused_threshold",
        )


def left_out(counts: Mapping[str, int]) -> Iterator[str]:
    return (
        CodedWarning(
            LEFT_OUT[reason].format(n),
            "missing_scores" if reason == "unscored" else "rows_left_out",
            _LEFT_OUT_ADVICE.get(reason, ""),
        )
        for reason, n in counts.items()
        if n
    )


def missing_subjects(table: Table) -> Iterator[str]:
    frame = table.frame
    if unit := fallback_unit(frame):
        meaning = " (folders, videos or sets of copies)" if unit == "split unit" else ""
        yield CodedWarning(
            f"{frame['subject'].null_count():,} of {frame.height:,} rows name no subject. Their "
            f"intervals are over {unit}s{meaning}, and too narrow if these come from fewer people, "
            "so every verdict that rests on them is withheld.",
            "unnamed_subjects",
            "Name the subject column with --column subject=YOUR_NAME. If each row or each video "
            "shows another person, audit with --one-person-per row or --one-person-per video.",
        )


def subjects_in_both(selection: Selection) -> int:
    if selection.dev is None or selection.on_dev:
        return 0
    return shared_subjects(selection.test.frame["subject"], selection.dev.frame["subject"])


def overlap(selection: Selection, in_both: int) -> Iterator[str]:
    if selection.trained_subjects:
        yield CodedWarning(
            "Test subjects that the detector was also trained on: "
            f"{selection.trained_subjects:,}. The rates may be optimistic for new people.",
            "trained_on_test",
        )
    if selection.seen_people:
        yield CodedWarning(
            "Test captures of people whom the detector was fitted on: "
            f"{selection.seen_people:,}. The rates may be optimistic for new people.",
            "trained_on_test",
        )
    if selection.seen_captures:
        yield CodedWarning(
            f"Test captures that the scores mark as train or dev: {selection.seen_captures:,}. "
            "They still count, because the labels define the test set, so the rates may be "
            "optimistic.",
            "trained_on_test",
        )
    if same := selection.tested_in_dev:
        yield CodedWarning(
            f"Test rows that are also in dev, with the same path and score: {same:,}. The "
            "threshold may be tuned to them.",
            "dev_overlaps_test",
        )
    if in_both:
        yield CodedWarning(
            f"Subjects in both dev and test: {in_both:,}. The threshold may be tuned to them, "
            "so the rates may be optimistic for new people.",
            "dev_overlaps_test",
        )
