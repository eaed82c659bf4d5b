"""What a detector answered for each row: a number, a decision, or nothing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from http import HTTPStatus

import polars as pl

from padlab.auditing.reading.questions import Answer, Question, examples
from padlab.auditing.roles import STATUS_COLUMNS
from padlab.auditing.selection import DECLINED, QUALITY_CODE, STATED_REASON, is_quality_check
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables.columns import ROW
from padlab.tables.decisions import (
    decision_of_truth,
    decision_score,
    is_all_clear,
    is_blank,
    is_failure,
    is_non_response,
    truth_of,
)
from padlab.tables.header import column_name
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.tables.names import name_key
from padlab.tables.read import Table
from padlab.tables.values import parse_numbers

NO_CODES = "none"
"""Given as the failure code, this says that every number in the table is a real score."""
IN_PERCENT = "_in_percent"
"""A column that exists if the scores were written as percentages. They are read as fractions."""
IN_LABELS = "_in_labels_"
"""The prefix of a status column that was copied from the labels."""
_NO_DECISION, _ANSWERED, _ANY_WORD, _BLANK = "no_decision", "answered", "*", "(blank)"
_MEANINGS = (BONA_FIDE, ATTACK, _NO_DECISION, _ANSWERED)
_NAN = float("nan")
_MOST_ASKED = 12
_HTTP_ERRORS = {str(status.value) for status in HTTPStatus if status >= 400}
_COMMON_ERROR_CODES = (-99, -100, *(s * n for n in (255, 999, 1000, 9999, 99999) for s in (1, -1)))


@dataclass(frozen=True)
class Words:
    """What the user has declared of the words in a table."""

    failure_codes: Sequence[str] = ()
    declined: Sequence[str] = ()
    decision_values: Mapping[str, str] = field(default_factory=dict)
    has_limits: bool = False
    """With limits, a word beside an answer needs a meaning even if it looks like a failure."""

    @property
    def declared(self) -> dict[str, list[str]]:
        """Return the declared words under their meanings."""
        found = {_NO_DECISION: list(self.failure_codes), "declined": list(self.declined)}
        for word, meaning in self.decision_values.items():
            found.setdefault(column_name(meaning), []).append(word)
        if NO_CODES in found[_NO_DECISION]:
            found[_NO_DECISION].remove(NO_CODES)
        return found

    def meaning(self, word: str) -> str | None:
        own = (m for w, m in self.decision_values.items() if name_key(w) == name_key(word))
        return column_name(meaning) if (meaning := next(own, None)) else None

    @property
    def named_columns(self) -> list[str]:
        """Return the columns that a code such as COLUMN=WORD names."""
        named = (own.partition("=") for own in (*self.failure_codes, *self.declined))
        return [column_name(column) for column, equals, _ in named if equals]

    def status_columns(self, table: Table) -> list[str]:
        """List padlab's own status columns that the table has, and those that a code names."""
        names = [
            c for c in (*STATUS_COLUMNS, *self.named_columns) if c not in ("score", "decision")
        ]
        both = dict.fromkeys((*(IN_LABELS + name for name in names), *names))
        return [name for name in both if name in table.frame.columns]

    def names(self, codes: Sequence[str], column: str, word: str) -> bool:
        """Return whether one of the codes, each a WORD or COLUMN=WORD, names this cell."""
        is_plain = column in ("score", "decision") or not is_all_clear(word, column)
        for own, _, named in (code.rpartition("=") for code in codes if code != NO_CODES):
            if own and column_name(own) != column.removeprefix(IN_LABELS):
                continue
            if named == _ANY_WORD and is_plain and not self.meaning(word):
                return True
            if name_key(named) == name_key(word) and (own or is_plain):
                return True
        return False


def with_answers(table: Table, words: Words) -> tuple[Table, bool, list[Question]]:
    """Parse `score` into numbers, with NaN for a non-response, and mark the declined rows.

    Return the table, whether it held only pass-or-fail decisions, which become 1 and 0, and the
    questions about its words. A row with a word in question is read as a non-response meanwhile.
    """
    if wrong := [
        own for own in words.decision_values.values() if column_name(own) not in _MEANINGS
    ]:
        raise PadlabError(
            f"{option('decision_values')} must map each word to one of {listing(_MEANINGS)}; got "
            f"'{wrong[0]}'.",
            "bad_option",
        )
    table = _with_plain_numbers_parsed(table)
    statuses, codes = words.status_columns(table), [*words.failure_codes, *words.declined]
    if words.has_limits:  # Beside `OK`, a blank may be what marks a failure.
        gaps = [name for name in statuses if 0 < table.frame[name].null_count() < len(table.frame)]
        table = table.with_columns(pl.col(gaps).fill_null(_BLANK))

    def is_named(column: str, word: str) -> bool:
        return words.names(codes, column, word) or words.meaning(word) == _NO_DECISION

    def is_reason(column: str, word: str) -> bool:
        if column in statuses:
            return is_named(column, word) or (
                not is_all_clear(word, column) and truth_of(word) is None
            )
        return is_named(column, word) or (is_non_response(word) and not is_blank(word))

    failed, declined, reasons = (
        _first_word(table.frame, [*statuses, "decision", "score"], test)
        for test in (is_named, lambda *cell: words.names(words.declined, *cell), is_reason)
    )
    typed, table = table, _in_known_words(table, words)
    column = _decision_column(table)
    accepted = _first_word(table.frame, ["decision", "score"], lambda _, w: decision_score(w) == 1)
    errors = [name for name in statuses if name not in ("code", "reason")]
    has_no_error = _first_word(table.frame, errors, is_reason).is_null()
    # padlab's codes yield to what the user declares, and its detectors always give scores.
    is_check = is_quality_check(table.frame) & has_no_error & failed.is_null() & accepted.is_null()
    unmapped = _first_word(
        table.frame, [] if column else ["code"], lambda _, w: not words.meaning(w)
    )
    table = _as_non_responses(table, failed.is_not_null()).with_columns(
        reasons.alias(STATED_REASON),
        (declined.is_not_null() & accepted.is_null()).alias(DECLINED),
        pl.when(is_check).then(unmapped).alias(QUALITY_CODE),
    )
    questions = list(_decision_questions(typed, table, words, column))
    if column:
        unknown = _first_word(table.frame, [column], lambda _, w: decision_score(w) is None)
        table = _as_non_responses(table, unknown.is_not_null())
        table = table.with_columns(decisions_as_scores(table, column).alias("score"))
    else:
        table = _with_numbers(table, words)
        if NO_CODES not in words.failure_codes:
            questions += _likely_codes(table.frame["score"].drop_nans())
    for name in statuses:
        table, asked = _with_status(table, name, words, decisions_only=bool(column))
        questions += asked
    table = table.with_columns(pl.col(DECLINED) | pl.col(QUALITY_CODE).is_not_null())
    return table, bool(column), questions


def _with_plain_numbers_parsed(table: Table) -> Table:
    """Parse the scores at once if all are numbers, so that they need not be searched for words."""
    if table.frame.schema.get("score") != pl.String:
        return table
    cells = table.frame["score"]
    numbers = cells.cast(pl.Float64, strict=False)
    has_decimals = cells.head(100).str.contains(r"\.[0-9]").any()
    is_plain = has_decimals and numbers.null_count() == cells.null_count()
    return table.with_columns(numbers) if is_plain and not numbers.is_infinite().any() else table


def _first_word(
    frame: pl.DataFrame, columns: Sequence[str], test: Callable[[str, str], bool]
) -> pl.Series:
    """Return each row's first word that passes the test, which is given its column too."""
    found = [pl.repeat(None, pl.len(), dtype=pl.String)]
    for column in (name for name in columns if frame.schema.get(name) == pl.String):
        cells = frame[column]
        if column == "score":
            cells = cells.filter(cells.cast(pl.Float64, strict=False).is_null())
            cells = cells.filter(cells.str.contains("^[^0-9]+$|[A-Za-z]{3}"))
        if passing := [word for word in cells.drop_nulls().unique() if test(column, word)]:
            found.append(pl.when(pl.col(column).is_in(passing)).then(column))
    return frame.select(pl.coalesce(found)).to_series()


def _as_non_responses(table: Table, failed: pl.Series) -> Table:
    """Blank the answers of the failed rows, whose scores are only placeholders such as 0."""
    answers = [c for c in ("score", "decision") if c in table.frame.columns and failed.any()]
    table = table.with_columns(*(pl.when(~failed).then(c).alias(c) for c in answers))
    is_parsed = table.frame.schema.get("score") == pl.Float64
    return table.with_columns(pl.col("score").fill_null(_NAN)) if is_parsed else table


def _in_known_words(table: Table, words: Words) -> Table:
    """Put padlab's decisions in place of the user's own words, and of True and False."""
    column = "decision" if "decision" in table.frame.columns else "score"
    if table.frame.schema.get(column) != pl.String:
        return table
    cells, header = table.frame[column], table.headers.get(column, column)
    if column == "score" and cells.head(100).str.contains(r"\.[0-9]").any():
        return table
    meanings = {
        word: meaning
        for word in cells.drop_nulls().unique()
        if (meaning := words.meaning(word) or decision_of_truth(word, header))
    }
    return table.with_columns(cells.replace(meanings)) if meanings else table


def _decision_column(table: Table) -> str | None:
    """Return the column that holds pass or fail, or None if the table has numeric scores."""
    frame = table.frame
    if "score" not in frame.columns or frame["score"].null_count() == frame.height:
        if "decision" in frame.columns:
            return "decision"
        table.require("score")
    elif frame["score"].dtype == pl.String:
        cells = frame["score"].drop_nulls()
        opening = [decision_score(word) for word in cells.head(100)]
        if None not in opening and not cells.str.contains("^[0-9.,+-]*[0-9]$").any():
            return "score" if any(decision_score(w) in (0, 1) for w in cells.unique()) else None
    return None


def _decision_questions(
    typed: Table, table: Table, words: Words, deciding: str | None
) -> Iterator[Question]:
    """Ask about the decisions that are not padlab's own words, and were not declared."""
    column = deciding or "decision"
    if column not in table.frame.columns:
        return
    cells, header = table.frame[column], table.headers.get(column, column)
    meanings = {word: decision_score(word) for word in cells.drop_nulls().unique().sort()}
    unknown = [word for word, meaning in meanings.items() if meaning is None]
    if deciding and len(unknown) > _MOST_ASKED:
        about = f"'{header}' holds {examples(cells)}, which are not decisions. If they are scores"
        yield Question(about, [("columns", ("score", header))])
        return
    if words.has_limits or (deciding and 0 not in meanings.values()):
        unknown += [w for w in meanings if is_non_response(w) and column_name(w) != _NO_DECISION]
        unknown = [word for word in unknown if not is_blank(word)]
        # Beside `rejected`, a word such as `failed` may well mean that there was no answer.
        as_typed = typed.frame[column].filter(cells.is_not_null()).unique().sort()
        rejections = [word for word in as_typed if decision_score(word) == 0]
        if len(set(map(name_key, rejections))) > 1:
            unknown += [w for w in rejections if not words.meaning(w) and column_name(w) != ATTACK]
    elif not deciding and len({*map(name_key, unknown), *set(meanings.values()) & {0, 1}}) <= 2:
        return  # The scores decide, and two kinds of decision leave no room for a failure.
    if len(meanings) > 1 and set(meanings.values()) == {None}:
        each = " ".join(option("decision_values", {word: "MEANING"}) for word in unknown)
        yield Question(f"'{header}' holds {examples(cells)}. Give each its meaning: {each}")
        return
    for word in unknown[:_MOST_ASKED]:
        yield Question(
            f"'{header}' holds '{word}', first in row {table.frame[ROW].filter(cells == word)[0]}. "
            "If that means neither accepted nor rejected",
            [("decision_values", (word, _NO_DECISION))],
        )


def _with_numbers(table: Table, words: Words) -> Table:
    """Parse the scores. A word for a failure, or a declared number, is a non-response."""
    failed = _first_word(
        table.frame,
        ["decision", "score"],
        lambda column, word: (
            is_non_response(word) or (column == "score" and column_name(word).startswith("fail"))
        ),
    )
    table = _as_non_responses(table, failed.is_not_null())
    cells = table.frame["score"]
    if cells.dtype == pl.String and cells.str.ends_with("%").any():
        table = _with_fractions(table)
    scores = parse_numbers(table, "score")
    declined, coded = (
        scores.is_in(
            pl.Series(own, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls().to_list()
        )
        for own in (words.declined, [*words.failure_codes, *words.declined])
    )
    table = table.with_columns(scores)
    if coded.any():
        code = pl.when(coded).then(pl.format("score {}", "score").str.strip_suffix(".0"))
        table = table.with_columns(
            pl.coalesce(STATED_REASON, code),
            pl.col(DECLINED) | declined,
            pl.when(~coded).then(QUALITY_CODE).alias(QUALITY_CODE),
        )
    return _as_non_responses(table, coded)


def _with_fractions(table: Table) -> Table:
    cells = pl.col("score")
    table.refuse(
        ~cells.str.ends_with("%") & cells.str.contains("[1-9]"),
        "score",
        "has no percent sign, and other scores have one. Write them all the same way.",
        "ambiguous_number",
    )
    table = table.with_columns(cells.str.replace(r"\s*%$", ""))
    fractions = parse_numbers(table, "score").map_elements(from_percent, pl.Float64)
    return table.with_columns(fractions, pl.lit(True).alias(IN_PERCENT))


def from_percent(number: float) -> float:
    """Divide by 100 in decimal arithmetic, so that 80.1% becomes exactly the float 0.801."""
    return float(Decimal(repr(number)).scaleb(-2))


def _with_status(
    table: Table, column: str, words: Words, *, decisions_only: bool
) -> tuple[Table, list[Question]]:
    """Ask about the undeclared words of a status column that stand beside an answer.

    Without limits, a word for a failure beside a filler score is simply a non-response.
    """
    name = column.removeprefix(IN_LABELS)
    header, decided = (
        table.headers.get(name, name),
        _first_word(table.frame, ["decision"], lambda *_: True),
    )
    rows = table.frame.filter(pl.col("score").is_not_nan() | decided.is_not_null())
    found = rows[column].drop_nulls().unique().sort()
    open_words = {word for word in found if not is_all_clear(word, name)}
    if words.has_limits and len(found) > 1 and not decisions_only:
        open_words |= set(_filler_values(rows, column))
    open_words = {word for word in open_words if words.meaning(word) != _ANSWERED}
    if not open_words:
        return table, []
    rows = rows.filter(pl.col(column).is_in(open_words))
    accepts = _first_word(rows, ["decision"], lambda _, word: decision_score(word) == 1)
    is_real = accepts.is_not_null() | (rows["score"] == 1 if decisions_only else ~_is_round(rows))
    fillers = open_words - set(rows[column].filter(is_real))
    failures = {word for word in open_words if "error" in name or _looks_failed(word)}
    if not words.has_limits:
        is_note = name in ("code", "reason")
        failures = set() if is_note else failures
        open_words = (failures - fillers) | (
            set() if is_note or decisions_only else fillers - failures
        )
        fillers &= open_words | failures
    suspects = sorted((failures | fillers) & open_words)
    answers: list[Answer] = [("failure_code", f"{header}={word}") for word in suspects]
    answers += [("decision_values", (word, _ANSWERED)) for word in sorted(open_words - {*suspects})]
    if len(answers) > _MOST_ASKED:
        answers = [("failure_code", f"{header}=*") if suspects else ("ignore_columns", header)]
    about = f"'{header}' holds {examples(table.frame[column])}, and stands beside answers. If "
    about += f"{examples(pl.Series(suspects))} means no answer" if suspects else "they all count"
    failed = table.frame[column].is_in(failures | fillers).fill_null(False)
    return _as_non_responses(table, failed), [Question(about, answers)] if answers else []


def failure_question(
    frame: pl.DataFrame, column: str, header: str, decisions_only: bool
) -> Question | None:
    """Ask about a column if some of its values read as failures, or stand beside a filler score."""
    if "score" not in frame.columns:
        return None
    rows = frame.select("score", column).drop_nans("score")
    values = rows[column].drop_nulls().unique().sort()
    is_many = len(values) > _MOST_ASKED
    suspects = [word for word in values.head(_MOST_ASKED) if _looks_failed(word, codes=not is_many)]
    if not decisions_only:
        filled = rows.with_columns(pl.col(column).is_not_null())
        suspects += [*values.head(1)] if True in _filler_values(filled, column) else []
        suspects += [] if is_many else list(_filler_values(rows, column).drop_nulls())
    if not suspects:
        return None
    answers: list[Answer] = [("failure_code", f"{header}=*")]
    if not is_many:
        others = (
            word for word in values if word not in suspects and not is_all_clear(word, column)
        )
        answers = [("failure_code", f"{header}={word}") for word in values if word in suspects]
        answers += [("decision_values", (word, _ANSWERED)) for word in others]
    about = f"'{header}' holds {examples(frame[column])}. If {examples(pl.Series(suspects))}"
    return Question(f"{about} {'and the like mean' if is_many else 'means'} no answer", answers)


def _looks_failed(word: str, *, codes: bool = True) -> bool:
    return is_failure(word) or (codes and word in _HTTP_ERRORS)


def _filler_values(rows: pl.DataFrame, column: str) -> pl.Series:
    """Return the values whose rows all have one round score, if other scores are not round."""
    rows = rows.select("score", value=column, is_round=_is_round(rows))
    if rows["is_round"].all() or not rows["is_round"].any():
        return rows["value"].clear()
    is_filler = pl.all("is_round") & (pl.n_unique("score") == 1) & (pl.len() > 2)
    return rows.group_by("value").agg(is_filler=is_filler).filter("is_filler")["value"].sort()


def _is_round(rows: pl.DataFrame) -> pl.Series:
    """Test for round scores, such as 0, 1, 100 or -1, that programs write for a missing one."""
    score = rows["score"]
    return (
        score.is_nan()
        | score.is_in([0.0, 0.5, 1.0])
        | (score % 50 == 0)
        | ((score < 0) & (score % 1 == 0))
    )


def _likely_codes(scores: pl.Series) -> Iterator[Question]:
    """Ask about the scores that look like error codes.

    Those are a few negative integers on a scale that otherwise starts at zero, or a common code,
    such as 9999, that lies far from the other scores.
    """
    below, above, codes = scores.filter(scores < 0), scores.filter(scores >= 0), []
    if len(below) and len(above) and (below == below.round()).all():
        found, top = below.unique().sort().to_list(), above.to_numpy().max()
        plain_scale = top <= 1 or top > 10 or len(below) > len(found)
        codes = found if len(found) <= 3 and above.n_unique() > len(found) and plain_scale else []
    is_code = scores.is_in([float(code) for code in _COMMON_ERROR_CODES])
    if not codes and is_code.any() and (rest := scores.filter(~is_code)).n_unique() > 1:
        low, high = rest.to_numpy().min(), rest.to_numpy().max()
        is_near = scores.is_between(low - 3 * (high - low), high + 3 * (high - low))
        codes = scores.filter(is_code & ~is_near).unique().sort().to_list()
    if shown := [f"{code:g}" for code in codes]:
        yield Question(
            f"The score {listing(shown)} lies apart from all the others. If every number is a real "
            f"score, give {NO_CODES} as the failure code. If this one is an error code",
            [("failure_code", code) for code in shown],
        )


def decisions_as_scores(table: Table, column: str) -> pl.Series:
    cells = table.frame[column]
    meanings = {word: decision_score(word) for word in cells.drop_nulls().unique()}
    scores = cells.replace_strict(meanings, default=None, return_dtype=pl.Float64)
    table.refuse(
        cells.is_not_null() & scores.is_null(),
        column,
        f"is not a decision. Say what it means with "
        f"{option('decision_values', {'WORD': 'MEANING'})}, where MEANING is bona_fide, attack or "
        f"no_decision. To use the scores instead, give {option('threshold')}.",
    )
    return scores.cast(pl.Float64).fill_null(_NAN)
