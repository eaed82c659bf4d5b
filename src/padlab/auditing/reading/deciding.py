"""Which threshold each row is judged at: the user's, its group's, or the table's own decision."""

from dataclasses import replace

import numpy as np
import polars as pl

from padlab.auditing.cautions import ONE_THRESHOLD
from padlab.auditing.counting import threshold_of
from padlab.auditing.reading.answers import IN_PERCENT, decisions_as_scores, from_percent
from padlab.auditing.rows import OWN_THRESHOLD, Rows, is_accepted, is_pass_or_fail
from padlab.auditing.rules import DecisionRule, with_own_thresholds
from padlab.auditing.selection import Selection
from padlab.metrics.thresholds import choose_threshold
from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import PROCESSED_AS, is_given
from padlab.tables.decisions import decision_score
from padlab.tables.labels import ATTACK
from padlab.tables.read import Table

_ABOVE_EVERY_PROBABILITY = 1.000001
_CONFIDENCE_WARNING = CodedWarning(
    "The scores look like the detector's confidence in whichever class it chose, since all are "
    "0.5 or more and no threshold reproduces its decisions. Only the decisions are counted.",
    "confidence_scores",
)


def with_rule(
    selection: Selection, rule: DecisionRule, *, dev_given: bool, has_limits: bool = False
) -> tuple[Selection, DecisionRule]:
    """Work out how each row is accepted or rejected, from the user's rule and the tables.

    Return the rows prepared for that, and the rule completed with what the tables imply.
    """
    test, dev = selection.test, selection.dev
    if selection.decisions_only:
        if rule.threshold is not None or rule.group_thresholds:
            given = "group_thresholds" if rule.threshold is None else "threshold"
            raise PadlabError(
                f"{test.name} holds pass or fail decisions, so it has no threshold to set. Omit "
                f"{option(given)}.",
                "no_scores",
            )
        return replace(selection, dev=None), rule
    if IN_PERCENT in test.frame.columns:
        rule = _in_fractions(rule)
    if rule.point is None and not dev_given and _is_confidence(test, rule):
        decided = _with_decisions_as_scores(selection)
        return decided.noted(_CONFIDENCE_WARNING), replace(rule, threshold=None)
    if rule.threshold is not None:
        _require_same_scale(test, rule.threshold, rule.sign, has_limits=has_limits)
        if _has_decisions(test) and not rule.group_thresholds:
            selection = _with_threshold_compared(selection, rule, has_limits=has_limits)
    no_threshold_given = rule.threshold is None and not rule.group_thresholds
    if no_threshold_given and rule.point is None and not dev_given and _has_decisions(test):
        return _by_own_decisions(selection), replace(rule, own_decisions=True)
    if no_threshold_given and dev is None and is_pass_or_fail(test, rule.sign):
        scores = pl.col("score") + (rule.sign < 0)
        return replace(selection, test=test.with_columns(scores), decisions_only=True), rule
    if no_threshold_given and dev is not None and decided_by_group(test, dev):
        rule = replace(rule, group_thresholds=_group_points(dev, rule))
    if rule.group_thresholds:
        rule = replace(rule, group_column=rule.group_column or PROCESSED_AS)
        selection = with_own_thresholds(selection, rule)
    elif decided_by_group(test):
        selection = selection.noted(ONE_THRESHOLD)
    if has_limits and _has_decisions(test):
        _require_no_attack_forgiven(selection, rule)
    return selection, rule


def _require_no_attack_forgiven(selection: Selection, rule: DecisionRule) -> None:
    """Refuse a threshold that stops attacks which the table's own decisions let in."""
    test = selection.test
    let_in = test.frame.filter(_decided(test, 1), label=ATTACK)
    if let_in.is_empty():
        return
    dev = Rows.of(selection.dev, {}) if selection.dev else None
    threshold, _ = threshold_of(selection, rule, Rows.of(test, {}), dev)
    if count := let_in.select(~is_accepted(threshold)).sum().item():
        raise PadlabError(
            f"The threshold would stop {count:,} attacks that the decisions in {test.name} let in. "
            f"To judge those decisions, omit {option('threshold')}, {option('dev')} and "
            f"{option('operating_point')}. Only if the product will run at the new threshold, "
            f"declare its old decisions irrelevant with {option('ignore_columns')}.",
            "decisions_disagree",
        )


def _in_fractions(rule: DecisionRule) -> DecisionRule:
    """Convert the thresholds for scores in percent, where 80 and 0.8 both mean 80%."""

    def fraction(threshold: float) -> float:
        return from_percent(threshold) if threshold > 1 else threshold

    by_group = {name: fraction(own) for name, own in rule.group_thresholds.items()}
    shared = rule.threshold and fraction(rule.threshold)
    return replace(rule, threshold=shared, group_thresholds=by_group)


def _is_confidence(table: Table, rule: DecisionRule) -> bool:
    """Return whether each score is the confidence in the predicted class, whichever that is.

    A threshold of 0.5 is allowed with such scores, since it changes no decision.
    """
    if rule.threshold not in (None, 0.5) or rule.group_thresholds or not _has_decisions(table):
        return False
    scores = table.frame["score"].drop_nans()
    return (
        scores.is_between(0.5, 1).all()
        and _no_threshold_fits(table)
        and not decided_by_group(table)
    )


def _with_threshold_compared(
    selection: Selection, rule: DecisionRule, *, has_limits: bool
) -> Selection:
    """Check the user's threshold against the table's own decisions, and warn if they disagree.

    With requirements, a disagreement is an error: a verdict at a threshold that the detector does
    not use would say nothing about the detector.
    """
    test, threshold = selection.test, rule.sign * (rule.threshold or 0.0)
    score = pl.col("score").fill_nan(None)
    # A score that was rounded onto the threshold may have fallen on either side.
    differs = (_decided(test, 1) & (score < threshold)) | (_decided(test, 0) & (score > threshold))
    count = test.frame.select(differs.sum()).item()
    if not count:
        return selection
    fact = f"The threshold disagrees with the table's own decisions in {count:,} rows."
    if has_limits:
        raise PadlabError(
            f"{fact} A verdict must use the one that the detector really applies. To judge the "
            f"decisions in {test.name}, omit {option('threshold')}. Only if the product will "
            "run at the new threshold, declare its old decisions irrelevant with "
            f"{option('ignore_columns')}.",
            "decisions_disagree",
        )
    return selection.noted(
        CodedWarning(f"{fact} The figures follow the threshold.", "decisions_disagree")
    )


def _require_same_scale(table: Table, threshold: float, sign: float, *, has_limits: bool) -> None:
    """Refuse a threshold that is not on the scale of the scores.

    A threshold of 50 on scores from 0 to 1 would reject everything, and so meet any APCER limit.
    """
    answered = table.frame["score", "label"].drop_nans("score")
    if answered.is_empty():
        return
    scores = sign * answered["score"].to_numpy()
    low, high = scores.min(), scores.max()
    if low >= 0 and high <= 1:
        fits = 0 <= threshold <= _ABOVE_EVERY_PROBABILITY
    else:  # If the table has only one class, all its scores may well lie on one side.
        fits = low <= threshold <= high or answered["label"].n_unique() < 2
    if not fits:
        raise PadlabError(
            f"The threshold {threshold:g} is outside the scores of {table.name}, which run from "
            f"{low:g} to {high:g}. Give {option('threshold')} on their scale.",
            "threshold_scale",
        )
    if has_limits and 0 < threshold < 1 and low >= 0 and 50 < high <= 100:
        raise PadlabError(
            f"The scores of {table.name} look like percentages, but the threshold {threshold:g} "
            f"looks like a fraction, so a verdict could be wrong. Pass {option('threshold')} "
            f"{100 * threshold:g}. If you do mean {threshold:g}%, divide the scores and the "
            "threshold by 100.",
            "threshold_scale",
        )


def _has_decisions(table: Table) -> bool:
    """Return whether any row has a decision. Marks of non-responses were blanked earlier."""
    return is_given(table.frame, "decision")


def _decided(table: Table, meaning: float) -> pl.Expr:
    """Select the rows that the table accepts, if `meaning` is 1, or rejects, if it is 0."""
    words = table.frame["decision"].drop_nulls().unique()
    return pl.col("decision").is_in([word for word in words if decision_score(word) == meaning])


def _rejected_above_accepted(table: Table) -> pl.Expr:
    """Test whether some rejected row scores higher than some accepted row."""
    accepted, rejected = (pl.col("score").filter(_decided(table, d)).drop_nans() for d in (1, 0))
    return (accepted.min() < rejected.max()).fill_null(False).alias("out_of_order")


def _no_threshold_fits(table: Table) -> bool:
    return bool(table.frame.select(_rejected_above_accepted(table)).item())


def _with_decisions_as_scores(selection: Selection) -> Selection:
    test = selection.test.with_columns(
        decisions_as_scores(selection.test, "decision").alias("score")
    )
    return replace(selection, test=test, dev=None, decisions_only=True)


def _require_one_threshold(table: Table) -> None:
    """Refuse decisions that no threshold on the scores can reproduce.

    A column such as `result` may say whether a test case passed, and not whether the capture was
    accepted.
    """
    if not _no_threshold_fits(table) or decided_by_group(table):
        return
    decision, score = (table.headers.get(name, name) for name in ("decision", "score"))
    raise PadlabError(
        f"No threshold on '{score}' gives the decisions in '{decision}' of {table.name}, so one of "
        f"them does not mean what it seems to. To count the decisions, pass "
        f"{option('ignore_columns', score)}. To use the scores, pass "
        f"{option('ignore_columns', decision)}. If a higher score means attack, pass "
        f"{option('higher_is', 'attack')}.",
        "decisions_disagree",
    )


def _by_own_decisions(selection: Selection) -> Selection:
    """Judge each row by the table's own decision.

    The scores are kept for the curves, unless some row has a decision and no score.
    """
    test, scores = selection.test, selection.test.frame["score"].to_numpy()
    decided = decisions_as_scores(test, "decision").to_numpy()
    if (np.isnan(scores) & ~np.isnan(decided)).any():
        return _with_decisions_as_scores(selection)
    _require_one_threshold(test)
    test = test.with_columns(
        pl.Series("score", np.where(np.isnan(decided), np.nan, scores)),
        pl.Series(OWN_THRESHOLD, np.where(decided == 1, -np.inf, np.inf)),
    )
    return replace(selection, test=test, dev=None)


def decided_by_group(*tables: Table) -> bool:
    """Return whether the decisions fit a threshold for each group, but no single threshold."""
    if not all(is_given(t.frame, PROCESSED_AS) and _has_decisions(t) for t in tables):
        return False
    rows = tables[0].with_frame(
        pl.concat(t.frame[PROCESSED_AS, "score", "decision"] for t in tables)
    )
    in_a_group = (
        rows.frame.group_by(PROCESSED_AS).agg(_rejected_above_accepted(rows))["out_of_order"].any()
    )
    return _no_threshold_fits(rows) and not in_a_group


def _group_points(dev: Table, rule: DecisionRule) -> dict[str, float]:
    thresholds = {}
    for name in dev.frame[PROCESSED_AS].drop_nulls().unique().sort():
        bona_fide, attacks = Rows.of(dev.filter(pl.col(PROCESSED_AS) == name), {}).by_class()
        if bona_fide.size and (attacks or rule.operating_point.kind == "bpcer"):
            thresholds[name] = rule.sign * choose_threshold(
                bona_fide, attacks, rule.operating_point
            )
    return thresholds
