"""What a detector answered for each row: a number, a decision, or nothing."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import partial

import polars as pl

from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables.decisions import (
    decision_of_truth,
    decision_score,
    is_blank,
    is_failure,
    is_non_response,
)
from padlab.tables.header import column_name
from padlab.tables.labels import ATTACK, BONA_FIDE
from padlab.tables.names import name_key
from padlab.tables.read import Table
from padlab.tables.values import NO_VALUE, find_column, parse_numbers

NO_CODES = "none"
"""Given as the failure code, this says that every number in the table is a real score."""

STATED_REASON = "_stated_reason"
"""This column holds the detector's reason for a non-response. It is null if none was given."""
IN_PERCENT = "_in_percent"
"""This column exists if the scores were written as percentages. They are read as fractions."""
DECISIONS = (BONA_FIDE, ATTACK, "no_decision")
_NAN = float("nan")
_NO_ERROR_WORDS = {"0", "ok", "none", "null", "nan", "no", "false", "success", "no_error", "200"}
_COMMON_ERROR_CODES = (
    -99,
    -100,
    *(sign * n for n in (255, 999, 1000, 9999, 99999) for sign in (1, -1)),
)


def _reports_an_error(word: str) -> bool:
    return word not in NO_VALUE and column_name(word).removesuffix(".0") not in _NO_ERROR_WORDS


FAILURE_COLUMNS: dict[str, Callable[[str], bool]] = {
    "decision": is_non_response,
    "status": is_failure,
    "error": _reports_an_error,
    "error_code": _reports_an_error,
    "error_message": _reports_an_error,
}


def with_answers(
    table: Table, codes: Sequence[str], decision_values: Mapping[str, str]
) -> tuple[Table, bool]:
    """Parse `score` into numbers, with NaN for a non-response.

    Return the table, and whether it held only pass-or-fail decisions. Those become 1 and 0.
    """
    table = _in_known_words(table, decision_values)
    stated = _stated_failures(table, codes)
    decision_column = _decision_column(table)
    table = table.with_columns(_reasons(table.frame, stated).alias(STATED_REASON))
    _refuse_answered_failures(table, stated)
    table = _as_non_responses(
        table, _first_matching_word(table.frame, FAILURE_COLUMNS, stated).is_not_null()
    )
    if decision_column:
        return table.with_columns(decisions_as_scores(table, decision_column).alias("score")), True
    _require_plain_decisions(table)
    cells = table.frame["score"]
    if cells.dtype == pl.String:
        texts = cells.filter(cells.cast(pl.Float64, strict=False).is_null()).drop_nulls().unique()
        words = texts.filter(texts.str.contains("^[^0-9]+$|[A-Za-z]{3}"))
        if failure_words := [w for w in words if _is_no_score(w)]:
            table = _as_non_responses(table, cells.is_in(failure_words).fill_null(False))
        if texts.str.ends_with("%").any():
            table = _with_fractions(table)
    scores = parse_numbers(table, "score")
    numbers = pl.Series(codes, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    coded = scores.is_in(numbers.to_list())
    if NO_CODES not in codes:
        _refuse_likely_codes(table, scores.filter(~coded))
    if coded.any():
        code = pl.when(coded).then(pl.format("score {}", "score").str.strip_suffix(".0"))
        table = table.with_columns(scores).with_columns(pl.coalesce(STATED_REASON, code))
    table = _as_non_responses(table.with_columns(scores), coded)
    return table.with_columns(pl.col("score").fill_null(_NAN)), False


def is_round(score: pl.Expr) -> pl.Expr:
    """Test for round values, such as 0, 1, 100 or -1, that programs write for a missing score."""
    return score.is_in([0.0, 0.5, 1.0]) | (score % 50 == 0) | ((score < 0) & (score % 1 == 0))


def _refuse_answered_failures(table: Table, stated: Mapping[str, set[str]]) -> None:
    """Refuse a row that has both an error and a real answer, since its meaning is unclear.

    The error may be a failure, a mere warning, or a tester's note that the answer was wrong.
    """
    frame, answered = table.frame, [pl.lit(False)]
    columns = [name for name in FAILURE_COLUMNS if name in frame.columns and name != "decision"]
    if not columns:
        return
    if "score" in frame.columns:
        answered.append(~is_round(pl.col("score").cast(pl.Float64, strict=False)))
    for column in (c for c in ("score", "decision") if frame.schema.get(c) == pl.String):
        words = frame[column].filter(frame[column].str.contains("^[A-Za-z]")).unique()
        answered.append(pl.col(column).is_in([w for w in words if decision_score(w) == 1]))
    for column in columns:
        words = _first_matching_word(frame, {column: FAILURE_COLUMNS[column]}, {})
        doubtful = words.is_not_null() & _first_matching_word(frame, {}, stated).is_null()
        rows = frame.filter(doubtful).filter(pl.any_horizontal(answered))
        if rows.height:
            header = table.headers.get(column, column)
            table.with_frame(rows).refuse(
                pl.lit(True),
                column,
                "reports a failure, but the row also has what looks like a real answer. If the "
                "detector gave no answer there, pass "
                f"{option('failure_code', f'{header}={rows[column][0]}')}. If the answer counts, "
                f"pass {option('ignore_columns', header)}.",
            )


def _in_known_words(table: Table, decision_values: Mapping[str, str]) -> Table:
    """Put padlab's decisions in place of the user's own words, and of True and False."""
    own = {name_key(word): column_name(meaning) for word, meaning in decision_values.items()}
    if wrong := [meaning for meaning in own.values() if meaning not in DECISIONS]:
        raise PadlabError(
            f"{option('decision_values')} must map each word to one of {listing(DECISIONS)}; got "
            f"'{wrong[0]}'."
        )
    column = "decision" if "decision" in table.frame.columns else "score"
    if table.frame.schema.get(column) != pl.String:
        return table
    cells, header = table.frame[column], table.headers.get(column, column)
    if column == "score" and cells.head(100).str.contains(r"\.[0-9]").any():
        return table
    meanings = {
        word: meaning
        for word in cells.drop_nulls().unique()
        if (meaning := own.get(name_key(word)) or decision_of_truth(word, header))
    }
    return table.with_columns(cells.replace(meanings)) if meanings else table


def _with_fractions(table: Table) -> Table:
    cells = pl.col("score")
    table.refuse(
        ~cells.str.ends_with("%") & cells.str.contains("[1-9]"),
        "score",
        "has no percent sign, and other scores have one. Write them all the same way.",
    )
    table = table.with_columns(cells.str.replace(r"\s*%$", ""))
    fractions = parse_numbers(table, "score").map_elements(from_percent, pl.Float64)
    return table.with_columns(fractions, pl.lit(True).alias(IN_PERCENT))


def from_percent(number: float) -> float:
    """Divide by 100 in decimal arithmetic, so that 80.1% becomes exactly the float 0.801."""
    return float(Decimal(repr(number)).scaleb(-2))


def _stated_failures(table: Table, codes: Sequence[str]) -> dict[str, set[str]]:
    """Return, for each column, the words that the user says mean a non-response."""
    stated: dict[str, set[str]] = defaultdict(set)
    for code in codes:
        column, equals, word = code.partition("=")
        if equals:
            stated[find_column(table.frame, column, option("failure_code"))].add(name_key(word))
        elif code != NO_CODES:
            is_number = pl.Series([code]).cast(pl.Float64, strict=False).count()
            for column in ("code", *FAILURE_COLUMNS, *([] if is_number else ["score"])):
                stated[column].add(name_key(code))
    return stated


def _reasons(frame: pl.DataFrame, stated: Mapping[str, set[str]]) -> pl.Series:
    """Return each row's most specific reason for a failure, or null if it gives none."""
    tests = {"code": _reports_an_error, "reason": _reports_an_error} | dict(
        reversed(FAILURE_COLUMNS.items())
    )
    tests["error"] = is_failure  # A bare True could also mean that the answer was wrong.
    tests["score"] = is_non_response
    if frame.schema.get("score") == pl.String:
        score = pl.col("score")
        is_word = score.cast(pl.Float64, strict=False).is_null()
        frame = frame.with_columns(pl.when(is_word).then(score))
    filled_tests = {
        column: partial(lambda test, word: not is_blank(word) and test(word), test)
        for column, test in tests.items()
    }
    return _first_matching_word(frame, filled_tests, stated)


def _first_matching_word(
    frame: pl.DataFrame,
    tests: Mapping[str, Callable[[str], bool]],
    stated: Mapping[str, set[str]],
) -> pl.Series:
    """Return each row's first cell that passes its column's test or is among the `stated` words."""
    found = [pl.repeat(None, pl.len(), dtype=pl.String)]
    for column in dict.fromkeys((*tests, *stated)):
        if frame.schema.get(column) == pl.String:
            test, own = tests.get(column, lambda _: False), stated.get(column, ())
            words = [
                w for w in frame[column].drop_nulls().unique() if test(w) or name_key(w) in own
            ]
            if words:
                found.append(pl.when(pl.col(column).is_in(words)).then(column))
    return frame.select(pl.coalesce(found)).to_series()


def _is_no_score(word: str) -> bool:
    return is_non_response(word) or column_name(word).startswith("fail")


def _as_non_responses(table: Table, failed: pl.Series) -> Table:
    """Blank the answers of the failed rows, whose scores are only placeholders such as 0."""
    answers = [c for c in ("score", "decision") if c in table.frame.columns and failed.any()]
    return table.with_columns(*(pl.when(~failed).then(c).alias(c) for c in answers))


def _require_plain_decisions(table: Table) -> None:
    """Refuse unknown decisions if there are more than two kinds of decision in all.

    The third kind, beside accept and reject, may be a failure with a placeholder score.
    """
    if "decision" not in table.frame.columns:
        return
    meanings = {w: decision_score(w) for w in table.frame["decision"].drop_nulls().unique()}
    unknown = [word for word, meaning in meanings.items() if meaning is None]
    known = set(meanings.values()) - {None}
    if len({name_key(word) for word in unknown}) + len(known) > 2:
        table.refuse(
            pl.col("decision").is_in(unknown),
            "decision",
            f"is not a decision. {_unknown_decision_advice()}",
        )


def _unknown_decision_advice() -> str:
    example = option("decision_values", {"WORD": "MEANING"})
    return (
        f"Write pass or fail, or say what the word means with {example}, where MEANING is "
        "bona_fide, attack or no_decision."
    )


def _refuse_likely_codes(table: Table, scores: pl.Series) -> None:
    if codes := _likely_codes(scores.drop_nans()):
        shown = [f"{code:g}" for code in codes]
        options = " ".join(option("failure_code", code) for code in shown)
        raise PadlabError(
            f"{table.name}: the score {listing(shown)} lies apart from all the others, so it may "
            f"be an error code. If it is, pass {options} to count those rows as non-responses. If "
            f"it is a real score, pass {option('failure_code', NO_CODES)}."
        )


def _likely_codes(scores: pl.Series) -> list[float]:
    """Return the scores that look like error codes.

    Those are a few negative integers on a scale that otherwise starts at zero, or a common code,
    such as 9999, that lies far from the other scores.
    """
    below, above = scores.filter(scores < 0), scores.filter(scores >= 0)
    if len(below) and len(above) and (below == below.round()).all():
        codes, top = below.unique().sort().to_list(), above.to_numpy().max()
        plain_scale = top <= 1 or top > 10 or len(below) > len(codes)
        if len(codes) <= 3 and above.n_unique() > len(codes) and plain_scale:
            return codes
    is_code = scores.is_in([float(code) for code in _COMMON_ERROR_CODES])
    rest = scores.filter(~is_code).to_numpy()
    if not is_code.any() or not rest.size or rest.min() == rest.max():
        return []
    room = 3 * (rest.max() - rest.min())
    found = scores.filter(is_code).unique().sort()
    return [code for code in found if not rest.min() - room <= code <= rest.max() + room]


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


def decisions_as_scores(table: Table, column: str, advice: str | None = None) -> pl.Series:
    cells = table.frame[column]
    meanings = {word: decision_score(word) for word in cells.drop_nulls().unique()}
    scores = cells.replace_strict(meanings, default=None, return_dtype=pl.Float64)
    table.refuse(
        cells.is_not_null() & scores.is_null(),
        column,
        f"is not a decision. {_unknown_decision_advice()} "
        + (advice or f"If the column holds scores, pass {option('columns', {'score': column})}."),
    )
    return scores.cast(pl.Float64).fill_null(_NAN)
