"""The warnings that a reader needs before trusting an audit's figures."""

from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from padlab.auditing.columns import fallback_unit, shared_subjects
from padlab.auditing.rules import DecisionRule
from padlab.auditing.selection import Selection
from padlab.auditing.summary import Summary
from padlab.metrics.thresholds import OperatingPoint
from padlab.support.advice import DetailedWarning
from padlab.support.errors import PadlabError, listing
from padlab.tables.names import value_key
from padlab.tables.read import Table

SYNTHETIC = "These captures are synthetic. The figures say nothing about real people or attacks."
NO_TEST = (
    "There is no test set. The figures come from dev, which helped to make the detector, so they "
    "are optimistic. Score new captures to test this detector."
)
CHOSEN_ON_TEST = DetailedWarning(
    "The threshold was chosen on the test set itself, so the rates at it are optimistic.",
    "Give --dev or --threshold for rates that can be quoted.",
)
ONE_THRESHOLD = DetailedWarning(
    "The table's own decisions used a separate threshold for each group in the column "
    "processed_as, but these rates use one threshold for all groups.",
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
            yield DetailedWarning(
                f"The {name} scores look upside down: their AUC is {summary.auc.value:.3f}, worse "
                "than chance. They were not flipped.",
                advice,
            )
            return
    rates = (overall.apcer_pooled.rate, overall.bpcer.rate)
    if overall.auc is None and all(rate is not None and rate > 0.5 for rate in rates):
        yield DetailedWarning(
            "The decisions look upside down: most attacks are accepted and most bona fide "
            "rejected. They were not flipped.",
            advice,
        )


def small_dev_set(chosen_on: Summary, point: OperatingPoint) -> Iterator[str]:
    attacks = {kind: rate.total for kind, rate in chosen_on.apcer.items() if rate.total}
    try:
        point.require_support(chosen_on.bpcer.total, attacks)
    except PadlabError as shortfall:
        yield f"The threshold may miss its target on new captures. {shortfall}"


def unused_thresholds(names: Iterable[str], groups: pl.Series) -> Iterator[str]:
    """Warn of a likely misspelling: one threshold matches no group, and some group has none."""
    own = {value_key(name): name for name in names}
    present = {value_key(group): group for group in groups.unique().drop_nulls().sort()}
    unused = [name for key, name in own.items() if key not in present]
    lacking = [group for key, group in present.items() if key not in own]
    if unused and lacking:
        yield (
            f"There is a threshold for {listing(unused)}, but no row is in such a group. The rows "
            f"of {listing(lacking)} use the shared threshold. If these are the same groups, spell "
            "them alike."
        )


def left_out(counts: Mapping[str, int]) -> Iterator[str]:
    return (
        DetailedWarning(LEFT_OUT[reason].format(n), _LEFT_OUT_ADVICE.get(reason, ""))
        for reason, n in counts.items()
        if n
    )


def missing_subjects(table: Table) -> Iterator[str]:
    frame = table.frame
    if unit := fallback_unit(frame):
        meaning = " (folders, videos or sets of copies)" if unit == "split unit" else ""
        yield DetailedWarning(
            f"{frame['subject'].null_count():,} of {frame.height:,} rows name no subject. Their "
            f"intervals are over {unit}s{meaning}, and too narrow if these come from fewer people, "
            "so every verdict that rests on them is withheld.",
            "Name the subject column with --column subject=YOUR_NAME. If each row or each video "
            "shows another person, audit with --one-person-per row or --one-person-per video.",
        )


def subjects_in_both(selection: Selection) -> int:
    if selection.dev is None or selection.on_dev:
        return 0
    return shared_subjects(selection.test.frame["subject"], selection.dev.frame["subject"])


def overlap(selection: Selection, in_both: int) -> Iterator[str]:
    if selection.trained_subjects:
        yield (
            f"Test subjects that the detector was also trained on: {selection.trained_subjects:,}. "
            "The rates may be optimistic for new people."
        )
    if selection.seen_people:
        yield (
            f"Test captures of people whom the detector was fitted on: {selection.seen_people:,}. "
            "The rates may be optimistic for new people."
        )
    if selection.seen_captures:
        yield (
            f"Test captures that the scores mark as train or dev: {selection.seen_captures:,}. "
            "They still count, because the labels define the test set, so the rates may be "
            "optimistic."
        )
    if same := selection.tested_in_dev:
        yield (
            f"Test rows that are also in dev, with the same path and score: {same:,}. The "
            "threshold may be tuned to them."
        )
    if in_both:
        yield (
            f"Subjects in both dev and test: {in_both:,}. The threshold may be tuned to them, so "
            "the rates may be optimistic for new people."
        )
