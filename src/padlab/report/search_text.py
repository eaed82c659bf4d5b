"""The result of `--by auto`, the search for slices with the most errors, as text and a plot."""

from collections.abc import Iterator

from padlab.auditing.groups import NOT_ACCEPTED
from padlab.auditing.search import FOUND_BELOW, HeldFixed, Search, Slice
from padlab.metrics.rates import percent
from padlab.report.page import Block, Command, Figure, Line, Section, TextTable
from padlab.report.wording import (
    as_percent,
    cell,
    column_in_words,
    counted,
    group_in_words,
    groups_in_words,
    out_of,
    p_text,
    part_label,
    people,
    subjects_text,
)
from padlab.support.errors import listing

_MEASURES = {NOT_ACCEPTED: "Live captures not accepted", "apcer": "Attacks let in"}
_WORDS = {NOT_ACCEPTED: ("Live captures", "did not accept"), "apcer": ("Attacks", "let in")}
_METHOD = (
    "A slice is the set of captures with one value or range of an attribute, or of two attributes "
    "together. Every person counts once in a slice, however many captures they have. The adjusted "
    "p is how often the worst slice looked as bad as this one when the errors were shuffled among "
    "people. A slice's rate is likely to be overstated, since it was picked for being high. To "
    "hold an attribute fixed, only captures that share its value or range are compared."
)
_LIGHTING = "Skin lightness in a photo depends largely on the lighting, so check brightness too."


def findings_of(search: Search | None) -> list[Slice]:
    """Return the slices with a wide gap, apart from those that only repeat a stronger one."""
    slices = search.slices if search else ()
    return [own for own in slices if own.p_adjusted < FOUND_BELOW and not own.repeats]


def search_lines(search: Search, lead: str = "") -> Iterator[Line]:
    """Yield each finding with its likeliest cause, and then its remedy. `lead` starts each."""
    if not search.attributes:
        yield lead, "There is no attribute to search, since no column varies among the captures."
    elif not (findings := findings_of(search)):
        partly = ", though it could not try everything" if search.untried or search.sampled else ""
        yield lead, f"A search found no clear gap{partly}. A larger test might find one."
    else:
        for found in findings:
            name = f"{_WORDS[found.metric][0]} {groups_in_words(found.part)}."
            yield f"{lead} {name}".lstrip(), " ".join(_finding(found, search))
            yield from _remedy(found)


def _finding(found: Slice, search: Search) -> Iterator[str]:
    inside, outside = (f"{out_of(own)} ({as_percent(own)})" for own in (found.rate, found.rest))
    yield f"It {_WORDS[found.metric][1]} {inside}, against {outside} elsewhere."
    if found.found:
        yield (
            f"That rests on {people(found.rate.subjects)}, and is too wide a gap to be chance, "
            f"even though the search tried {search.tried:,} slices of the test."
        )
    else:
        yield "That is not proven, because the table does not name the person in every capture."
    if stated := found.stated:
        yield f"The detector gave the reason “{stated.reason}” for {stated.errors:,} of the errors."
    held = _likeliest_other_cause(found)
    if held and not (stated and held.outcome in ("stays", "goes")):
        yield _held_fixed(held)
    if any(own.repeats is found for own in search.slices):
        yield "Other slices have mostly these same errors, and are listed in the report's table."
    if any(own.column == "skin_lightness" for own in found.conditions):
        yield _LIGHTING


def _likeliest_other_cause(found: Slice) -> HeldFixed | None:
    return min(found.held_fixed, key=lambda own: own.outcome != "goes", default=None)


def _held_fixed(held: HeldFixed, *, with_rates: bool = False) -> str:
    name = column_in_words(held.column)
    tie = f"These tend to be captures {group_in_words(held.column, held.goes_with.value)}"
    if held.outcome in ("inseparable", "unclear"):
        return f"{tie}, and this test cannot tell which of the two matters."
    outcome = {
        "stays": f"stays, so {name} does not explain it",
        "goes": f"mostly goes, so {name} may be the cause",
    }[held.outcome]
    rates = f" ({percent(held.rate, 1)} against {percent(held.rest, 1)})" if with_rates else ""
    return f"{tie}. With {name} held fixed, the gap{rates} {outcome}."


def _remedy(found: Slice) -> Iterator[Line]:
    if found.stated:
        yield from _remedy_for_reason(found.stated.reason)
    elif not found.found:
        yield "Next:", "Name each capture's person in the column “subject”, and search again."
        yield "", Command("padlab audit SCORES --by auto")
    else:
        held, part = _likeliest_other_cause(found), found.part
        if held and held.outcome == "goes":
            part = ((held.column, held.goes_with.value),)
        wanted = f"{_WORDS[found.metric][0].lower()} {groups_in_words(part)}"
        yield (
            "Next:",
            f"Collect more {wanted}. Pass them to the detector's maker, or train on them:",
        )
        yield "", Command("padlab run CAPTURES --out NEW_RUN")


def _remedy_for_reason(reason: str) -> Iterator[Line]:
    from padlab.runtime.checking.checks import CHECKS  # OpenCV is slow to import.
    from padlab.runtime.modalities import MODALITIES

    # If nothing was found to judge, there is no check to turn off.
    if reason not in CHECKS or any(reason == own.not_found.code for own in MODALITIES.values()):
        yield "Next:", "Tell people that reason, and let them try again or use another way in."
        return
    yield (
        "Next:",
        f"Show people the advice “{CHECKS[reason].advice}” Then let them try again. If they cannot "
        "follow it, turn the check off, which may let in more attacks:",
    )
    yield "", Command(f"padlab score DETECTOR CAPTURES --skip-check {reason}")


def search_section(search: Search | None, name: str = "") -> Section:
    """Return the section on one detector's search. It is empty if there was no search."""
    title = f"Search for failures of {name}" if name else "Search for failures"
    file = f"search-{name}" if name else "search"
    return Section(title, list(_blocks(search, file)) if search else [])


def _coverage(search: Search) -> str:
    text = f"The search tried {counted(search.tried, 'slice')}"
    text += ", on a random sample of the captures." if search.sampled else "."
    if search.untried:
        text += f" It left out the {search.untried:,} rarest slices of two attributes."
    return text


def _row(own: Slice) -> tuple[str, ...]:
    notes = [_MEASURES[own.metric], subjects_text(own.rate)]
    if own.stated:
        notes.append(f"{own.stated.errors:,} with the reason “{own.stated.reason}”")
    if own.repeats:
        notes.append(f"mostly the same errors as {groups_in_words(own.repeats.part)}")
    return (
        f"Captures {groups_in_words(own.part)}\n{'; '.join(notes)}",
        cell(own.rate, 1),
        cell(own.rest, 1),
        p_text(own.p_adjusted) + ("" if own.found else "\nmay be chance"),
    )


def _blocks(search: Search, file: str) -> Iterator[Block]:
    from padlab.report.plots import Panel, forest_plot

    attributes = listing(map(column_in_words, search.attributes), 50)
    yield f"{_METHOD} The attributes were: {attributes or 'none'}."
    if not search.slices:
        return
    caption = f"The slices with the most errors. {_coverage(search)}"
    header = ("Slice", "Rate", "Elsewhere", "Adjusted p")
    yield TextTable(file, caption, header, [_row(own) for own in search.slices])
    for own in search.slices:
        if causes := " ".join(_held_fixed(held, with_rates=True) for held in own.held_fixed):
            yield f"{_WORDS[own.metric][0]} {groups_in_words(own.part)}: {causes}"
    plotted = [own for own in search.slices if own.found] or search.slices
    panels = []
    for metric, measure in _MEASURES.items():
        rates = {
            part_label(own.part): {"in the slice": own.rate, "elsewhere": own.rest}
            for own in plotted
            if own.metric == metric
        }
        if rates:
            panels.append(Panel(measure, rates, None))
    yield Figure(file, "The worst of those slices, with 95% intervals.", forest_plot(panels))
