"""Detectors side by side on the same captures."""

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
from padlab.auditing.deciding import with_rule
from padlab.auditing.figures import audit_selection
from padlab.auditing.groups import NOT_ACCEPTED, attack_hypothesis, with_not_accepted
from padlab.auditing.matching import match_rows
from padlab.auditing.people import OnePersonPer, with_stated_people
from padlab.auditing.result import AuditFigures
from padlab.auditing.rows import code_attack_types, is_accepted
from padlab.auditing.rules import DecisionRule, parse_point
from padlab.auditing.score_tables import ScoreTableOptions, sign_of
from padlab.auditing.selection import narrowed, require_all_used, select_rows
from padlab.auditing.side_by_side import ComparisonFigures, McNemar, said_once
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
    """One detector's scores, and how they become decisions. The fields are as in `audit`."""

    name: str
    scores: TableSource
    dev: TableSource | None = None
    threshold: float | None = None
    higher_is: str = "bona_fide"
    group_thresholds: Mapping[str, float] | None = None
    group_column: str | None = None
    columns: Mapping[str, str] | None = None
    """Names in this table alone, beside those that `compare` is given for all."""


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
    where: Where = None,
    one_person_per: OnePersonPer | None = None,
    encoding: str | None = None,
    rule: Rule = "interval",
    decision_values: Mapping[str, str] | None = None,
    ignore_columns: OneOrMore = None,
    exclude: OneOrMore = None,
    matching_names: MatchingNames | None = None,
) -> ComparisonFigures:
    """Compare detectors on the same captures. The baseline is the first by default.

    Rows are matched on the column `key`, or else on `path` and `frame`. A capture that one table
    lacks is a non-response of that detector.
    """
    candidates, required = _named(detectors), parse_requirements(as_conditions(require), rule=rule)
    baseline = baseline or next(iter(candidates))
    if baseline not in candidates:
        raise PadlabError(f"{option('baseline')} '{baseline}' is not one of {listing(candidates)}.")
    point = parse_point(operating_point)
    words = LabelWords(as_names(bona_fide_label), as_names(attack_label))
    reading = ScoreTableOptions(
        columns=columns or {},
        words=words,
        labels=labels,
        key=key,
        failure_codes=as_names(failure_code),
        encoding=encoding,
        decision_values=decision_values or {},
        ignored=as_names(ignore_columns),
        excluded=as_names(exclude),
        matching_names=matching_names,
    )
    readings = _readings(candidates, reading)
    rules, selections = {}, {}
    for name, c in candidates.items():
        sign, by_group = sign_of(c.higher_is), c.group_thresholds or {}
        rules[name] = DecisionRule(sign, c.threshold, point, by_group, c.group_column)
        selections[name] = select_rows(c.scores, c.dev, readings[name], sign, on_dev=False)
    matched, warnings = match_rows(list(selections.values()), key)
    for (name, whole), table in zip(selections.items(), matched, strict=True):
        unmatched = _rows_read(whole.test) - _rows_read(table)
        shared = replace(whole, test=table, left_out=whole.left_out | {"unmatched": unmatched})
        shared = with_stated_people(narrowed(shared, as_conditions(where)), one_person_per)
        dev_given = candidates[name].dev is not None
        selections[name], rules[name] = with_rule(
            shared, rules[name], dev_given=dev_given, has_limits=bool(required)
        )
    require_all_used(selections.values(), reading)
    if point and all(
        rules[n].threshold is not None or s.decisions_only for n, s in selections.items()
    ):
        raise PadlabError(
            f"Every detector has its decisions, so {option('operating_point')} would set none."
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
        [*warnings, *said_once({name: audit.warnings for name, audit in audits.items()})],
    )


def _rows_read(table: Table) -> int:
    return table.frame[ROW].count()


def names_for(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """The shortest part of each path that tells them apart: the file's name, or its folder's."""
    whole = [Path(path).absolute() for path in paths]
    for names in ([p.stem for p in whole], [p.parent.name for p in whole], [str(p) for p in paths]):
        if len(set(names)) == len(paths):
            return names
    return [f"{path.stem} ({number})" for number, path in enumerate(whole, start=1)]


def _named(detectors: Sequence[Candidate | TableSource]) -> dict[str, Candidate]:
    if len(detectors) < 2:
        raise PadlabError("A comparison needs at least two score tables. For one, use audit.")
    paths = [d for d in detectors if isinstance(d, str | os.PathLike)]
    numbered = [f"detector {number + 1}" for number in range(len(detectors))]
    names = names_for(paths) if len(paths) == len(detectors) else numbered
    candidates = [
        d if isinstance(d, Candidate) else Candidate(name, d)
        for name, d in zip(names, detectors, strict=True)
    ]
    name, uses = Counter(candidate.name for candidate in candidates).most_common(1)[0]
    if uses > 1:
        raise PadlabError(f"Two detectors are named '{name}'. Give each its own {option('name')}.")
    return {candidate.name: candidate for candidate in candidates}


def _readings(
    candidates: Mapping[str, Candidate], shared: ScoreTableOptions
) -> dict[str, ScoreTableOptions]:
    """Each table takes the mapped names that it has. A name that no table has is a mistake."""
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
            f"{option('columns')} names '{missing[0]}', which no table has. Check its spelling."
        )
    return readings


@dataclass(frozen=True)
class _Outcomes:
    answered: Mask
    failed: Mask
    """Wrong, or not answered."""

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
        # Only captures that both answered, or skipping the hard ones would lower a rate.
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
