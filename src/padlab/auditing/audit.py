"""How good a detector is, for whom, and how sure that is, from its scores."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from padlab.auditing import cautions
from padlab.auditing.answers import DECLINED
from padlab.auditing.columns import parse_by
from padlab.auditing.confounding import find_confounders
from padlab.auditing.deciding import decided_by_group, is_pass_or_fail, own_groups, with_rule
from padlab.auditing.groups import (
    Grouping,
    WhatIf,
    compare_groups,
    own_thresholds,
    summarise_groups,
)
from padlab.auditing.merging import Merges
from padlab.auditing.people import OnePersonPer, with_stated_people
from padlab.auditing.requirements import Obstacle
from padlab.auditing.result import AuditFigures, ThresholdSource, Videos
from padlab.auditing.rows import Rows, VideoScore, code_attack_types, per_video
from padlab.auditing.rules import DecisionRule, parse_point
from padlab.auditing.score_tables import Reading, TwoLists, sign_of
from padlab.auditing.selection import UNSCORED, Selection, narrowed, select_rows
from padlab.auditing.summary import Summary
from padlab.metrics.requirements import Requirement, parse_requirements
from padlab.metrics.thresholds import choose_threshold
from padlab.metrics.verdicts import DEFAULT_MARGIN
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import is_synthetic, visible_columns
from padlab.tables.labels import LabelWords
from padlab.tables.read import Table, TableSource
from padlab.tables.values import OneOrMore, Where, as_conditions, as_names


def audit(
    scores: TableSource,
    *,
    dev: TableSource | None = None,
    threshold: float | None = None,
    operating_point: str | None = None,
    by: Sequence[str] = (),
    merge: OneOrMore = None,
    require: str | Where = None,
    higher_is: str = "bona_fide",
    margin: float = DEFAULT_MARGIN,
    labels: TableSource | None = None,
    key: str | None = None,
    columns: Mapping[str, str] | None = None,
    bona_fide_label: OneOrMore = None,
    attack_label: OneOrMore = None,
    attack_scores: TableSource | None = None,
    failure_code: OneOrMore = None,
    where: Where = None,
    one_person_per: OnePersonPer | None = None,
    encoding: str | None = None,
    group_thresholds: Mapping[str, float] | None = None,
    group_column: str | None = None,
    on_dev: bool = False,
    video_score: VideoScore = "median",
) -> AuditFigures:
    """Audit a score table, given as a path or a data frame.

    The threshold is `threshold` or the operating point of `dev`. With neither, the table's own
    decisions count, or else the operating point of its dev split or, last, of the test rows.
    `by` names columns, or crossings such as "skin_tone+sex". Groups within `margin` of each other
    are equivalent. `labels` is a manifest to join on the column `key`, and `where` narrows the
    test. With `attack_scores`, `scores` lists the bona fide alone. `group_thresholds` replace the
    threshold for those values of `group_column`. `on_dev` says that the table is the dev set.
    `require` holds limits such as "apcer=0.05", and `merge` joins groups, as in "age=60s,70s".
    """
    required = parse_requirements(as_conditions(require))
    if threshold is not None and operating_point is not None:
        raise PadlabError(
            f"{option('threshold')} and {option('operating_point')} both set the threshold. Give "
            "one."
        )
    point, by_group = parse_point(operating_point), group_thresholds or {}
    rule = DecisionRule(sign_of(higher_is), threshold, point, by_group, group_column, video_score)
    words = LabelWords(as_names(bona_fide_label), as_names(attack_label))
    reading = Reading(columns or {}, words, labels, key, as_names(failure_code), encoding)
    source = scores if attack_scores is None else TwoLists(scores, attack_scores)
    selection = narrowed(
        select_rows(source, dev, reading, rule.sign, on_dev=on_dev), as_conditions(where)
    )
    selection = with_stated_people(selection, one_person_per)
    selection, rule = with_rule(selection, rule, dev_given=dev is not None)
    if point and selection.decisions_only:
        raise PadlabError(
            f"{selection.test.name} holds pass or fail. Omit {option('operating_point')}."
        )
    return audit_selection(selection, rule, by, margin, required, as_names(merge))


def audit_selection(
    selection: Selection,
    rule: DecisionRule,
    by: Sequence[str],
    margin: float,
    required: Sequence[Requirement] = (),
    merge: Sequence[str] = (),
) -> AuditFigures:
    if not 0 < margin < 1:
        raise PadlabError(
            f"{option('margin')} is a fraction, such as 0.01 for one point; got {margin:g}."
        )
    named = parse_by(selection.test, by)
    merges = Merges.parse(merge, selection.test, named)
    groupings = {name: merges.columns(columns) for name, columns in named.items()}
    dev_table = selection.dev and merges.applied(selection.dev)
    selection = replace(selection, test=merges.applied(selection.test), dev=dev_table)
    with ThreadPoolExecutor(1) as beside:  # NumPy frees the interpreter, so dev gets a second core
        dev_rows = beside.submit(_dev_rows, selection.dev, groupings)
        test, dev = Rows.of(selection.test, groupings), dev_rows.result()
        threshold, source = _threshold(selection, rule, test, dev)
        curves = not selection.decisions_only
        curves &= dev is not None or not is_pass_or_fail(selection.test, rule.sign)
        from_dev = beside.submit(_from_dev, test, dev, threshold, rule.sign)
        overall = Summary.of(test.presentations(threshold), curves=curves)
        values = {
            name: summarise_groups(test, name, threshold, curves=curves) for name in groupings
        }
        tied = {
            name: find_confounders(selection.test, c, named[name]) for name, c in groupings.items()
        }
        in_both = cautions.subjects_in_both(selection)
        on_dev, what_if = from_dev.result()
    groups = {
        name: Grouping(found, compare_groups(found, margin), what_if.get(name, {}), tied[name])
        for name, found in values.items()
    }
    synthetic, own = is_synthetic(selection.test.frame), rule.group_thresholds
    chosen = source in ("dev", "test")
    one_threshold = source != "decisions" and not own and not rule.is_padlabs
    frame = selection.test.frame
    unscored = int(frame[UNSCORED].sum()) if UNSCORED in frame.columns else 0
    left_out = selection.left_out | {"unscored": unscored}
    caveats = [
        *cautions.upside_down(overall, on_dev, rule),
        *([cautions.SYNTHETIC] if synthetic else []),
        *([cautions.NO_TEST] if selection.on_dev else []),
        *([cautions.CHOSEN_ON_TEST] if source == "test" else []),
    ]
    warnings = [
        *caveats,
        *(cautions.thin_dev(on_dev or overall, rule.operating_point) if chosen else []),
        *(cautions.unused_thresholds(own, own_groups(selection.test, rule)) if own else []),
        *([cautions.ONE_THRESHOLD] if one_threshold and decided_by_group(selection.test) else []),
        *cautions.left_out(left_out),
        *cautions.overlap(selection, in_both),
        *cautions.missing_subjects(selection.test),
        *selection.notes,
    ]
    return AuditFigures(
        threshold=None if source == "decisions" else rule.sign * threshold + 0.0,
        threshold_source=source,
        rule=rule,
        margin=margin,
        dev=on_dev,
        overall=overall,
        groups=groups,
        videos=_videos(selection.test, groupings, threshold, rule.video_score, curves=curves),
        on_dev=selection.on_dev,
        synthetic=synthetic,
        left_out=left_out,
        warnings=warnings,
        caveats=caveats,
        required=required,
        optimism=_optimism(selection, source, in_both),
        unexplained_types=_unexplained_types(selection.test) if required else (),
        shared_rows=selection.shared_rows,
    )


def _optimism(selection: Selection, source: ThresholdSource, in_both: int) -> Obstacle | None:
    if selection.on_dev:
        return "no_test"
    if source == "test" or (source == "dev" and selection.tested_in_dev):
        return "threshold_from_test"
    seen = selection.trained_subjects or selection.seen_captures or (source == "dev" and in_both)
    return "seen_subjects" if seen else None


def _unexplained_types(table: Table) -> list[str]:
    """The attack types with captures that have no answer, and no reason for that."""
    types, frame = code_attack_types(table), table.frame
    codes = set(
        types.codes[(frame["score"].is_nan() & frame[DECLINED].ne_missing(True)).to_numpy()]
    )
    return [name for code, name in enumerate(types.names) if code in codes]


def _dev_rows(table: Table | None, groupings: Mapping[str, Sequence[str]]) -> Rows | None:
    if table is None:
        return None
    present = {*visible_columns(table.frame), *(c for c in table.frame.columns if c[:1] == "_")}
    return Rows.of(table, {name: c for name, c in groupings.items() if set(c) <= present})


def _from_dev(
    test: Rows, dev: Rows | None, threshold: float, sign: float
) -> tuple[Summary | None, dict[str, dict[str, WhatIf]]]:
    if dev is None:
        return None, {}
    what_if = {name: own_thresholds(test, dev, name, sign) for name in dev.groups}
    return Summary.of(dev.presentations(threshold), curves=True), what_if


def _threshold(
    selection: Selection, rule: DecisionRule, test: Rows, dev: Rows | None
) -> tuple[float, ThresholdSource]:
    """On the scale where higher means bona fide."""
    if selection.decisions_only or rule.own_decisions:
        return 0.5, "decisions"
    if rule.threshold is not None:
        return rule.sign * rule.threshold, "dev" if rule.point and dev else "given"
    (bona_fide, attacks), point = (dev or test).by_class(), rule.operating_point
    lacks_bona_fide = point.kind != "apcer" and not bona_fide.size
    if lacks_bona_fide or (point.kind != "bpcer" and not attacks):
        raise PadlabError(
            f"{(selection.dev or selection.test).name} has no scored "
            f"{'bona fide' if lacks_bona_fide else 'attacks'}{' in dev' if dev else ''}, so the "
            f"operating point {point} cannot be found. Give {option('threshold')}, or a "
            f"{option('dev')} table with both classes."
        )
    return choose_threshold(bona_fide, attacks, point), "dev" if dev else "test"


def _videos(
    table: Table,
    groupings: Mapping[str, Sequence[str]],
    threshold: float,
    score: VideoScore,
    *,
    curves: bool,
) -> Videos | None:
    videos = per_video(table, groupings, score)
    if videos is None:
        return None
    rows = Rows.of(videos, groupings)
    groups = {name: summarise_groups(rows, name, threshold, curves=curves) for name in groupings}
    return Videos(score, Summary.of(rows.presentations(threshold), curves=curves), groups)
