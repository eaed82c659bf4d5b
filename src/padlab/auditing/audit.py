"""`padlab.audit`: a detector's error rates, overall and by group, from a table of its scores."""

from collections.abc import Mapping, Sequence

from padlab.auditing.counting import audit_selection
from padlab.auditing.reading.answers import Words
from padlab.auditing.reading.choosing import narrowed, read_selection, require_all_used
from padlab.auditing.reading.deciding import with_rule
from padlab.auditing.reading.declarations import column_questions
from padlab.auditing.reading.people import OnePersonPer, with_stated_people
from padlab.auditing.reading.questions import ask
from padlab.auditing.reading.score_tables import ScoreTableOptions, TwoLists, sign_of
from padlab.auditing.result import AuditFigures
from padlab.auditing.rows import VideoScore
from padlab.auditing.rules import DecisionRule, parse_point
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
    declined: OneOrMore = None,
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
    """Measure a detector's error rates from its scores, overall and for each group of people.

    The rates are those of ISO/IEC 30107-3, with 95% confidence intervals that treat the subject as
    the sampling unit. The first of these that applies sets the threshold:

    1. `threshold`.
    2. The operating point on `dev`.
    3. The table's own `decision` column, unless `operating_point` is given.
    4. The operating point on the table's dev split.
    5. The operating point on the test rows. The rates are then marked as optimistic.

    Parameters
    ----------
    scores : str, path or data frame
        The score table: a CSV, text, Excel, Parquet or JSON file, or a Polars or pandas frame. It
        needs the columns `label`, and `score` or `decision`. Give `subject` too, since intervals
        and verdicts count people. An empty score is a non-response.
    dev : str, path or data frame, default=None
        A second score table, on which the threshold is chosen.
    threshold : float, default=None
        A fixed threshold, on the scale of the scores. A score equal to it is accepted. It cannot
        be combined with `operating_point`.
    operating_point : str, default=None
        How to choose the threshold: "eer", or a target such as "apcer=0.05" or "bpcer=1%". An
        APCER target applies to the worst attack type. By default it is "eer", unless the table's
        own decisions are counted.
    by : sequence of str, default=()
        The columns whose groups get their own rates and are compared. "skin_tone+sex" crosses two
        columns, and "auto" searches all the attributes for the slices with the most errors.
    merge : str or list of str, default=None
        Values of a column in `by` to join into one group, such as "age=60s,70s".
    require : str, list of str or mapping, default=None
        Upper limits on "apcer", "bpcer", "apnrr" or "bpnrr", such as "apcer=0.05" or
        {"bpcer": 0.1}. An APCER limit must hold for each attack type, and "apcer.mask=0.15"
        replaces it for one. A BPCER limit must hold overall and in each group, and counts a
        non-response as an error. With limits, every column and word needs a declared meaning.
    higher_is : {"bona_fide", "attack"}, default="bona_fide"
        What a higher score means. Scores that look reversed get a warning, and are never flipped.
    margin : float, default=0.01
        Two rates are "equivalent" if their difference is shown to be smaller than this. The
        default is one percentage point.
    labels : str, path or data frame, default=None
        A manifest with the labels, subjects and attributes, for scores that lack them. It then
        defines the test: a test capture that has no row of scores counts as a non-response.
    key : str, default=None
        The column that identifies a capture, and on which `labels` is joined. By default it is
        `path`.
    columns : mapping of str to str, default=None
        Maps padlab's column names to yours, such as {"score": "liveness"}.
    bona_fide_label : str, number or list of them, default=None
        Your labels for bona fide. Words such as "live" and "real" are recognised without this,
        but the meaning of 0 and 1 is never guessed.
    attack_label : str, number or list of them, default=None
        Your labels for attacks. Each of them also becomes an attack type.
    attack_scores : str, path or data frame, default=None
        The attacks' scores, if each class has its own list. `scores` then holds only the bona
        fide, and neither needs a `label` column. It cannot be combined with `labels`.
    failure_code : str, number or list of them, default=None
        What marks a non-response: a score such as -1000, a word, or "COLUMN=WORD". "none" says
        that every number is a real score.
    declined : str or list of str, default=None
        The reasons for which the product declines a capture, and so stops an attack. Under an
        APCER limit, any other attack with no answer counts as accepted.
    where : mapping or list of str, default=None
        Keeps only the test rows with these values, as in {"device": "a"} or ["device=a"]. Dev is
        not filtered, so a threshold from it does not change.
    one_person_per : {"row", "video"}, default=None
        States that each row, or each video, with no subject shows a different person. Otherwise
        verdicts that depend on such rows are withheld.
    encoding : str, default=None
        The encoding of text files that are not Unicode, such as "cp1252". By default it is
        guessed, with a warning.
    rule : {"interval", "observed"}, default="interval"
        What must be within a limit of `require`: the whole 95% confidence interval, or only the
        observed rate. A limit of 0 needs "observed".
    decision_values : mapping of str to str, default=None
        Maps the detector's own words for its decisions to "bona_fide", "attack" or "no_decision",
        and a status that leaves the answer standing to "answered".
    ignore_columns : str or list of str, default=None
        Columns that are irrelevant to the test. padlab neither uses them nor asks about them, and
        the report records that they were ignored.
    exclude : str or list of str, default=None
        Captures to leave out, by their path or `key`. Only those with the code `lab_failure`,
        which means that your scoring function raised an exception, can be excluded.
    matching_names : {"same-person", "different-people"}, default=None
        Whether subjects such as "007" and "7" are one person. By default such names are refused.
    group_thresholds : mapping of str to float, default=None
        Separate thresholds for some values of `group_column`, such as {"dark": 0.4}. Other rows
        use the shared threshold.
    group_column : str, default=None
        The column whose values are the keys of `group_thresholds`. A row's `processed_as`, which
        padlab's own detectors may write, takes precedence.
    on_dev : bool, default=False
        Whether `scores` is itself the dev set. The figures are then marked as optimistic, and no
        requirement can be "met".
    video_score : {"median", "mean"}, default="median"
        How the scores of a video's frames are combined, for the rates per video.

    Returns
    -------
    Audit
        The rates in `overall` and `groups`, the `verdict` on the requirements, and any `warnings`.
        Its `save` and `save_pdf` write a report.

    Raises
    ------
    PadlabError
        If a table cannot be read, or could be read in two ways that give different figures. The
        message says which option settles it.

    Examples
    --------
    >>> import padlab
    >>> result = padlab.audit("runs/a/scores-test.csv", dev="runs/a/scores-dev.csv", by=["device"])
    >>> result.threshold_source, list(result.groups["device"].values)
    ('dev', ['a', 'b'])

    Four people are too few to show a limit of 30%, although the observed rate is within it:

    >>> import polars as pl
    >>> scores = pl.DataFrame({
    ...     "subject": ["ann", "bo", "cy", "di"] * 2,
    ...     "label": ["bona_fide"] * 4 + ["attack"] * 4,
    ...     "score": [0.9, 0.8, 0.7, 0.4, 0.1, 0.2, 0.3, 0.45],
    ... })
    >>> result = padlab.audit(scores, threshold=0.5, require="bpcer=0.3")
    >>> print(result.overall.bpcer, result.verdict)
    25.0% (1/4) not_shown
    """
    required = parse_requirements(as_conditions(require), rule=rule)
    if threshold is not None and operating_point is not None:
        raise PadlabError(
            f"{option('threshold')} and {option('operating_point')} both set the threshold. Give "
            "only one of them.",
            "conflicting_options",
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
        answers=Words(
            as_names(failure_code), as_names(declined), decision_values or {}, bool(required)
        ),
        encoding=encoding,
        ignored=as_names(ignore_columns),
        excluded=as_names(exclude),
        matching_names=matching_names,
    )
    source = scores if attack_scores is None else TwoLists(scores, attack_scores)
    selection, questions = read_selection(source, dev, reading, deciding.sign, on_dev=on_dev)
    selection = with_stated_people(narrowed(selection, as_conditions(where)), one_person_per)
    require_all_used([selection], reading)
    questions += column_questions(selection, by, required, deciding)
    ask(selection.test.name, questions)
    selection, deciding = with_rule(
        selection, deciding, dev_given=dev is not None, has_limits=bool(required)
    )
    if point and selection.decisions_only:
        raise PadlabError(
            f"{selection.test.name} holds pass or fail decisions, so no threshold can be chosen. "
            f"Omit {option('operating_point')}.",
            "no_scores",
        )
    return audit_selection(selection, deciding, by, margin, required, as_names(merge))
