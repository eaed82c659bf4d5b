"""What a detector answered for each row: a number, a decision, or nothing."""

from collections.abc import Callable, Iterable, Sequence

import polars as pl

from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables.decisions import decision_score, is_blank, is_failure, is_non_response
from padlab.tables.header import column_name
from padlab.tables.names import name_key
from padlab.tables.read import Table
from padlab.tables.values import NO_VALUE, parse_numbers

NO_CODES = "none"
"""As a failure code: every number is a score."""

DECLINED = "_declined"
"""True where the detector said that it would not answer, which a blank cell does not say."""
_NAN = float("nan")
_ALL_CLEAR = {"0", "ok", "none", "null", "nan", "no", "false", "success", "no_error", "200"}
_FAR_CODES = (-99, -100, *(sign * n for n in (255, 999, 1000, 9999, 99999) for sign in (1, -1)))


def _is_fault(word: str) -> bool:
    return word not in NO_VALUE and column_name(word).removesuffix(".0") not in _ALL_CLEAR


_FAILURE_COLUMNS: dict[str, Callable[[str], bool]] = {
    "decision": is_non_response,
    "status": is_failure,
    "error": _is_fault,
    "error_code": _is_fault,
    "error_message": _is_fault,
}


def with_answers(table: Table, codes: Sequence[str]) -> tuple[Table, bool]:
    """With `score` as numbers, NaN for a non-response; and whether they stand for pass or fail."""
    worded = _decision_column(table)
    table = table.with_columns(_has_reason(table.frame, codes).alias(DECLINED))
    table = _silenced(table, _failed(table, codes))
    if worded:
        return table.with_columns(decisions_as_scores(table, worded).alias("score")), True
    _require_plain_decisions(table)
    cells = table.frame["score"]
    if cells.dtype == pl.String:
        texts = cells.filter(cells.cast(pl.Float64, strict=False).is_null()).drop_nulls().unique()
        words = texts.filter(texts.str.contains("^[^0-9]+$|[A-Za-z]{3}"))
        if silent := [w for w in words if _is_no_score(w)]:
            table = _silenced(table, cells.is_in(silent).fill_null(False))
    scores = parse_numbers(table, "score")
    if not codes:
        _refuse_likely_codes(table, scores)
    stated = pl.Series(codes, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    coded = scores.is_in(stated.to_list())
    table = _silenced(table.with_columns(scores, pl.col(DECLINED) | coded), coded)
    return table.with_columns(pl.col("score").fill_null(_NAN)), False


def _has_reason(frame: pl.DataFrame, codes: Sequence[str]) -> pl.Series:
    stated = {name_key(code) for code in codes}
    tests = _FAILURE_COLUMNS | {"score": is_non_response, "code": _is_fault, "reason": _is_fault}
    tests["error"] = is_failure  # A bare True could also mean that the answer was wrong.
    if frame.schema.get("score") == pl.String:
        score = pl.col("score")
        is_word = score.cast(pl.Float64, strict=False).is_null() | score.is_in(codes)
        frame = frame.with_columns(pl.when(is_word).then(score))
    return _rows_saying(
        frame,
        [column for column in tests if frame.schema.get(column) == pl.String],
        lambda column, word: (
            not is_blank(word) and (tests[column](word) or name_key(word) in stated)
        ),
    )


def _rows_saying(
    frame: pl.DataFrame, columns: Iterable[str], counts: Callable[[str, str], bool]
) -> pl.Series:
    """The rows with a word that counts in any of the columns. `counts` gets the column and word."""
    rows = pl.repeat(False, frame.height, eager=True)
    for column in columns:
        words = [word for word in frame[column].drop_nulls().unique() if counts(column, word)]
        rows |= frame[column].is_in(words).fill_null(False)
    return rows


def _is_no_score(word: str) -> bool:
    return is_non_response(word) or column_name(word).startswith("fail")


def _silenced(table: Table, failed: pl.Series) -> Table:
    answers = [c for c in ("score", "decision") if c in table.frame.columns and failed.any()]
    return table.with_columns(*(pl.when(~failed).then(c).alias(c) for c in answers))


def _failed(table: Table, codes: Sequence[str]) -> pl.Series:
    """A score beside a word for failure is a filler, such as 0, and must not pass for an answer."""
    frame, stated = table.frame, {name_key(code) for code in codes} - {NO_CODES}
    failed = _rows_saying(
        frame,
        [column for column in _FAILURE_COLUMNS if column in frame.columns],
        lambda column, word: _FAILURE_COLUMNS[column](word) or name_key(word) in stated,
    )
    if stated and frame.schema.get("score") == pl.String:
        failed |= frame["score"].str.to_lowercase().is_in(list(stated)).fill_null(False)
    return failed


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
            (
                "is not a decision. Write pass or fail, or name a word that means no answer with "
                f"{option('failure_code')}."
            ),
        )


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
    is_round = scores.is_in([float(code) for code in _FAR_CODES])
    rest = scores.filter(~is_round).to_numpy()
    if not is_round.any() or not rest.size or rest.min() == rest.max():
        return []
    room = 3 * (rest.max() - rest.min())
    found = scores.filter(is_round).unique().sort()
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
        "is not a decision. Write pass or fail (or bona_fide, attack, no_decision). "
        + (mend or f"For numbers, use {option('columns', {'score': column})}."),
    )
    return scores.cast(pl.Float64).fill_null(_NAN)
