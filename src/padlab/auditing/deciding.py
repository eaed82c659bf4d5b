"""Which threshold each row is judged at: the user's, its group's, or the table's own decision."""

from dataclasses import replace

import numpy as np
import polars as pl

from padlab.auditing.answers import decisions_as_scores
from padlab.auditing.rows import OWN_THRESHOLD, Rows
from padlab.auditing.rules import DecisionRule
from padlab.auditing.selection import Selection
from padlab.metrics.thresholds import choose_threshold
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import PROCESSED_AS, is_given
from padlab.tables.decisions import decision_score
from padlab.tables.names import value_key
from padlab.tables.read import Table
from padlab.tables.values import find_column

_ABOVE_EVERY_PROBABILITY = 1.000001


def with_rule(
    selection: Selection, rule: DecisionRule, *, dev_given: bool
) -> tuple[Selection, DecisionRule]:
    """The rows as the rule will judge them, and the rule with what the tables add to it."""
    test, dev = selection.test, selection.dev
    if selection.decisions_only:
        if rule.threshold is not None or rule.group_thresholds:
            raise PadlabError(f"{test.name} holds pass or fail, so it has no threshold to set.")
        return replace(selection, dev=None), rule
    if rule.threshold is not None and not rule.is_padlabs:
        _require_same_scale(test, rule.threshold, rule.sign)
    open_threshold = rule.threshold is None and not rule.group_thresholds
    if open_threshold and rule.point is None and not dev_given and _has_decisions(test):
        return _by_own_decisions(selection), replace(rule, own_decisions=True)
    if open_threshold and dev is None and is_pass_or_fail(test, rule.sign):
        scores = pl.col("score") + (rule.sign < 0)
        return replace(selection, test=test.with_columns(scores), decisions_only=True), rule
    if open_threshold and dev is not None and decided_by_group(test, dev):
        rule = replace(rule, group_thresholds=_group_points(dev, rule))
    if rule.group_thresholds:
        rule = replace(rule, group_column=rule.group_column or PROCESSED_AS)
        dev = dev and _with_own_thresholds(dev, rule)
        return replace(selection, test=_with_own_thresholds(test, rule), dev=dev), rule
    return selection, rule


def _require_same_scale(table: Table, threshold: float, sign: float) -> None:
    """A threshold of 50 on scores from 0 to 1 rejects everything, and so meets any APCER limit."""
    answered = table.frame["score", "label"].drop_nans("score")
    if answered.is_empty():
        return
    scores = sign * answered["score"].to_numpy()
    low, high = scores.min(), scores.max()
    if low >= 0 and high <= 1:
        fits = 0 <= threshold <= _ABOVE_EVERY_PROBABILITY
    else:  # One class alone may well lie on one side.
        fits = low <= threshold <= high or answered["label"].n_unique() < 2
    if not fits:
        raise PadlabError(
            f"The threshold {threshold:g} is outside the scores of {table.name}, which run from "
            f"{low:g} to {high:g}. Give {option('threshold')} on their scale."
        )


def is_pass_or_fail(table: Table, sign: float) -> bool:
    scores = table.frame["score"]
    return not scores.is_nan().all() and ((scores == 0) | (scores == sign) | scores.is_nan()).all()


def _has_decisions(table: Table) -> bool:
    return "decision" in table.frame.columns and is_given(table.frame, "decision")


def _by_own_decisions(selection: Selection) -> Selection:
    """The scores stay for the curves, unless some decisions come without one."""
    test, scores = selection.test, selection.test.frame["score"].to_numpy()
    mend = (
        f"Or set the decisions aside with {option('threshold')}, {option('dev')} or "
        f"{option('operating_point')}."
    )
    decided = decisions_as_scores(test, "decision", mend).to_numpy()
    if (np.isnan(scores) & ~np.isnan(decided)).any():
        test = test.with_columns(pl.Series("score", decided))
        return replace(selection, test=test, dev=None, decisions_only=True)
    test = test.with_columns(
        pl.Series("score", np.where(np.isnan(decided), np.nan, scores)),
        pl.Series(OWN_THRESHOLD, np.where(decided == 1, -np.inf, np.inf)),
    )
    return replace(selection, test=test, dev=None)


def decided_by_group(*tables: Table) -> bool:
    """Whether no one threshold gives the tables' decisions, but one for each group does."""
    if not all(is_given(t.frame, PROCESSED_AS) and _has_decisions(t) for t in tables):
        return False
    rows = pl.concat(t.frame[PROCESSED_AS, "score", "decision"] for t in tables).drop_nans("score")
    words = rows["decision"].drop_nulls().unique()
    accepted, rejected = (
        pl.col("score").filter(
            pl.col("decision").is_in([w for w in words if decision_score(w) == d])
        )
        for d in (1, 0)
    )
    crossed = (accepted.min() <= rejected.max()).fill_null(False).alias("crossed")
    in_a_group = rows.group_by(PROCESSED_AS).agg(crossed)["crossed"].any()
    return bool(rows.select(crossed).item()) and not in_a_group


def _group_points(dev: Table, rule: DecisionRule) -> dict[str, float]:
    thresholds = {}
    for name in dev.frame[PROCESSED_AS].drop_nulls().unique().sort():
        bona_fide, attacks = Rows.of(dev.filter(pl.col(PROCESSED_AS) == name), {}).by_class()
        if bona_fide.size and (attacks or rule.operating_point.kind == "bpcer"):
            thresholds[name] = rule.sign * choose_threshold(
                bona_fide, attacks, rule.operating_point
            )
    return thresholds


def own_groups(table: Table, rule: DecisionRule) -> pl.Series:
    """The group whose threshold each row takes."""
    frame = table.frame
    if not frame[PROCESSED_AS].has_nulls():
        return frame[PROCESSED_AS]
    if rule.group_column == PROCESSED_AS and not is_given(frame, PROCESSED_AS):
        raise PadlabError(
            "Thresholds by group need the column that names each row's group. Give "
            f"{option('group_column')}."
        )
    column = find_column(frame, rule.group_column or "", option("group_column"))
    return frame[PROCESSED_AS].fill_null(frame[column])


def _with_own_thresholds(table: Table, rule: DecisionRule) -> Table:
    group, given = own_groups(table, rule), rule.group_thresholds
    known = {value_key(name): value for name, value in given.items()}
    own = {n: given.get(n, known.get(value_key(n))) for n in group.unique().drop_nulls()}
    thresholds = group.replace_strict(own, default=None, return_dtype=pl.Float64)
    return table.with_columns((rule.sign * thresholds.cast(pl.Float64)).alias(OWN_THRESHOLD))
