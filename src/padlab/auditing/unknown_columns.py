"""Checks on the columns whose meaning padlab does not know.

Each public function yields a question for the user about a column that would change the figures if
it meant what its values suggest. Only patterns that are very unlikely by chance count, so a column
of dates or notes raises no question.
"""

import math
from collections.abc import Iterator, Mapping

import polars as pl

from padlab.auditing.answers import STATED_REASON, is_round
from padlab.auditing.rows import is_accepted
from padlab.metrics.intervals import clopper_pearson_high
from padlab.support.advice import DetailedWarning
from padlab.support.errors import listing
from padlab.support.options import option
from padlab.tables.columns import TRANSACTION
from padlab.tables.decisions import truth_of
from padlab.tables.labels import ATTACK
from padlab.tables.sharing import personal_values

_MOST_VALUES = 1000
"""A column with more distinct values in its first rows is taken for an id or a measurement."""
_FEW_VALUES = 5
_FALSE_ALARM_RATE = 0.02
"""This bounds the chance that a column unrelated to the errors is taken for attack types."""
_PLACEHOLDER_CHANCE = 1e-4
_MOST_ATTEMPTS = _MOST_COPIES = 10
_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4})(\b|T)"
_FRACTION = r"^-?\d*\.\d*[1-9]\d*$"
_IS_ATTACK = pl.col("label") == ATTACK


def _or_ignore(header: str) -> str:
    return f"If the column is irrelevant to the test, pass {option('ignore_columns', header)}."


def _has_few_values(cells: pl.Series) -> bool:
    return cells.head(10 * _MOST_VALUES).n_unique() <= _MOST_VALUES


def _repeats_the_score(values: pl.DataFrame) -> bool:
    """Return whether a column is the score on another scale: its values' ranges never overlap."""
    ranges = values.drop_nans("score").sort("score")
    return ranges.height > _FEW_VALUES and bool((ranges["score"] > ranges["highest"].shift()).all())


def placeholder_scores(
    frame: pl.DataFrame, headers: Mapping[str, str], *, decisions_only: bool
) -> Iterator[DetailedWarning]:
    """Ask about a column that marks rows which all have one score, such as FAILED beside 0."""
    rows = frame.select(*headers, "score", "label").drop_nans("score")
    placeholders = _possible_placeholders(rows["score"]) if headers else []
    for name, header in headers.items() if placeholders else ():
        cells = rows[name]
        # An error message may differ in every row, so whether a cell is filled is checked too.
        readings = [cells] if _has_few_values(cells) else []
        if cells.has_nulls():
            readings.append(cells.is_null())
        for values in readings:
            marked = _marked(
                rows.select("score", "label", value=values), placeholders, decisions_only
            )
            if marked is None:
                continue
            is_filled = marked["value"].dtype == pl.Boolean
            words = ["" if is_filled else word or "" for word in marked["value"].sort()]
            score = f"{marked['score'][0]:g}"
            answer = "the same decision" if decisions_only else f"the score {score}"
            codes = [f"{header}={word}" for word in words] if all(words) else [score]
            codes = codes if len(codes) <= _FEW_VALUES or decisions_only else [score]
            which = f"is {listing(words)}" if all(words) else "differs from the rest"
            yield DetailedWarning(
                f"All {marked['rows'].sum():,} rows in which '{header}' {which} have {answer}, so "
                "they may be failures and not real answers.",
                "If the detector gave no answer there, pass "
                f"{' '.join(option('failure_code', code) for code in codes)}. {_or_ignore(header)}",
            )
            break


def _possible_placeholders(scores: pl.Series) -> list[float]:
    """Return the round scores, and the most repeated ones if the scores otherwise vary."""
    sample = scores.gather_every(1 + len(scores) // 100_000)
    counts = sample.alias("score").value_counts(sort=True)
    often = counts.filter(pl.col("count") > 1)["score"]
    round_ones = scores.to_frame("score").filter(is_round(pl.col("score"))).to_series().unique()
    commonest = often.head(_FEW_VALUES if counts.height > _FEW_VALUES else 0)
    return sorted({*round_ones.head(_MOST_VALUES), *commonest})


def _marked(
    rows: pl.DataFrame, placeholders: list[float], decisions_only: bool
) -> pl.DataFrame | None:
    """Return the column's values whose rows all have one placeholder score, with their counts."""
    values = rows.group_by("value").agg(
        score=pl.min("score"), highest=pl.max("score"), rows=pl.len()
    )
    if _repeats_the_score(values):
        return None
    constant = values.filter(
        pl.col("score") == pl.col("highest"), pl.col("score").is_in(placeholders)
    )
    for marked in constant.sort("score").partition_by("score"):
        inside = pl.col("value").is_in(marked["value"].implode(), nulls_equal=True)
        same, count = pl.col("score") == marked["score"][0], int(marked["rows"].sum())
        classes = rows.filter(inside)["label"].unique().implode()
        others = rows.filter(~inside & pl.col("label").is_in(classes))
        # A few rows may share a score and attributes just because they are copies of one picture.
        fewest = 2 if marked.select(is_round(pl.col("score")).all()).item() else _MOST_COPIES + 1
        if count < fewest or others.is_empty():
            continue  # There are too few rows, or the column only repeats the label.
        also = rows.select((same & ~inside).sum()).item()
        if decisions_only and not also:
            continue  # The column only repeats the decision.
        share = (others.select(same.sum()).item() + 1) / (others.height + 2)
        largest = int(marked["rows"].sort()[-1])
        is_exclusive = not also and values.height - marked.height <= _FEW_VALUES
        if is_exclusive or values.height * share**largest < _PLACEHOLDER_CHANCE:
            return marked
    return None


def possible_decisions(
    frame: pl.DataFrame, headers: Mapping[str, str], threshold: float
) -> Iterator[DetailedWarning]:
    """Ask about a true-or-false column if the threshold accepts every score.

    The scores then seem not to be what decides, and that column may hold the real decisions.
    """
    if (
        not headers
        or not frame.select((is_accepted(threshold) | pl.col("score").is_nan()).all()).item()
    ):
        return
    for name, header in headers.items():
        words = frame[name].drop_nulls().unique()
        if len(words) == 2 and set(map(truth_of, words)) == {True, False}:
            yield DetailedWarning(
                f"The threshold accepts every capture, and '{header}' may hold the real decisions.",
                f"If it does, pass {option('columns', {'decision': header})}. {_or_ignore(header)}",
            )


def _with_outcomes(frame: pl.DataFrame, threshold: float) -> pl.DataFrame:
    """Return the rows that count towards an APCER limit, marking those that may have got in."""
    unanswered = pl.col("score").is_nan()
    counted = frame.filter(~unanswered | pl.col(STATED_REASON).is_null())
    return counted.with_columns(_got_in=is_accepted(threshold) | unanswered)


def possible_attack_types(
    frame: pl.DataFrame, headers: Mapping[str, str], threshold: float, limit: float
) -> Iterator[DetailedWarning]:
    """Ask about a column that seems to hold attack types, of which one is over the limit."""
    rows = _with_outcomes(frame, threshold)
    got_in, live = pl.col("_got_in"), ~_IS_ATTACK
    errors, total = rows.select(errors=(got_in & _IS_ATTACK).sum(), total=_IS_ATTACK.sum()).row(0)
    for name, header in headers.items() if errors else ():
        cells = rows[name]
        first = cells.drop_nulls().head(100)
        is_measure = first.str.contains(_DATE).all() or 2 * first.str.contains(
            _FRACTION
        ).sum() > len(first)
        if is_measure or not _has_few_values(cells):
            continue
        values = rows.group_by(value=name).agg(
            errors=(got_in & _IS_ATTACK).sum(),
            total=_IS_ATTACK.sum(),
            types=pl.col("attack_type").filter(_IS_ATTACK).n_unique(),
            on_live=(live & pl.col(name).is_not_null()).any(),
            is_mixed=got_in.n_unique() > 1,
            score=pl.min("score"),
            highest=pl.max("score"),
        )
        if _repeats_the_score(values):
            continue
        kinds = values.filter(pl.col("total") > 0)
        over = kinds.filter(pl.col("errors") > limit * pl.col("total"))
        for kind in over.sort("errors", "value", descending=True).iter_rows(named=True):
            own = (kind["errors"], kind["total"])
            if kind["types"] > 1 and kind["errors"] == errors == kind["total"]:
                # The value marks exactly the errors, across types, as a tester's note would.
                continue
            if kind["on_live"]:
                # A value that bona fide captures share is no attack type. It is a capture
                # condition, or a copy of the decision.
                surely_over = 1 - clopper_pearson_high(own[1] - own[0], own[1]) > limit
                if not surely_over or not values["is_mixed"].any():
                    continue
            advice = f"If it gives a group or a condition, pass {option('by', header)}."
            if not kind["on_live"]:
                mapping = option("columns", {"attack_type": header})
                advice = f"If it gives the type of attack, pass {mapping}. {advice}"
            if kinds.height * _chance_of(*own, errors, total) < _FALSE_ALARM_RATE:
                value = kind["value"] or "empty"
                shown = "one value" if kind["value"] in personal_values(rows, name) else value
                fact, whole = (
                    f"Of the {own[1]:,} attacks whose '{header}' is {word}, {own[0]:,} got in. "
                    "That is over the limit, which must hold for each type of attack."
                    for word in (shown, value)
                )
                yield DetailedWarning(fact, whole=f"{whole} {advice} {_or_ignore(header)}")
                break


def _chance_of(own_errors: int, own_total: int, errors: int, total: int) -> float:
    """Return the chance that one kind gets this many errors or more (the hypergeometric tail)."""

    def log_choices(count: int, chosen: int) -> float:
        return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)

    every = log_choices(total, errors)
    return sum(
        math.exp(log_choices(own_total, own) + log_choices(total - own_total, errors - own) - every)
        for own in range(own_errors, min(own_total, errors) + 1)
    )


def possible_attempts(
    frame: pl.DataFrame, headers: Mapping[str, str], threshold: float, limit: float
) -> Iterator[DetailedWarning]:
    """Ask about columns that look like transactions and attempts, if retries break the limit."""
    rows = _with_outcomes(frame, threshold).filter(_IS_ATTACK)
    small = [str(number) for number in range(_MOST_ATTEMPTS + 1)]
    counters = [name for name in headers if rows[name].is_in(small).fill_null(False).all()]
    for counter in (name for name in counters if rows[name].n_unique() > 1):
        for name in (name for name in headers if name != counter and not rows[name].has_nulls()):
            gathered = rows.group_by(name, "subject", "attack_type").agg(
                pl.any("_got_in"), counts=pl.n_unique(counter) == pl.len()
            )
            worst = gathered.group_by("attack_type").agg(pl.mean("_got_in"))["_got_in"]
            if gathered["counts"].all() and gathered.height < rows.height and (worst > limit).any():
                mapping = {TRANSACTION: headers[name], "attempt": headers[counter]}
                yield DetailedWarning(
                    f"'{headers[counter]}' seems to number the attempts within each "
                    f"'{headers[name]}'. With those retries, more attacks get in than the limit "
                    "allows.",
                    f"If they are retries, pass {option('columns', mapping)}. "
                    f"{_or_ignore(headers[counter])}",
                )
                return
