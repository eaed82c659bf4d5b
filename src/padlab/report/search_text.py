"""The result of `--by auto`, the search for slices with the most errors, as text and a plot."""

from collections.abc import Iterator

from padlab.auditing.groups import NOT_ACCEPTED
from padlab.auditing.search import FOUND_BELOW, HeldFixed, Search, Slice
from padlab.metrics.intervals import BoundedRate
from padlab.metrics.rates import percent
from padlab.report.page import Block, Figure, Section, TextTable
from padlab.report.wording import (
    cell,
    column_in_words,
    counted,
    group_in_words,
    groups_in_words,
    joined,
    p_text,
)
from padlab.support.errors import listing

_MEASURES = {NOT_ACCEPTED: "Real people turned away", "apcer": "Attacks let in"}
_METHOD = (
    "A slice is the set of captures with one value or range of an attribute, or of two attributes "
    "together. All such slices were tried. Every person counts once in a slice, however many "
    "captures they have. The adjusted p is how often the worst slice looked as bad as this one "
    "when the errors were shuffled among people. A slice's rate is likely to be overstated, since "
    "it was picked for being high. To hold an attribute fixed, only captures that share its value "
    "or range are compared."
)
_LIGHTING = "Skin lightness in a photo depends largely on the lighting, so check brightness too."


def _slice_in_words(found: Slice) -> str:
    return groups_in_words((own.column, own.value) for own in found.conditions)


def _rate(rate: BoundedRate) -> str:
    return f"{percent(rate.rate, 1)} ({rate.errors:,} of {rate.total:,})"


def search_sentences(search: Search, *, in_full: bool = False) -> Iterator[str]:
    """Yield a paragraph for each gap that the search found.

    A paragraph names only the likeliest other cause of its gap, or all of them with `in_full`.
    """
    if not search.attributes:
        yield "There is no attribute to search, since no column varies among the captures."
        return
    wide = [own for own in search.slices if own.p_adjusted < FOUND_BELOW]
    if not wide:
        yield (
            f"A search of {counted(len(search.attributes), 'attribute')} found no clear gap. "
            "A larger test might find one."
        )
    for found in wide:
        proof = (
            f"That gap is too wide to be chance, even among the {search.tried:,} slices searched."
            if found.found
            else "That is not proven, because the table does not name the person in every capture."
        )
        held = sorted(found.held_fixed, key=lambda own: own.outcome != "goes")
        causes = " ".join(map(_held_fixed, held if in_full else held[:1]))
        yield (
            f"{_MEASURES[found.metric]}: {_rate(found.rate)} {_slice_in_words(found)}, against "
            f"{_rate(found.rest)} otherwise. {proof} {causes}"
        ).strip()
    if any(own.column == "skin_lightness" for found in wide for own in found.conditions):
        yield _LIGHTING


def _held_fixed(held: HeldFixed) -> str:
    name = column_in_words(held.column)
    tie = f"These tend to be captures {group_in_words(held.column, held.goes_with.value)}."
    if held.outcome == "inseparable":
        return f"{tie} The two go together so closely that this test cannot tell them apart."
    outcome = {
        "stays": f"stays, so {name} does not explain it",
        "goes": f"mostly goes, so {name} may be the cause",
        "unclear": "could be chance, so the cause is unclear",
    }[held.outcome]
    rates = f"{percent(held.rate, 1)} against {percent(held.rest, 1)}"
    return f"{tie} With {name} held fixed, the gap ({rates}) {outcome}."


def search_section(search: Search | None) -> Section:
    """Return the section on the search. It is empty if there was no search."""
    return Section("Search for failures", list(_blocks(search)) if search else [])


def _blocks(search: Search) -> Iterator[Block]:
    from padlab.report.plots import Panel, forest_plot

    attributes = listing(map(column_in_words, search.attributes), 50)
    yield f"{_METHOD} The attributes were: {attributes or 'none'}."
    if any(len(own.held_fixed) > 1 for own in search.slices):
        yield from search_sentences(search, in_full=True)
    if not search.slices:
        return
    rows = [
        (
            f"Captures {_slice_in_words(own)}\n{_MEASURES[own.metric]}",
            cell(own.rate, 1),
            cell(own.rest, 1),
            p_text(own.p_adjusted) + ("" if own.found else "\nmay be chance"),
        )
        for own in search.slices
    ]
    header = ("Slice", "Rate", "Elsewhere", "Adjusted p")
    yield TextTable("search", "The slices with the most errors.", header, rows)
    plotted = [own for own in search.slices if own.found] or search.slices
    panels = []
    for metric, measure in _MEASURES.items():
        slices = [own for own in plotted if own.metric == metric]
        rates = {
            joined([f"{column_in_words(c.column)}: {c.value}" for c in own.conditions]): {
                "in the slice": own.rate,
                "elsewhere": own.rest,
            }
            for own in slices
        }
        if slices:
            panels.append(Panel(measure, rates, None))
    yield Figure("search", "The worst of those slices, with 95% intervals.", forest_plot(panels))
