"""Figures and users' names as text, written the same way in every table and sentence."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

from padlab.auditing.columns import UNKNOWN
from padlab.auditing.summary import Summary
from padlab.metrics.intervals import BoundedRate, Estimate
from padlab.metrics.rates import Rate, percent, percent_range
from padlab.metrics.verdicts import TestedDifference
from padlab.report.page import Bad
from padlab.tables.columns import TAGS

NOTHING = "–"
METRICS = {
    "bpcer": "BPCER",
    "apcer": "APCER",
    "bpnrr": "BPNRR",
    "bona_fide_not_accepted": "Bona fide not accepted",
}
GAPS = {
    "accuracy": "Accuracy",
    "acer": "ACER, worst type",
    "acer_pooled": "ACER, pooled",
    "bona_fide_not_accepted": "Bona fide not accepted",
    "bpcer": "BPCER",
    "apcer": "APCER, common attack types",
}
_PREPOSITIONS = {"device": "on", "camera": "on", "site": "at", "dataset": "in"}
"""A group of any other column is introduced by "with"."""
_RANGE = re.compile(r"under \S+|\S+ and over|\S+ to under \S+")
_UNDERSCORE_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])_(?=[^\W_])")


def name_in_words(name: str) -> str:
    """Return a user's value as a reader would say it: `laptop_video` is "laptop video"."""
    return _UNDERSCORE_BETWEEN_WORDS.sub(" ", name)


def column_in_words(column: str) -> str:
    """Return a column's name for a sentence: `skin_tone+sex` is "skin tone and sex"."""
    return " and ".join(filter(None, column.replace("_", " ").split("+")))


def group_in_words(column: str, value: str) -> str:
    """Return the words that name a group after a noun such as "people" or "captures".

    Every sentence names a column and its value through this function. Examples are "with the
    skin tone “dark brown”", "on the device “cam-b”", "without glasses" and "with a brightness
    under 120".
    """
    columns, values = column.split("+"), value.split("+")
    if len(columns) == len(values) > 1:
        return groups_in_words(list(zip(columns, values, strict=True)))
    name = column_in_words(column)
    if value == UNKNOWN:
        return f"with no recorded {name}"
    if value.casefold() in ("yes", "no"):
        if column not in TAGS:
            return f"marked “{value}” for {name}"
        return f"{'with' if value.casefold() == 'yes' else 'without'} {tag_in_words(column)}"
    if _RANGE.fullmatch(value):
        article = "an" if name.startswith(tuple("aeio")) else "a"
        amount = value if value.startswith("under") else f"of {value}"
        return f"with {article} {name} {amount}"
    return f"{_PREPOSITIONS.get(column, 'with')} the {name} “{name_in_words(value)}”"


def groups_in_words(groups: Iterable[tuple[str, str]]) -> str:
    """Name the captures that are in all of these groups, each given as a column and a value."""
    first, *others = (group_in_words(column, value) for column, value in groups)
    if all(words.startswith("with ") for words in (first, *others)):
        others = [words.removeprefix("with ") for words in others]
    return " and ".join([first, *others])


def part_label(groups: Iterable[tuple[str, str]]) -> str:
    """Name the same captures briefly, for a plot: "tone: dark, glasses: yes"."""
    return ", ".join(f"{column_in_words(column)}: {value}" for column, value in groups)


def tag_in_words(tag: str) -> str:
    """Name the thing that one of `describe`'s yes-or-no columns looks for."""
    return "a face covering" if tag == "face_covering" else column_in_words(tag)


def attacks_in_words(attack_type: str) -> str:
    """Name the attacks of one type: `laptop_video` is "laptop video attacks"."""
    name = name_in_words(attack_type)
    if name.casefold().endswith("attacks"):
        return name
    return f"{name}s" if name.casefold().endswith("attack") else f"{name} attacks"


def capitalised(sentence: str) -> str:
    """Start a sentence with a capital, unless its first word has its own, as "iPad" has."""
    first_word = sentence.partition(" ")[0]
    return sentence[0].upper() + sentence[1:] if first_word.islower() else sentence


def interval(figure: BoundedRate | Estimate, digits: int | None = None) -> str:
    return percent_range(figure.low, figure.high, digits)


def cell(figure: BoundedRate | Estimate | None, digits: int | None = None, mark: str = "") -> str:
    """Return a table cell: the figure and any footnote mark, then its interval on a new line."""
    if isinstance(figure, Estimate):
        return f"{percent(figure.value, digits)}{mark}\n{interval(figure, digits)}"
    if figure is None or not figure.total:
        return NOTHING
    return f"{figure.text(digits)}{mark}\n{interval(figure, digits)}"


def decimals_for(shares: Iterable[float | None]) -> int:
    """Return the decimals for a whole table: one, or two if a figure is below half a percent."""
    return 2 if any(share and abs(share) < 0.005 for share in shares) else 1


def decimals(summaries: Iterable[Summary]) -> int:
    return decimals_for(r.rate for s in summaries for r in (s.bpcer, s.apcer_pooled))


def out_of(rate: Rate) -> str:
    """Return a rate as its counts, such as "14 of 135", which a reader can find in the tables."""
    return f"{rate.errors:,} of {rate.total:,}"


def as_percent(rate: Rate) -> str:
    return percent(rate.rate, decimals_for([rate.rate]))


def highest(rates: Mapping[str, Rate]) -> list[str]:
    """Return the name with the highest rate, or all such names if there is a tie."""
    top = max((rate.rate or 0.0 for rate in rates.values()), default=0.0)
    return [name for name, rate in rates.items() if rate.rate == top]


def joined(names: Sequence[str], most: int = 4) -> str:
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def first_few(names: Sequence[str], most: int = 3) -> str:
    """Join the first few names, and say so if there are others."""
    return joined([*names[:most], "others"] if len(names) > most else names, most)


def rounded(threshold: float) -> str:
    """Round to four digits, or to more if the result would look like a whole number."""
    digits = 4
    while abs(threshold) < 1000 and (near := float(f"{threshold:.{digits}g}")) != threshold:
        if near != round(near):
            return f"{near:.{digits}g}"
        digits += 1
    return f"{threshold:.{max(digits, 6)}g}"


def area(auc: Estimate | None) -> str:
    return f"{auc.value:.4f}\n{auc.low:.4f} to {auc.high:.4f}" if auc else NOTHING


def sampling_units(fallback_unit: str | None, *rates: BoundedRate) -> str:
    """Name what the intervals of these rates count: subjects, the rows that name none, or both."""
    unit = fallback_unit or "capture"
    if not any(rate.unnamed_units for rate in rates):
        return "subjects"
    return f"subjects and unnamed {unit}s" if any(rate.subjects for rate in rates) else f"{unit}s"


def interval_name(fallback_unit: str | None, *rates: BoundedRate) -> str:
    """Name the 95% interval of these rates, and its units unless all of them are subjects."""
    units = sampling_units(fallback_unit, *rates)
    return "95% interval" if units == "subjects" else f"95% interval over {units}"


def intervals_of(summary: Summary) -> str:
    return interval_name(summary.fallback_unit, summary.bpnrr, summary.apnrr)


def in_words(rate: BoundedRate, fallback_unit: str | None = None) -> str:
    name = interval_name(fallback_unit, rate)
    return f"{percent(rate.rate)} ({rate.errors}/{rate.total}; {name} {interval(rate)})"


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def subjects_text(rate: BoundedRate, fallback_unit: str | None = None) -> str:
    """Say how many subjects a rate comes from, and how many captures name no subject."""
    if not rate.unnamed_units:
        return counted(rate.subjects, "subject")
    unnamed = f"{counted(rate.unnamed_units, fallback_unit or 'capture')} with no subject"
    return f"{counted(rate.subjects, 'subject')} and {unnamed}" if rate.subjects else unnamed


def points(share: float | None, *, signed: bool = False, digits: int | None = None) -> str:
    """Format a share, or a difference between shares, in percentage points."""
    if share is None:
        return NOTHING
    digits = digits or (1 if abs(share) >= 0.1 else 2)
    return f"{100 * share:{'+' if signed else ''}z.{digits}f}".replace("-", "\N{MINUS SIGN}")


def change_text(reduction: float) -> str:
    if abs(reduction) < 0.005:
        return "the same"
    if reduction <= -1:
        return f"{1 - reduction:,.1f} times as wide"
    return f"{abs(reduction):.0%} {'less' if reduction > 0 else 'more'}"


def margin_text(margin: float) -> str:
    return f"{100 * margin:g} point{'s' * (margin != 0.01)}"


def difference_interval(comparison: TestedDifference, digits: int | None = None) -> str:
    found = comparison.difference
    digits = digits or (1 if min(abs(found.low), abs(found.high)) >= 0.1 else 2)
    return " to ".join(points(end, signed=True, digits=digits) for end in (found.low, found.high))


def p_text(p: float) -> str:
    if math.isnan(p):
        return NOTHING
    if p < 0.001:
        return "<0.001"
    return f"{p:.3f}"


def verdict_text(comparison: TestedDifference) -> str:
    if comparison.verdict == "differs":
        return Bad("differs")
    if comparison.verdict == "withheld":
        return "withheld\nno subjects"
    if comparison.verdict == "equivalent":
        return f"equivalent\nwithin {margin_text(comparison.margin)}"
    return f"inconclusive\n{_why_inconclusive(comparison)}"


def _why_inconclusive(comparison: TestedDifference) -> str:
    if comparison.more_subjects is None:
        return "one attack type differs by more than the margin"
    if comparison.is_too_small_to_plan:
        return f"too few people: start with {comparison.more_subjects:,} more"
    return f"needs about {more_people(comparison.more_subjects)}"


def people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"


def more_people(count: int) -> str:
    return "1 more person" if count == 1 else f"{count:,} more people"
