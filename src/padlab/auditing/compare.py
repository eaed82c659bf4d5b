"""`padlab.compare`: paired comparisons of several detectors on the same captures."""

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

from padlab.auditing.columns import code_units
from padlab.auditing.counting import audit_selection
from padlab.auditing.groups import NOT_ACCEPTED, attack_hypothesis, with_not_accepted
from padlab.auditing.reading.answers import Words
from padlab.auditing.reading.choosing import narrowed, read_selection, require_all_used
from padlab.auditing.reading.deciding import with_rule
from padlab.auditing.reading.declarations import column_questions
from padlab.auditing.reading.matching import match_rows
from padlab.auditing.reading.people import OnePersonPer, with_stated_people
from padlab.auditing.reading.questions import ask
from padlab.auditing.reading.score_tables import ScoreTableOptions, sign_of
from padlab.auditing.result import AuditFigures
from padlab.auditing.rows import code_attack_types, is_accepted
from padlab.auditing.rules import DecisionRule, parse_point
from padlab.auditing.side_by_side import ComparisonFigures, McNemar, merge_warnings
from padlab.metrics.differences import difference, mcnemar
from padlab.metrics.intervals import ErrorCounts
from padlab.metrics.rates import Mask, Scores
from padlab.metrics.requirements import Rule, parse_requirements
from padlab.metrics.verdicts import DEFAULT_MARGIN, Hypothesis, TestedDifference, holm, judge
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables.columns import ROW
from padlab.tables.header import column_name
from padlab.tables.labels import LabelWords
from padlab.tables.names import MatchingNames
from padlab.tables.read import Table, TableSource, read_table
from padlab.tables.values import OneOrMore, Where, as_conditions, as_names


@dataclass(frozen=True)
class Candidate:
    """One detector in a `compare`: its name, its scores, and how they become decisions.

    Parameters
    ----------
    name : str
        The detector's name in the results. No two candidates may share a name.
    scores : str, path or data frame
        The detector's score table, in any form that `audit` reads.
    dev : str, path or data frame, default=None
        A second score table, on which this detector's threshold is chosen.
    threshold : float, default=None
        A fixed threshold, on the scale of the scores. It takes precedence over `dev`. With
        neither, the threshold is found as in `audit`.
    higher_is : {"bona_fide", "attack"}, default="bona_fide"
        What a higher score means.
    group_thresholds : mapping of str to float, default=None
        Separate thresholds for some values of `group_column`, such as {"dark": 0.4}.
    group_column : str, default=None
        The column whose values are the keys of `group_thresholds`.
    columns : mapping of str to str, default=None
        Maps padlab's column names to this detector's, such as {"score": "liveness"}. These add to
        the `columns` that `compare` applies to every table.

    Examples
    --------
    >>> import padlab
    >>> ours = padlab.Candidate("ours", "runs/a/scores-test.csv", dev="runs/a/scores-dev.csv")
    >>> fixed = padlab.Candidate("fixed", "runs/a/scores-test.csv", threshold=0.5)
    >>> result = padlab.compare([ours, fixed])
    >>> result.audits["ours"].threshold_source, result.audits["fixed"].threshold_source
    ('dev', 'given')
    """

    name: str
    scores: TableSource
    dev: TableSource | None = None
    threshold: float | None = None
    higher_is: str = "bona_fide"
    group_thresholds: Mapping[str, float] | None = None
    group_column: str | None = None
    columns: Mapping[str, str] | None = None


def compare(
    detectors: Sequence[Candidate | TableSource],
    *,
    operating_point: str | None = None,
    by: Sequence[str] = (),
    merge: OneOrMore = None,
    require: str | Where = None,
    baseline: str | None = None,
    margin: float = DEFAULT_MARGIN,
    labels: TableSource | None = None,
    key: str | None = None,
    columns: Mapping[str, str] | None = None,
    bona_fide_label: OneOrMore = None,
    attack_label: OneOrMore = None,
    failure_code: OneOrMore = None,
    declined: OneOrMore = None,
    where: Where = None,
    one_person_per: OnePersonPer | None = None,
    encoding: str | None = None,
    rule: Rule = "interval",
    decision_values: Mapping[str, str] | None = None,
    ignore_columns: OneOrMore = None,
    exclude: OneOrMore = None,
    matching_names: MatchingNames | None = None,
) -> ComparisonFigures:
    """Audit several detectors on the same captures, and test the differences between them.

    Rows are matched on `key`, and on `frame` and `dataset` if the tables have them. A capture that
    one table lacks is a non-response of that detector. A capture that any detector has as train or
    dev is left out for all.

    Parameters
    ----------
    detectors : sequence of Candidate, str, path or data frame
        Two or more detectors. A `Candidate` gives one a name, and its own threshold or dev table.
        Score tables that are all given as paths are named after their files.
    operating_point : str, default=None
        How to choose the threshold of each detector that has no fixed one: "eer", or a target such
        as "apcer=0.05". By default it is "eer", unless a table's own decisions are counted.
    baseline : str, default=None
        The name of the detector against which the others' gaps between groups are measured. By
        default it is the first.
    key : str, default=None
        The column that identifies a capture in every table. By default it is `path`. If the
        tables share no `path`, rows are matched by their position, with a warning.
    columns : mapping of str to str, default=None
        Maps padlab's column names to yours, such as {"score": "liveness"}, in each table that has
        the column.
    by, merge, require, rule, margin : optional
        What to measure and judge for each detector, as in `audit`.
    labels, bona_fide_label, attack_label, where, exclude, encoding : optional
        Which captures the test has, and how they are read, as in `audit`.
    failure_code, declined, decision_values, ignore_columns : optional
        What the tables' words and columns mean, as in `audit`.
    one_person_per, matching_names : optional
        Who the people are, as in `audit`.

    Returns
    -------
    Comparison
        `audits` has an `Audit` for each detector, by name. `comparisons` has the paired differences
        in their error rates, `mcnemar` has McNemar's test for each pair, and `gap_reductions` says
        how much of the baseline's gaps between groups the others remove. `verdict` is "met" only
        if every detector meets every requirement. `save` and `save_pdf` write a report.

    Examples
    --------
    >>> import padlab
    >>> import polars as pl
    >>> scores = pl.DataFrame({
    ...     "path": [f"{number}.png" for number in range(8)],
    ...     "subject": ["ann", "bo", "cy", "di"] * 2,
    ...     "label": ["bona_fide"] * 4 + ["attack"] * 4,
    ...     "score": [0.9, 0.8, 0.7, 0.4, 0.1, 0.2, 0.3, 0.45],
    ... })
    >>> strict = padlab.Candidate("strict", scores, threshold=0.75)
    >>> loose = padlab.Candidate("loose", scores, threshold=0.5)
    >>> test = padlab.compare([strict, loose]).comparisons[0]
    >>> test.metric, test.difference.rate_a, test.difference.rate_b, test.verdict
    ('bpcer', 0.5, 0.25, 'inconclusive')
    """
    candidates, required = _named(detectors), parse_requirements(as_conditions(require), rule=rule)
    baseline = baseline or next(iter(candidates))
    if baseline not in candidates:
        raise PadlabError(
            f"{option('baseline')} '{baseline}' is not one of {listing(candidates)}.",
            "unknown_name",
        )
    point = parse_point(operating_point)
    words = LabelWords(as_names(bona_fide_label), as_names(attack_label))
    reading = ScoreTableOptions(
        columns=columns or {},
        words=words,
        labels=labels,
        key=key,
        answers=Words(
            as_names(failure_code), as_names(declined), decision_values or {}, bool(required)
        ),
        encoding=encoding,
        ignored=as_names(ignore_columns),
        excluded=as_names(exclude),
        matching_names=matching_names,
    )
    readings = _readings(candidates, reading)
    rules, selections, questions = {}, {}, []
    for name, c in candidates.items():
        sign, by_group = sign_of(c.higher_is), c.group_thresholds or {}
        rules[name] = DecisionRule(sign, c.threshold, point, by_group, c.group_column)
        selections[name], asked = read_selection(c.scores, c.dev, readings[name], sign)
        questions += asked
    matched, warnings = match_rows(list(selections.values()), key)
    for (name, whole), table in zip(selections.items(), matched, strict=True):
        unmatched = _rows_read(whole.test) - _rows_read(table)
        shared = replace(whole, test=table, left_out=whole.left_out | {"unmatched": unmatched})
        shared = with_stated_people(narrowed(shared, as_conditions(where)), one_person_per)
        selections[name] = shared
        questions += column_questions(shared, by, required, rules[name])
    require_all_used(selections.values(), reading)
    ask("A table", questions)
    for name, c in candidates.items():
        selections[name], rules[name] = with_rule(
            selections[name], rules[name], dev_given=c.dev is not None, has_limits=bool(required)
        )
    if point and all(
        rules[n].threshold is not None or s.decisions_only for n, s in selections.items()
    ):
        raise PadlabError(
            "Every detector already has a threshold or its own decisions, so "
            f"{option('operating_point')} would have no effect. Omit it.",
            "unused_option",
        )
    audits = {
        name: audit_selection(s, rules[name], by, margin, required, as_names(merge))
        for name, s in selections.items()
    }
    outcomes = {name: _Outcomes.of(s.test, audits[name]) for name, s in selections.items()}
    captures = selections[baseline].test
    return ComparisonFigures(
        audits,
        baseline,
        captures.frame.height,
        _paired(captures, outcomes, margin),
        _mcnemar(captures, outcomes),
        [*warnings, *merge_warnings({name: audit.warnings for name, audit in audits.items()})],
    )


def _rows_read(table: Table) -> int:
    return table.frame[ROW].count()


def names_for(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """Name each table by the first that is unique: its file name, its folder, or its path."""
    whole = [Path(path).absolute() for path in paths]
    for names in ([p.stem for p in whole], [p.parent.name for p in whole], [str(p) for p in paths]):
        if len(set(names)) == len(paths):
            return names
    return [f"{path.stem} ({number})" for number, path in enumerate(whole, start=1)]


def _named(detectors: Sequence[Candidate | TableSource]) -> dict[str, Candidate]:
    if len(detectors) < 2:
        raise PadlabError(
            "A comparison needs at least two score tables. For one, use audit.", "missing_option"
        )
    paths = [d for d in detectors if isinstance(d, str | os.PathLike)]
    numbered = [f"detector {number + 1}" for number in range(len(detectors))]
    names = names_for(paths) if len(paths) == len(detectors) else numbered
    candidates = [
        d if isinstance(d, Candidate) else Candidate(name, d)
        for name, d in zip(names, detectors, strict=True)
    ]
    name, uses = Counter(candidate.name for candidate in candidates).most_common(1)[0]
    if uses > 1:
        raise PadlabError(
            f"Two detectors are named '{name}'. Give each its own {option('name')}.",
            "repeated_name",
        )
    return {candidate.name: candidate for candidate in candidates}


def _readings(
    candidates: Mapping[str, Candidate], shared: ScoreTableOptions
) -> dict[str, ScoreTableOptions]:
    """Give each table the column mappings that apply to it. Refuse one that fits no table."""
    wanted = shared.mapping(for_scores=True)
    in_labels = {own: theirs for own, theirs in shared.columns.items() if own not in wanted}
    readings, found = {}, set()
    for name, c in candidates.items():
        expect = ("score", "decision", *map(column_name, wanted.values()))
        table = read_table(c.scores, expect=expect, encoding=shared.encoding) if wanted else None
        header = table.frame.columns if table else []
        present = {own: theirs for own, theirs in wanted.items() if column_name(theirs) in header}
        found |= set(present)
        readings[name] = replace(shared, columns={**in_labels, **present, **(c.columns or {})})
    if missing := [theirs for own, theirs in wanted.items() if own not in found]:
        raise PadlabError(
            f"{option('columns')} names '{missing[0]}', which no table has. Check its spelling.",
            "missing_column",
        )
    return readings


@dataclass(frozen=True)
class _Outcomes:
    answered: Mask
    failed: Mask
    """True where the detector was wrong or gave no answer."""

    @classmethod
    def of(cls, table: Table, audit: AuditFigures) -> "_Outcomes":
        accepted = is_accepted(
            0.5 if audit.threshold is None else audit.rule.sign * audit.threshold
        )
        wrong = table.frame.select(accepted == (pl.col("label") == "attack")).to_series().to_numpy()
        answered = table.frame["score"].is_not_nan().to_numpy()
        return cls(answered, wrong | ~answered)


def _paired(
    table: Table, outcomes: Mapping[str, _Outcomes], margin: float
) -> list[TestedDifference]:
    units, places = np.unique(code_units(table.frame), return_inverse=True)
    types = code_attack_types(table)
    live = types.codes < 0
    abstains = any((live & ~outcome.answered).any() for outcome in outcomes.values())

    def tallies(a: str, b: str, rows: Mask) -> tuple[ErrorCounts, ErrorCounts]:
        first, second, totals = (
            np.bincount(places[counted], minlength=units.size).astype(np.float64)
            for counted in (rows & outcomes[a].failed, rows & outcomes[b].failed, rows)
        )
        return ErrorCounts(units, first, totals), ErrorCounts(units, second, totals)

    family = []
    for a, b in combinations(outcomes, 2):
        # Only captures that both detectors answered count here. Otherwise a detector could lower
        # its rate by skipping the hard ones.
        both = outcomes[a].answered & outcomes[b].answered
        if (both & live).any():
            family.append(Hypothesis("bpcer", a, b, difference(*tallies(a, b, both & live))))
        if abstains:
            family.append(Hypothesis(NOT_ACCEPTED, a, b, difference(*tallies(a, b, live))))
        kinds = {name: both & (types.codes == code) for code, name in enumerate(types.names)}
        if by_type := {name: tallies(a, b, rows) for name, rows in kinds.items() if rows.any()}:
            family.append(attack_hypothesis(a, b, tallies(a, b, both & ~live), by_type, margin))
    judged = judge(family, margin)
    return judged if abstains else with_not_accepted(judged)


def _mcnemar(table: Table, outcomes: Mapping[str, _Outcomes]) -> list[McNemar]:
    places = np.unique(code_units(table.frame), return_inverse=True)[1]

    def only(a: str, b: str) -> Scores:
        return np.bincount(places, outcomes[a].failed & ~outcomes[b].failed).astype(np.float64)

    pairs, tested = list(combinations(outcomes, 2)), not table.frame["subject"].has_nulls()
    counts = [(only(a, b), only(b, a)) for a, b in pairs]
    p_values = [mcnemar(*own) if tested else math.nan for own in counts]
    return [
        McNemar(*pair, int(ours.sum()), int(theirs.sum()), p, adjusted)
        for pair, (ours, theirs), p, adjusted in zip(
            pairs, counts, p_values, holm(p_values), strict=True
        )
    ]
