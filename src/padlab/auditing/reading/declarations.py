"""Where limits are set, every column needs a declared meaning.

What a column looks like only chooses the answer that its question suggests.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from padlab.auditing.columns import MOST_GROUPS, asks_for_search, parse_by, recordings
from padlab.auditing.reading.answers import failure_question
from padlab.auditing.reading.questions import Question, examples
from padlab.auditing.roles import NO_ROLE, role_of
from padlab.auditing.rows import is_accepted
from padlab.auditing.rules import DecisionRule
from padlab.auditing.selection import Selection
from padlab.auditing.slices import attributes_of
from padlab.auditing.transactions import require_sound_attempts
from padlab.metrics.requirements import Requirement
from padlab.support.options import options
from padlab.tables.columns import ATTEMPT, FRAME, INSTRUMENT, MEASURES, TAGS, TRANSACTION, is_given
from padlab.tables.decisions import decision_score, truth_of
from padlab.tables.header import column_name, stands_for
from padlab.tables.labels import ATTACK
from padlab.tables.ranges import measurements
from padlab.tables.sharing import personal_values, stands_for_subject
from padlab.tables.values import as_names

_CONDITIONS = ("device", "camera", *MEASURES, *TAGS)
"""These names say that a column describes the capture, and so does not name transactions."""
_TRIES = ("subject", "attack_type")


def column_questions(
    selection: Selection,
    by: Sequence[str],
    required: Sequence[Requirement],
    rule: DecisionRule | None = None,
) -> Iterator[Question]:
    """Yield a question for each column that needs one. The test need not be scored yet."""
    test, frame, has_limits = selection.test, selection.test.frame, bool(required)
    headers = {own: typed for typed, own in selection.headers.items() if own in frame.columns}
    grouped = [column for columns in parse_by(test, by).values() for column in columns]
    unknown = {
        name: header
        for name, header in headers.items()
        if role_of(name, selection, grouped) == NO_ROLE and is_given(frame, name) and name[0] != "_"
    }
    require_sound_attempts(test, has_limits=has_limits)
    yield from _hidden_decisions(selection, unknown)
    if not has_limits:
        unknown = {}
    for name in ("decision", "split") if has_limits else ():
        # Headers such as `result` and `phase` have other meanings too.
        if (
            stands_for(column_name(header := headers.get(name, "")))
            and name not in selection.mapped
        ):
            about = f"'{header}' holds {examples(frame[name])}. If it is the {name}"
            yield Question(about, [("columns", (name, header))])
    searched = set()
    if unknown and any(asks_for_search(test, name) for name in as_names(by)):
        searched = {attribute.column for attribute in attributes_of(test, ())}
    tries = (
        _repeated_tries(frame)
        if unknown or (has_limits and is_given(frame, FRAME))
        else frame.clear()
    )
    roles = _retry_roles(tries, [name for name in unknown if not _names_people(frame, name)])
    subject = headers.get("subject", "subject")

    def gathering(about: str, role: str, name: str, header: str) -> Question:
        """Suggest a column as the video or the transaction, unless that could forgive errors."""
        answer = ("columns", (role, header))
        if not _may_forgive(selection, name, required, rule):
            return Question(about, [answer])
        return Question(f"{about}, and only then: {options([answer])}. That lowers the BPCER.")

    for name, header in unknown.items():
        about = f"'{header}' holds {examples(frame[name])}."
        if question := failure_question(frame, name, header, selection.decisions_only):
            yield question
        elif _looks_like_decisions(frame, name):
            yield Question(
                f"{about} If it holds the decisions", [("columns", ("decision", header))]
            )
        elif "score" in name and measurements(frame[name]) is not None:
            choice = options([("ignore_columns", header)])
            yield Question(f"{about} Give a further attempt a row of its own. Otherwise: {choice}")
        elif (role := roles.get(name)) in (TRANSACTION, "video"):
            about += f" Several attacks of one person share a value. If each names one {role}"
            yield gathering(about, str(role), name, header)
        elif role or name not in searched or _may_tell_of_retries(frame, tries, name):
            yield _suggestion(frame, name, header, role)
    if (
        has_limits
        and selection.labels
        and "decision" in selection.labels.headers
        and "decision" not in frame
    ):
        choice = options([("ignore_columns", selection.labels.headers["decision"])])
        yield Question(
            "The labels have decisions, which are not counted. If they are this product's, put "
            f"them in the score table. Otherwise: {choice}"
        )
    is_numbered = is_given(frame, ATTEMPT) and frame[ATTEMPT].drop_nulls().n_unique() > 1
    mentions = len(tries) and any(re.search("retr[yi]|attempt", name) for name in unknown)
    if not (is_given(frame, TRANSACTION) or TRANSACTION in roles.values()) and (
        is_numbered or mentions or ATTEMPT in roles.values()
    ):
        about = "Attempts are marked, but no column says which belong to one transaction."
        about += " If each person had one transaction for each type of attack"
        yield gathering(about, TRANSACTION, "subject", subject)
    if is_given(tries, FRAME) and not (is_given(frame, "video") or "video" in roles.values()):
        about = "Frames are numbered, but no column says which belong to one video."
        about += " If each person has one video in a folder, for each type of attack"
        yield gathering(about, "video", "subject", subject)


def _may_forgive(
    selection: Selection, column: str, required: Sequence[Requirement], rule: DecisionRule | None
) -> bool:
    """Return whether gathering the live rows by a column could turn a BPCER limit into "met"."""
    limit = next((own.limit for own in required if own.metric == "bpcer"), None)
    live = selection.test.frame.filter(pl.col("label") != ATTACK).drop_nulls(column)
    if limit is None or live.n_unique(list({"subject", column})) == live.height:
        return False
    threshold = None if rule is None or rule.threshold is None else rule.sign * rule.threshold
    threshold = 0.5 if selection.decisions_only else threshold
    return (
        threshold is None
        or live.select(~is_accepted(threshold)).sum().item() > len(live) * limit / 2
    )


def _hidden_decisions(selection: Selection, unknown: Mapping[str, str]) -> Iterator[Question]:
    """Ask about a true-or-false column if the scores may be the confidence in either class."""
    frame = selection.test.frame
    if not unknown or "score" not in frame.columns or is_given(frame, "decision"):
        return
    scores = frame["score"].drop_nans()
    if scores.is_between(0.5, 1).all() or scores.is_between(50, 100).all():
        for name, header in unknown.items():
            if set(map(truth_of, frame[name].drop_nulls().unique().head(3))) == {True, False}:
                yield Question(
                    "Every score is in the upper half of its scale, so it may be the confidence in "
                    f"whichever class was chosen. If '{header}' holds the decisions",
                    [("columns", ("decision", header))],
                )


def _repeated_tries(frame: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each attack of a type of which its subject has several."""
    attacks = frame.filter(pl.col("label") == ATTACK)
    videos = recordings(attacks)
    attacks = attacks.filter(videos.is_null() | videos.is_first_distinct())
    return attacks.filter(pl.struct(_TRIES).is_duplicated())


def _may_tell_of_retries(frame: pl.DataFrame, tries: pl.DataFrame, name: str) -> bool:
    """Return whether a column could mark retries, as a trait that many people share cannot."""
    if name in _CONDITIONS or not tries[name].count():
        return False
    is_number = measurements(frame[name]) is not None
    return not _is_trait(frame, name) or (not is_number and bool(personal_values(frame, name)))


def _looks_like_decisions(frame: pl.DataFrame, name: str) -> bool:
    """Return whether a column's two words read as accepting and rejecting."""
    words = frame[name].drop_nulls().unique()
    if len(words) != 2 or is_given(frame, "decision") or "score" not in frame.columns:
        return False
    usual = frame.group_by("label").agg(pl.col(name).mode().sort().first())[name]
    is_telling = usual.n_unique() == 2 or re.search("live|real|spoof|fake|accept|pass|verif", name)
    return set(map(decision_score, words)) == {0, 1} or (
        set(map(truth_of, words)) == {True, False}
        and bool(is_telling)
        and not frame[name].has_nulls()
    )


def _is_trait(frame: pl.DataFrame, name: str) -> bool:
    return frame.n_unique(["subject", name]) == frame["subject"].n_unique()


def _names_people(frame: pl.DataFrame, name: str) -> bool:
    return frame[name].str.contains("[@ ]").all() and stands_for_subject(frame, name)


def _retry_roles(tries: pl.DataFrame, unknown: Sequence[str]) -> dict[str, str]:
    """Pick the columns that look most like the transaction and the number of the attempt."""
    names = [name for name in unknown if name not in _CONDITIONS and tries[name].count()]
    sizes = {name: tries.n_unique([*_TRIES, name]) for name in names}
    small = [str(number) for number in range(11)]
    counters = [
        name
        for name in names
        if tries[name].is_in(small).all() and sizes[name] > tries.n_unique(_TRIES)
    ]
    # An id has digits, or else so many values that it cannot name groups.
    shared = [
        name
        for name in names
        if sizes[name] < tries.height
        and (tries[name].str.contains("[0-9]").all() or tries[name].n_unique() > MOST_GROUPS)
    ]
    roles = {}
    if shared and not is_given(tries, TRANSACTION):
        # An id belongs to one person. Among such columns, the one that gathers most is strictest.
        ids = [n for n in shared if tries.n_unique(["subject", n]) == tries[n].n_unique()]
        has_loose_frames = is_given(tries, FRAME) and not is_given(tries, "video")
        roles[min(ids or shared, key=sizes.__getitem__)] = (
            "video" if has_loose_frames else TRANSACTION
        )
    keys = [*_TRIES, *roles, *{TRANSACTION} & set(tries.columns)]
    counters = [name for name in counters if name not in roles]
    counters = [name for name in counters if tries.n_unique([*keys, name]) == tries.height]
    return roles | dict.fromkeys([] if is_given(tries, ATTEMPT) else counters[:1], ATTEMPT)


def _suggestion(frame: pl.DataFrame, name: str, header: str, role: str | None) -> Question:
    cells = frame[name]
    about, count = f"'{header}' holds {examples(cells)}.", cells.drop_nulls().n_unique()
    if role == ATTEMPT:
        return Question(f"{about} If it numbers the attempts", [("columns", (role, header))])
    is_id = count == frame.height > 2 or _names_people(frame, name)
    is_group = count <= MOST_GROUPS
    if measurements(cells) is not None:  # An age is a trait, and a time in milliseconds is not.
        is_group = name in _CONDITIONS or _is_trait(frame, name)
    if is_group and not is_id:
        return Question(f"{about} If it names groups or conditions", [("by", header)])
    is_on_attacks = frame.filter(cells.is_not_null())["label"].eq(ATTACK).all()
    if (
        not is_id
        and is_on_attacks
        and measurements(cells) is None
        and not is_given(frame, INSTRUMENT)
    ):
        return Question(f"{about} If it names instruments", [("columns", (INSTRUMENT, header))])
    return Question(f"{about} If it has no bearing on the test", [("ignore_columns", header)])
