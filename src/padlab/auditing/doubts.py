"""Columns whose meaning padlab does not know, checked against the results.

Each function yields a question for a column that would change the figures if it meant what its
values suggest. Only patterns that chance would hardly give count, so that a date or a note passes.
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

_MOST_VALUES = 1000
"""A column with more values among its first rows names or measures single captures."""
_FEW_VALUES = 5
_KINDS_CHANCE = 0.02
"""The most often that a column which has nothing to do with the errors is asked about."""
_FILLER_CHANCE = 1e-4
_MOST_ATTEMPTS = _MOST_COPIES = 10
_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4})(\b|T)"
_FRACTION = r"^-?\d*\.\d*[1-9]\d*$"
_IS_ATTACK = pl.col("label") == ATTACK


def _or_ignore(header: str) -> str:
    return f"If it has no bearing on the test, pass {option('ignore_columns', header)}."


def _has_few_values(cells: pl.Series) -> bool:
    return cells.head(10 * _MOST_VALUES).n_unique() <= _MOST_VALUES


def _repeats_the_score(values: pl.DataFrame) -> bool:
    """Whether each of many values has a range of scores to itself, as on another scale."""
    ranges = values.drop_nans("score").sort("score")
    return ranges.height > _FEW_VALUES and bool((ranges["score"] > ranges["highest"].shift()).all())


def filler_scores(
    frame: pl.DataFrame, headers: Mapping[str, str], *, decisions_only: bool
) -> Iterator[DetailedWarning]:
    """Columns that mark rows which all have one score, as a status does beside a filler of 0."""
    rows = frame.select(*headers, "score", "label").drop_nans("score")
    fillers = _possible_fillers(rows["score"]) if headers else []
    for name, header in headers.items() if fillers else ():
        cells = rows[name]
        # A message may differ in every row, and mark a failure just by being there.
        readings = [cells] * _has_few_values(cells) + [cells.is_null()] * cells.has_nulls()
        for values in readings:
            marked = _marked(rows.select("score", "label", value=values), fillers, decisions_only)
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
                f"All {marked['rows'].sum():,} rows in which '{header}' {which} have {answer}, as "
                "rows that got no real answer would.",
                "If the detector gave no answer there, pass "
                f"{' '.join(option('failure_code', code) for code in codes)}. {_or_ignore(header)}",
            )
            break


def _possible_fillers(scores: pl.Series) -> list[float]:
    """Repeated scores that are round, or that stand out among scores which otherwise vary."""
    sample = scores.gather_every(1 + len(scores) // 100_000)
    counts = sample.alias("score").value_counts(sort=True)
    often = counts.filter(pl.col("count") > 1)["score"]
    round_ones = scores.to_frame("score").filter(is_round(pl.col("score"))).to_series().unique()
    commonest = often.head(_FEW_VALUES if counts.height > _FEW_VALUES else 0)
    return sorted({*round_ones.head(_MOST_VALUES), *commonest})


def _marked(rows: pl.DataFrame, fillers: list[float], decisions_only: bool) -> pl.DataFrame | None:
    """The values whose rows all have one of the filler scores, with their numbers of rows."""
    values = rows.group_by("value").agg(
        score=pl.min("score"), highest=pl.max("score"), rows=pl.len()
    )
    if _repeats_the_score(values):
        return None
    constant = values.filter(pl.col("score") == pl.col("highest"), pl.col("score").is_in(fillers))
    for marked in constant.sort("score").partition_by("score"):
        inside = pl.col("value").is_in(marked["value"].implode(), nulls_equal=True)
        same, count = pl.col("score") == marked["score"][0], int(marked["rows"].sum())
        classes = rows.filter(inside)["label"].unique().implode()
        others = rows.filter(~inside & pl.col("label").is_in(classes))
        # A few captures may be copies of one picture, with its score and its attributes.
        fewest = 2 if marked.select(is_round(pl.col("score")).all()).item() else _MOST_COPIES + 1
        if count < fewest or others.is_empty():
            continue  # Or the column only repeats the label.
        also = rows.select((same & ~inside).sum()).item()
        if decisions_only and not also:
            continue  # The column only repeats the decision.
        share = (others.select(same.sum()).item() + 1) / (others.height + 2)
        largest = int(marked["rows"].sort()[-1])
        is_exclusive = not also and values.height - marked.height <= _FEW_VALUES
        if is_exclusive or values.height * share**largest < _FILLER_CHANCE:
            return marked
    return None


def unread_decisions(
    frame: pl.DataFrame, headers: Mapping[str, str], threshold: float
) -> Iterator[DetailedWarning]:
    """Columns of True and False, where the scores accept everything and so seem not to decide."""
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
    """The rows that count against an APCER limit, each with whether it may have got in."""
    unanswered = pl.col("score").is_nan()
    counted = frame.filter(~unanswered | pl.col(STATED_REASON).is_null())
    return counted.with_columns(_got_in=is_accepted(threshold) | unanswered)


def attack_kinds(
    frame: pl.DataFrame, headers: Mapping[str, str], threshold: float, limit: float
) -> Iterator[DetailedWarning]:
    """Columns that split the attacks into kinds, of which one is over the limit."""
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
                continue  # It marks just the errors, of several types, as a note would.
            if kind["on_live"]:
                # A value that live captures have too is a condition, or the decision again.
                surely_over = 1 - clopper_pearson_high(own[1] - own[0], own[1]) > limit
                if not surely_over or not values["is_mixed"].any():
                    continue
            mapping = option("columns", {"attack_type": header})
            as_type = f"If it gives the type of attack, pass {mapping}. " * (not kind["on_live"])
            if kinds.height * _chance_of(*own, errors, total) < _KINDS_CHANCE:
                yield DetailedWarning(
                    f"Of the {own[1]:,} attacks whose '{header}' is {kind['value'] or 'empty'}, "
                    f"{own[0]:,} got in. That is over the limit, which must hold for each type "
                    "of attack.",
                    f"{as_type}If it gives a group or a condition, pass {option('by', header)}. "
                    f"{_or_ignore(header)}",
                )
                break


def _chance_of(own_errors: int, own_total: int, errors: int, total: int) -> float:
    """That so many errors or more fall on one kind by chance: the hypergeometric tail."""

    def log_choices(count: int, chosen: int) -> float:
        return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)

    every = log_choices(total, errors)
    return sum(
        math.exp(log_choices(own_total, own) + log_choices(total - own_total, errors - own) - every)
        for own in range(own_errors, min(own_total, errors) + 1)
    )


def unread_attempts(
    frame: pl.DataFrame, headers: Mapping[str, str], threshold: float, limit: float
) -> Iterator[DetailedWarning]:
    """A counter beside a column that gathers a few rows each, where retries break the limit."""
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
