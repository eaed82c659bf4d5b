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
"""As a failure code: every number is a score."""

STATED_REASON = "_stated_reason"
"""Why the detector would not answer, in its own word. A blank cell gives no reason."""
IN_PERCENT = "_in_percent"
"""Present where the scores were written as percentages. They are then read as fractions."""
DECISIONS = (BONA_FIDE, ATTACK, "no_decision")
_NAN = float("nan")
_ALL_CLEAR = {"0", "ok", "none", "null", "nan", "no", "false", "success", "no_error", "200"}
_FAR_CODES = (-99, -100, *(sign * n for n in (255, 999, 1000, 9999, 99999) for sign in (1, -1)))


def _is_fault(word: str) -> bool:
    return word not in NO_VALUE and column_name(word).removesuffix(".0") not in _ALL_CLEAR


FAILURE_COLUMNS: dict[str, Callable[[str], bool]] = {
    "decision": is_non_response,
    "status": is_failure,
    "error": _is_fault,
    "error_code": _is_fault,
    "error_message": _is_fault,
}


def with_answers(
    table: Table, codes: Sequence[str], decision_values: Mapping[str, str]
) -> tuple[Table, bool]:
    """With `score` as numbers, NaN for a non-response; and whether they stand for pass or fail."""
    table = _in_known_words(table, decision_values)
    stated = _stated_failures(table, codes)
    worded = _decision_column(table)
    table = table.with_columns(_reasons(table.frame, stated).alias(STATED_REASON))
    _refuse_answered_failures(table, stated)
    table = _silenced(table, _first_saying(table.frame, FAILURE_COLUMNS, stated).is_not_null())
    if worded:
        return table.with_columns(decisions_as_scores(table, worded).alias("score")), True
    _require_plain_decisions(table)
    cells = table.frame["score"]
    if cells.dtype == pl.String:
        texts = cells.filter(cells.cast(pl.Float64, strict=False).is_null()).drop_nulls().unique()
        words = texts.filter(texts.str.contains("^[^0-9]+$|[A-Za-z]{3}"))
        if silent := [w for w in words if _is_no_score(w)]:
            table = _silenced(table, cells.is_in(silent).fill_null(False))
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
    table = _silenced(table.with_columns(scores), coded)
    return table.with_columns(pl.col("score").fill_null(_NAN)), False


def is_round(score: pl.Expr) -> pl.Expr:
    """Whether a program would fill this in for a missing score, as it would 0, 1, 100 or -1."""
    return score.is_in([0.0, 0.5, 1.0]) | (score % 50 == 0) | ((score < 0) & (score % 1 == 0))


def _refuse_answered_failures(table: Table, stated: Mapping[str, set[str]]) -> None:
    """An error beside a real answer may be a warning, or a tester's note that it was wrong."""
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
        words = _first_saying(frame, {column: FAILURE_COLUMNS[column]}, {})
        doubtful = words.is_not_null() & _first_saying(frame, {}, stated).is_null()
        rows = frame.filter(doubtful).filter(pl.any_horizontal(answered))
        if rows.height:
            header = table.headers.get(column, column)
            table.with_frame(rows).refuse(
                pl.lit(True),
                column,
                "stands beside what looks like a real answer. If the detector gave none there, "
                f"pass {option('failure_code', f'{header}={rows[column][0]}')}. If the answer "
                f"counts, pass {option('ignore_columns', header)}.",
            )


def _in_known_words(table: Table, decision_values: Mapping[str, str]) -> Table:
    """Put padlab's decisions in place of the user's own words, and of True and False."""
    own = {name_key(word): column_name(meaning) for word, meaning in decision_values.items()}
    if wrong := [meaning for meaning in own.values() if meaning not in DECISIONS]:
        raise PadlabError(
            f"{option('decision_values')} maps a word to {listing(DECISIONS)}; got '{wrong[0]}'."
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
    """In decimal arithmetic, so that 80.1% is exactly the number 0.801."""
    return float(Decimal(repr(number)).scaleb(-2))


def _stated_failures(table: Table, codes: Sequence[str]) -> dict[str, set[str]]:
    """The words that the user says mean no answer, by the column that they may stand in."""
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
    """The most telling word that each row has for a failure."""
    tests = {"code": _is_fault, "reason": _is_fault} | dict(reversed(FAILURE_COLUMNS.items()))
    tests["error"] = is_failure  # A bare True could also mean that the answer was wrong.
    tests["score"] = is_non_response
    if frame.schema.get("score") == pl.String:
        score = pl.col("score")
        is_word = score.cast(pl.Float64, strict=False).is_null()
        frame = frame.with_columns(pl.when(is_word).then(score))
    spoken = {
        column: partial(lambda test, word: not is_blank(word) and test(word), test)
        for column, test in tests.items()
    }
    return _first_saying(frame, spoken, stated)


def _first_saying(
    frame: pl.DataFrame,
    tests: Mapping[str, Callable[[str], bool]],
    stated: Mapping[str, set[str]],
) -> pl.Series:
    """Each row's first word that its column's test accepts, or that the user stated."""
    found = [pl.repeat(None, pl.len(), dtype=pl.String)]
    for column in dict.fromkeys((*tests, *stated)):
        if frame.schema.get(column) == pl.String:
            test, own = tests.get(column, lambda _: False), stated.get(column, ())
            words = [
                w for w in frame[column].drop_nulls().unique() if test(w) or name_key(w) in own
            ]
            found += [pl.when(pl.col(column).is_in(words)).then(column)] * bool(words)
    return frame.select(pl.coalesce(found)).to_series()


def _is_no_score(word: str) -> bool:
    return is_non_response(word) or column_name(word).startswith("fail")


def _silenced(table: Table, failed: pl.Series) -> Table:
    """A score beside a word for failure is a filler, such as 0, and must not pass for an answer."""
    answers = [c for c in ("score", "decision") if c in table.frame.columns and failed.any()]
    return table.with_columns(*(pl.when(~failed).then(c).alias(c) for c in answers))


def _require_plain_decisions(table: Table) -> None:
    """A third kind of decision beside accept and reject may be a failure with a filler score."""
    if "decision" not in table.frame.columns:
        return
    meanings = {w: decision_score(w) for w in table.frame["decision"].drop_nulls().unique()}
    unknown = [word for word, meaning in meanings.items() if meaning is None]
    known = set(meanings.values()) - {None}
    if len({name_key(word) for word in unknown}) + len(known) > 2:
        table.refuse(
            pl.col("decision").is_in(unknown),
            "decision",
            (f"is not a decision. {_say_what_it_means()}"),
        )


def _say_what_it_means() -> str:
    example = option("decision_values", {"WORD": "MEANING"})
    return f"Write pass or fail, or pass {example} with bona_fide, attack or no_decision."


def _refuse_likely_codes(table: Table, scores: pl.Series) -> None:
    if codes := _likely_codes(scores.drop_nans()):
        shown = [f"{code:g}" for code in codes]
        options = " ".join(option("failure_code", code) for code in shown)
        raise PadlabError(
            f"{table.name}: the score {listing(shown)} lies apart from all the others, as a code "
            f"for failure would. If it is one, pass {options} to count those rows as "
            f"non-responses. If it is a score, pass {option('failure_code', NO_CODES)}."
        )


def _likely_codes(scores: pl.Series) -> list[float]:
    """A few whole negative numbers under a scale that starts at zero, or a round one far off."""
    below, above = scores.filter(scores < 0), scores.filter(scores >= 0)
    if len(below) and len(above) and (below == below.round()).all():
        codes, top = below.unique().sort().to_list(), above.to_numpy().max()
        plain_scale = top <= 1 or top > 10 or len(below) > len(codes)
        if len(codes) <= 3 and above.n_unique() > len(codes) and plain_scale:
            return codes
    is_code = scores.is_in([float(code) for code in _FAR_CODES])
    rest = scores.filter(~is_code).to_numpy()
    if not is_code.any() or not rest.size or rest.min() == rest.max():
        return []
    room = 3 * (rest.max() - rest.min())
    found = scores.filter(is_code).unique().sort()
    return [code for code in found if not rest.min() - room <= code <= rest.max() + room]


def _decision_column(table: Table) -> str | None:
    """The column that holds pass or fail, where the table has no numbers."""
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


def decisions_as_scores(table: Table, column: str, mend: str | None = None) -> pl.Series:
    cells = table.frame[column]
    meanings = {word: decision_score(word) for word in cells.drop_nulls().unique()}
    scores = cells.replace_strict(meanings, default=None, return_dtype=pl.Float64)
    table.refuse(
        cells.is_not_null() & scores.is_null(),
        column,
        f"is not a decision. {_say_what_it_means()} "
        + (mend or f"For numbers, use {option('columns', {'score': column})}."),
    )
    return scores.cast(pl.Float64).fill_null(_NAN)
