"""The result of a search for the slices with the most errors, in words and as a picture."""

from collections.abc import Iterator

from padlab.auditing.groups import NOT_ACCEPTED
from padlab.auditing.search import FOUND_BELOW, HeldFixed, Search, Slice
from padlab.auditing.slices import SliceCondition
from padlab.metrics.intervals import BoundedRate
from padlab.metrics.rates import percent
from padlab.report.page import Block, Figure, Section, TextTable
from padlab.report.wording import cell, counted, joined, p_text
from padlab.support.errors import listing

_MEASURES = {NOT_ACCEPTED: "Real people turned away", "apcer": "Attacks let in"}
_METHOD = (
    "Each attribute's values and ranges were tried, alone and in pairs. Every person counts once "
    "in a slice, however many captures they have. The adjusted p is how often the worst of all "
    "slices looked as bad after people had swapped their errors at random. A found slice's rate "
    "is likely to be overstated, since it was picked for being high. An attribute is held fixed "
    "by comparing only captures that share its value or range."
)
_LIGHTING = "Skin lightness in a photo is largely lighting, so read it beside brightness."


def _condition(condition: SliceCondition) -> str:
    value = condition.value if condition.is_range else f"“{condition.value}”"
    return f"{condition.column.replace('_', ' ')} is {value}"


def _where(found: Slice) -> str:
    return " and ".join(map(_condition, found.conditions))


def _rate(rate: BoundedRate) -> str:
    return f"{percent(rate.rate, 1)} ({rate.errors:,} of {rate.total:,})"


def search_sentences(search: Search, *, in_full: bool = False) -> Iterator[str]:
    """One paragraph for each gap. Unless `in_full`, it names only the likeliest other cause."""
    if not search.attributes:
        yield "There is no attribute to search, since no column varies among the captures."
        return
    wide = [own for own in search.slices if own.p_adjusted < FOUND_BELOW]
    if not wide:
        yield (
            f"A search of {counted(len(search.attributes), 'attribute')} found no gap that chance "
            "cannot explain. That does not show that there is none."
        )
    for found in wide:
        proof = (
            f"That is too wide to be chance, even among the {search.tried:,} slices searched."
            if found.found
            else "That is not proven, because the table does not say who is in all of the captures."
        )
        held = sorted(found.held_fixed, key=lambda own: own.outcome != "goes")
        causes = " ".join(map(_held_fixed, held if in_full else held[:1]))
        yield (
            f"{_MEASURES[found.metric]}: {_rate(found.rate)} where {_where(found)}, against "
            f"{_rate(found.rest)} elsewhere. {proof} {causes}"
        ).strip()
    if any(own.column == "skin_lightness" for found in wide for own in found.conditions):
        yield _LIGHTING


def _held_fixed(held: HeldFixed) -> str:
    name = held.column.replace("_", " ")
    tie = f"These tend to be captures where {_condition(held.goes_with)}."
    if held.outcome == "inseparable":
        return f"{tie} The two go together so closely that this test cannot tell them apart."
    outcome = {
        "stays": f"stays, so {name} does not explain it",
        "goes": f"mostly goes, so {name} may be the cause",
        "unclear": "could be chance, so the cause stays open",
    }[held.outcome]
    rates = f"{percent(held.rate, 1)} against {percent(held.rest, 1)}"
    return f"{tie} With {name} held fixed, the gap ({rates}) {outcome}."


def search_section(search: Search | None) -> Section:
    """Empty where there was no search."""
    return Section("Search for failures", list(_blocks(search)) if search else [])


def _blocks(search: Search) -> Iterator[Block]:
    from padlab.report.plots import Panel, forest_plot

    yield f"{_METHOD} The attributes were: {listing(search.attributes, 50) or 'none'}."
    if any(len(own.held_fixed) > 1 for own in search.slices):
        yield from search_sentences(search, in_full=True)
    if not search.slices:
        return
    rows = [
        (
            f"{_where(own)}\n{_MEASURES[own.metric]}",
            cell(own.rate, 1),
            cell(own.rest, 1),
            p_text(own.p_adjusted) + "\nmay be chance" * (not own.found),
        )
        for own in search.slices
    ]
    header = ("Slice", "Rate", "Elsewhere", "Adjusted p")
    yield TextTable("search", "The slices with the most errors.", header, rows)
    panels = []
    for metric, measure in _MEASURES.items():
        slices = [own for own in search.slices if own.metric == metric]
        rates = {
            joined([f"{c.column} {c.value}" for c in own.conditions]): {
                "in the slice": own.rate,
                "elsewhere": own.rest,
            }
            for own in slices
        }
        panels += [Panel(measure, rates, None)] * bool(slices)
    yield Figure("search", "The same slices, with 95% intervals.", forest_plot(panels))
