"""The opening of a stress test's report, which the terminal prints too."""

from collections.abc import Iterator

import polars as pl

from padlab.diagnosis.breaks import (
    CALLED_ATTACKS,
    DECLINED,
    IS_BREAK,
    LET_IN,
    MEASURES,
    UNSPOILT,
    breaks_of,
    failing_unspoilt,
    possible_breaks,
    whom,
)
from padlab.report.page import QuestionAndAnswer
from padlab.report.wording import counted, joined, name_in_words
from padlab.tables.columns import CONDITION
from padlab.tables.labels import ATTACK, BONA_FIDE

_FAILS = {BONA_FIDE: "does not accept most live captures", ATTACK: "lets in most attacks"}
_IS_EVERYONE = pl.col("column").is_null()


def stress_answers(rates: pl.DataFrame, *, is_complete: bool) -> list[QuestionAndAnswer]:
    """Answer from the rates alone. `is_complete` is False if any picture got no answer."""
    broken = rates.filter(IS_BREAK)["measure"]
    found = [
        (f"{measure}:", " ".join(_what_breaks(rates, measure, is_complete)))
        for measure in sorted(MEASURES, key=lambda measure: measure not in broken)
    ]
    return [
        QuestionAndAnswer("What breaks it, and for whom?", [*_already_broken(rates), *found]),
        QuestionAndAnswer("How sure is that?", [("", " ".join(_how_sure(rates)))]),
        QuestionAndAnswer("What next?", [("", " ".join(_next_steps(rates, is_complete)))]),
    ]


def _already_broken(rates: pl.DataFrame) -> Iterator[tuple[str, str]]:
    for label, fails in _FAILS.items():
        failing = failing_unspoilt(rates).filter(label=label)["column", "group"].rows()
        if failing:
            names = [whom(*own) for own in ([(None, None)] if (None, None) in failing else failing)]
            yield "It fails with no change:", f"It {fails} {joined(names, len(names))}."


def _what_breaks(rates: pl.DataFrame, measure: str, is_complete: bool) -> Iterator[str]:
    own = rates.filter(measure=measure)
    sure, possible = breaks_of(own), possible_breaks(own)
    yield from (f"It breaks with {found.cause}: they rise {found.effect}." for found in sure)
    named = [found.condition for found in sure]
    others = own.filter(IS_BREAK, ~pl.col(CONDITION).is_in(named))[CONDITION]
    worst = own.filter(_IS_EVERYONE).sort("errors", descending=True).unique(CONDITION, keep="first")
    worst = worst.filter(pl.col(CONDITION).is_in(others.implode())).sort(
        "errors", CONDITION, descending=True
    )
    names = [
        f"{name_in_words(name)} (at worst {errors:,} of {total:,} overall)"
        for name, errors, total in worst[CONDITION, "errors", "total"].rows()
    ]
    if names:
        yield f"It also breaks with {joined(names, len(names))}."
    if rises := [f"with {found.cause} ({found.effect})" for found in possible]:
        lead = "It may also break" if sure else "No break is proven. It may break"
        yield f"{lead} {joined(rises, len(rises))}, but those errors come from too few people."
    if sure or possible:
        return
    failing = failing_unspoilt(rates).filter(_IS_EVERYONE)["label"]
    if not is_complete:
        yield "Not known, since the function failed."
    elif own.is_empty():
        yield "Not measured, since there are no such captures."
    elif MEASURES[measure][0] in failing:
        yield "Not known, since most are wrong already."
    else:
        yield "No change that was tried breaks it."


def _how_sure(rates: pl.DataFrame) -> Iterator[str]:
    unspoilt = rates.filter(_IS_EVERYONE, condition=UNSPOILT)
    counts = {measure: (e, n) for measure, e, n in unspoilt["measure", "errors", "total"].rows()}
    before = []
    if DECLINED in counts:
        (called, total), (declined, _) = counts[CALLED_ATTACKS], counts[DECLINED]
        before += [f"rejected {called:,} of {counted(total, 'live capture')}"]
        before += [f"declined to judge {declined:,}"]
    if LET_IN in counts:
        before += [f"let in {counts[LET_IN][0]:,} of {counted(counts[LET_IN][1], 'attack')}"]
    if before:
        yield f"With no change, it {joined(before)}."
    yield (
        "Many changes were tried, so a rise in a small group may be chance. The conditions are "
        "simulations, and real ones may do more harm."
    )


def _next_steps(rates: pl.DataFrame, is_complete: bool) -> Iterator[str]:
    if not is_complete:
        yield "Fix what made the function fail, and test again. scores.csv gives each reason."
        return
    if failing_unspoilt(rates).filter(_IS_EVERYONE).height:
        yield "Check the labels and the threshold, and test again."
        return
    broken, is_wrong = rates.filter(IS_BREAK), pl.col("measure") != DECLINED
    conditions = broken.filter(is_wrong)[CONDITION].unique(maintain_order=True)
    if names := [name_in_words(name) for name in conditions]:
        yield (
            f"Collect real captures with {joined(names, len(names))}, and audit their scores. If "
            "it fails there too, train on more of them."
        )
    elif possible_breaks(rates.filter(is_wrong)):
        yield "Test again with more people, to see whether the wrong decisions recur."
    else:
        yield "Confirm the result on real captures in poor conditions."
    if DECLINED in broken["measure"]:
        yield "Where it declines a capture, tell the person why, and let them retry."
