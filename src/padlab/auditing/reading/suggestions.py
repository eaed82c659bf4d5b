"""Which answer a question about an undeclared column suggests.

What a column looks like only words its question, and never answers it.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl
from propcache.api import cached_property

from padlab.auditing.columns import MOST_GROUPS, recordings
from padlab.auditing.reading.answers import failure_question
from padlab.auditing.reading.questions import Question, examples
from padlab.auditing.rows import is_accepted
from padlab.auditing.rules import DecisionRule
from padlab.auditing.selection import Selection
from padlab.metrics.requirements import Requirement
from padlab.support.options import options
from padlab.tables.columns import ATTEMPT, FRAME, INSTRUMENT, MEASURES, TAGS, TRANSACTION, is_given
from padlab.tables.decisions import decision_score, truth_of
from padlab.tables.labels import ATTACK
from padlab.tables.ranges import measurements
from padlab.tables.sharing import personal_values, stands_for_subject

_CONDITIONS = ("device", "camera", *MEASURES, *TAGS)
"""The names which say that a column describes the capture, and so does not name transactions."""
_TRIES = ("subject", "attack_type")


@dataclass(frozen=True)
class Suggester:
    selection: Selection
    unknown: Mapping[str, str]
    """The undeclared columns, with their headers."""
    required: Sequence[Requirement]
    rule: DecisionRule | None

    @cached_property
    def _tries(self) -> pl.DataFrame:
        """A row for each attack of a type of which its subject has several."""
        attacks = self.selection.test.frame.filter(pl.col("label") == ATTACK)
        videos = recordings(attacks)
        attacks = attacks.filter(videos.is_null() | videos.is_first_distinct())
        return attacks.filter(pl.struct(_TRIES).is_duplicated())

    @cached_property
    def _roles(self) -> dict[str, str]:
        names = [own for own in self.unknown if not _names_people(self.selection.test.frame, own)]
        return _retry_roles(self._tries, names) if names else {}

    def for_column(self, name: str, *, is_searched: bool) -> Question | None:
        """Return the question about a column, or None if the search for slices declares it."""
        frame, header, role = self.selection.test.frame, self.unknown[name], self._roles.get(name)
        about = f"'{header}' holds {examples(frame[name])}."
        if question := failure_question(frame, name, header, self.selection.decisions_only):
            return question
        if _looks_like_decisions(frame, name):
            about += " If it holds the decisions"
            return Question(about, [("columns", ("decision", header))])
        if "score" in name and measurements(frame[name]) is not None:
            choice = options([("ignore_columns", header)])
            return Question(f"{about} Give a further attempt a row of its own. Otherwise: {choice}")
        if role == ATTEMPT:
            return Question(f"{about} If it numbers the attempts", [("columns", (role, header))])
        if role:
            about += f" Several attacks of one person share a value. If each names one {role}"
            return self._gathering(about, role, name, header)
        if is_searched and not _may_tell_of_retries(frame, self._tries, name):
            return None
        return _group_or_nothing(frame, name, header, about)

    def for_missing_levels(self, subject: str) -> Iterator[Question]:
        """Ask about attempts that have no transaction, and frames that have no video."""
        frame, suggested = self.selection.test.frame, self._roles.values()
        is_numbered = is_given(frame, ATTEMPT) and frame[ATTEMPT].drop_nulls().n_unique() > 1
        is_mentioned = any(re.search("retr[yi]|attempt", name) for name in self.unknown)
        has_attempts = is_numbered or ATTEMPT in suggested or (is_mentioned and len(self._tries))
        if has_attempts and not (is_given(frame, TRANSACTION) or TRANSACTION in suggested):
            about = "Attempts are marked, but no column says which belong to one transaction."
            about += " If each person had one transaction for each type of attack"
            yield self._gathering(about, TRANSACTION, "subject", subject)
        has_videos = is_given(frame, "video") or "video" in suggested
        if self.required and is_given(frame, FRAME) and not has_videos and len(self._tries):
            about = "Frames are numbered, but no column says which belong to one video."
            about += " If each person has one video in a folder, for each type of attack"
            yield self._gathering(about, "video", "subject", subject)

    def _gathering(self, about: str, role: str, name: str, header: str) -> Question:
        """Suggest a column as the video or the transaction, unless that could forgive errors."""
        answer = ("columns", (role, header))
        if not self._may_forgive(name):
            return Question(about, [answer])
        return Question(f"{about}, and only then: {options([answer])}. That lowers the BPCER.")

    def _may_forgive(self, column: str) -> bool:
        """Return whether gathering the live rows by a column could earn a BPCER limit its pass."""
        limit = next((own.limit for own in self.required if own.metric == "bpcer"), None)
        live = self.selection.test.frame.filter(pl.col("label") != ATTACK).drop_nulls(column)
        if limit is None or live.n_unique(list({"subject", column})) == live.height:
            return False
        if self.selection.decisions_only:
            threshold = 0.5
        elif self.rule and self.rule.threshold is not None:
            threshold = self.rule.sign * self.rule.threshold
        else:
            return True
        return bool(live.select(~is_accepted(threshold)).sum().item() > len(live) * limit / 2)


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


def _group_or_nothing(frame: pl.DataFrame, name: str, header: str, about: str) -> Question:
    cells = frame[name].drop_nulls()
    is_id = cells.n_unique() == frame.height > 2 or _names_people(frame, name)
    if measurements(cells) is not None:  # An age is a trait, and a time in milliseconds is not.
        is_group, is_instrument = name in _CONDITIONS or _is_trait(frame, name), False
    else:
        is_group = cells.n_unique() <= MOST_GROUPS
        is_instrument = frame.drop_nulls(name)["label"].eq(ATTACK).all()
    if is_group and not is_id:
        return Question(f"{about} If it names groups or conditions", [("by", header)])
    if is_instrument and not is_id and not is_given(frame, INSTRUMENT):
        return Question(f"{about} If it names instruments", [("columns", (INSTRUMENT, header))])
    return Question(f"{about} If it has no bearing on the test", [("ignore_columns", header)])
