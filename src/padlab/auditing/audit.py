"""How good a detector is, for whom, and how sure that is, from its scores."""

from collections.abc import Mapping, Sequence

from padlab.auditing.deciding import with_rule
from padlab.auditing.figures import audit_selection
from padlab.auditing.people import OnePersonPer, with_stated_people
from padlab.auditing.result import AuditFigures
from padlab.auditing.rows import VideoScore
from padlab.auditing.rules import DecisionRule, parse_point
from padlab.auditing.score_tables import ScoreTableOptions, TwoLists, sign_of
from padlab.auditing.selection import narrowed, require_all_used, select_rows
from padlab.metrics.requirements import Rule, parse_requirements
from padlab.metrics.verdicts import DEFAULT_MARGIN
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.labels import LabelWords
from padlab.tables.names import MatchingNames
from padlab.tables.read import TableSource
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
    rule: Rule = "interval",
    decision_values: Mapping[str, str] | None = None,
    ignore_columns: OneOrMore = None,
    exclude: OneOrMore = None,
    matching_names: MatchingNames | None = None,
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
    required = parse_requirements(as_conditions(require), rule=rule)
    if threshold is not None and operating_point is not None:
        raise PadlabError(
            f"{option('threshold')} and {option('operating_point')} both set the threshold. Give "
            "one."
        )
    point, by_group = parse_point(operating_point), group_thresholds or {}
    deciding = DecisionRule(
        sign_of(higher_is), threshold, point, by_group, group_column, video_score
    )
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
    source = scores if attack_scores is None else TwoLists(scores, attack_scores)
    selection = narrowed(
        select_rows(source, dev, reading, deciding.sign, on_dev=on_dev), as_conditions(where)
    )
    selection = with_stated_people(selection, one_person_per)
    require_all_used([selection], reading)
    selection, deciding = with_rule(
        selection, deciding, dev_given=dev is not None, has_limits=bool(required)
    )
    if point and selection.decisions_only:
        raise PadlabError(
            f"{selection.test.name} holds pass or fail. Omit {option('operating_point')}."
        )
    return audit_selection(selection, deciding, by, margin, required, as_names(merge))
