"""Where limits are set, every column needs a declared meaning."""

from collections.abc import Iterator, Mapping, Sequence

from padlab.auditing.columns import asks_for_search, parse_by
from padlab.auditing.reading.questions import Question, examples
from padlab.auditing.reading.suggestions import Suggester
from padlab.auditing.roles import NO_ROLE, role_of
from padlab.auditing.rules import DecisionRule
from padlab.auditing.selection import IGNORED, Selection
from padlab.auditing.slices import attributes_of
from padlab.auditing.transactions import require_sound_attempts
from padlab.metrics.requirements import Requirement
from padlab.support.options import options
from padlab.tables.columns import is_given
from padlab.tables.decisions import truth_of
from padlab.tables.header import column_name, stands_for
from padlab.tables.values import as_names


def column_questions(
    selection: Selection,
    by: Sequence[str],
    required: Sequence[Requirement],
    rule: DecisionRule | None = None,
) -> Iterator[Question]:
    """Yield a question for each column that needs one. The test need not be scored yet."""
    test, frame = selection.test, selection.test.frame
    headers = {own: typed for typed, own in selection.headers.items() if is_given(frame, own)}
    grouped = [column for columns in parse_by(test, by).values() for column in columns]
    unknown = {
        name: header
        for name, header in headers.items()
        if role_of(name, selection, grouped) == NO_ROLE and not name.startswith(IGNORED)
    }
    require_sound_attempts(test, has_limits=bool(required))
    yield from _hidden_decisions(selection, unknown)
    suggester = Suggester(selection, unknown if required else {}, required, rule)
    if required:
        yield from _unconfirmed(selection, headers)
        is_search = unknown and any(asks_for_search(test, name) for name in as_names(by))
        searched = {own.column for own in attributes_of(test, ())} if is_search else set()
        questions = (suggester.for_column(name, is_searched=name in searched) for name in unknown)
        yield from filter(None, questions)
    yield from suggester.for_missing_levels(headers.get("subject", "subject"))


def _unconfirmed(selection: Selection, headers: Mapping[str, str]) -> Iterator[Question]:
    """Ask about headers with several meanings, such as `result`, and about unused decisions."""
    frame = selection.test.frame
    for name in sorted({"decision", "split"} & headers.keys() - set(selection.mapped)):
        if stands_for(column_name(headers[name])):
            about = f"'{headers[name]}' holds {examples(frame[name])}. If it is the {name}"
            yield Question(about, [("columns", (name, headers[name]))])
    unused = selection.labels.headers.get("decision") if selection.labels else None
    if unused and "decision" not in frame.columns:
        yield Question(
            "The labels have decisions, which are not counted. If they are this product's, put "
            f"them in the score table. Otherwise: {options([('ignore_columns', unused)])}"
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
