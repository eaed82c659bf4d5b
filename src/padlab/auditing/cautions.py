"""What a reader must know before trusting an audit's figures."""

from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from padlab.auditing.columns import shared_subjects
from padlab.auditing.rules import DecisionRule
from padlab.auditing.selection import Selection
from padlab.auditing.summary import Summary
from padlab.errors import PadlabError, listing
from padlab.metrics.thresholds import OperatingPoint
from padlab.tables.read import Table
from padlab.tables.values import value_key

SYNTHETIC = "These captures are synthetic. The figures say nothing about real people or attacks."
NO_TEST = (
    "There is no test set. The figures come from dev, where the threshold was chosen, so they are "
    "optimistic. Score new captures to test this detector."
)
CHOSEN_ON_TEST = (
    "The threshold was chosen on the test set itself, so the rates at it are optimistic. Give "
    "--dev or --threshold for rates that can be quoted."
)
LEFT_OUT = {
    "unlabelled": "Scored rows left out because the labels do not list them: {:,}.",
    "dev_unlabelled": "Dev rows left out because the labels do not list them: {:,}.",
    "unscored": (
        "Labelled captures that have no row of scores: {:,}. They are in no rate, which flatters "
        "a detector that skipped them. To count them as non-responses, add them with empty scores."
    ),
    "fitted": "Rows left out because the detector was fitted on them: {:,}.",
    "dev_fitted": "Dev rows left out because the detector was trained on them: {:,}.",
    "other_splits": "Rows left out because they belong to another split: {:,}.",
    "unmatched": (
        "Rows left out because another detector's table lacks them: {:,}. A detector that skipped "
        "hard captures is not charged for them."
    ),
}


def upside_down(overall: Summary, dev: Summary | None, rule: DecisionRule) -> Iterator[str]:
    other = "attack" if rule.sign > 0 else "bona_fide"
    mend = f"They were not flipped. If a higher score means {other}, pass --higher-is {other}; if "
    mend = "Check the labels." if rule.is_padlabs else f"{mend}not, check the labels."
    for name, summary in (("test", overall), ("dev", dev)):
        if summary and summary.auc and summary.auc.value < 0.5 - 1e-9:
            yield (
                f"The {name} scores look upside down: their AUC is {summary.auc.value:.3f}, worse "
                f"than chance. {mend}"
            )
            return
    rates = (overall.apcer_pooled.rate, overall.bpcer.rate)
    if overall.auc is None and all(rate is not None and rate > 0.5 for rate in rates):
        yield (
            "The decisions look upside down: most attacks are accepted and most bona fide "
            f"rejected. {mend}"
        )


def thin_dev(chosen_on: Summary, point: OperatingPoint) -> Iterator[str]:
    attacks = {kind: rate.total for kind, rate in chosen_on.apcer.items() if rate.total}
    try:
        point.require_support(chosen_on.bpcer.total, attacks)
    except PadlabError as shortfall:
        yield f"The threshold may miss its target on new captures. {shortfall}"


def unused_thresholds(names: Iterable[str], groups: pl.Series) -> Iterator[str]:
    """A threshold that no row takes, beside rows that have none, may be misspelt."""
    own = {value_key(name): name for name in names}
    present = {value_key(group): group for group in groups.unique().drop_nulls().sort()}
    unused = [name for key, name in own.items() if key not in present]
    lacking = [group for key, group in present.items() if key not in own]
    if unused and lacking:
        yield (
            f"No row takes the threshold given for {listing(unused)}, and the rows of "
            f"{listing(lacking)} take the shared one. Check how the groups are spelt."
        )


def left_out(counts: Mapping[str, int]) -> Iterator[str]:
    return (LEFT_OUT[reason].format(count) for reason, count in counts.items() if count)


def missing_subjects(table: Table) -> Iterator[str]:
    frame = table.frame
    anonymous = frame.select("subject", "video").filter(pl.col("subject").is_null())
    if anonymous.height:
        loose = anonymous["video"].null_count()
        unit = {0: "each video", anonymous.height: "each row"}.get(loose, "each video or lone row")
        yield (
            f"{anonymous.height:,} of {frame.height:,} rows name no subject, so {unit} among them "
            "counts as one person. If they come from fewer people, the intervals are too narrow "
            "and the verdicts too sure."
        )


def overlap(selection: Selection) -> Iterator[str]:
    if selection.trained_subjects:
        yield (
            f"Test subjects that the detector was also trained on: {selection.trained_subjects:,}. "
            "The rates may be optimistic for new people."
        )
    if selection.dev is None or selection.on_dev:
        return
    test, dev = selection.test.frame, selection.dev.frame
    if test["score"].equals(dev["score"]):
        yield "Dev and test hold the same scores, so the rates at the threshold are optimistic."
        return
    if people := shared_subjects(test["subject"], dev["subject"]):
        yield (
            f"Subjects in both dev and test: {people:,}. The threshold has seen them, so the "
            "rates may be optimistic for new people."
        )
    elif not test["subject"].has_nulls() and not dev["subject"].has_nulls():
        return
    if "path" in test.columns and "path" in dev.columns:
        # A name alone can recur in two folders. With the same score too, it is the same capture.
        keys = ["score", "path"]
        suspects = test.select(keys).join(dev.select("score"), on="score", how="semi")
        if suspects.height and (
            same := suspects.join(dev.select(keys), on=keys, how="semi").height
        ):
            yield f"Test rows that are also in dev, with the same path and score: {same:,}."
