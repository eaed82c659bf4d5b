"""The property that every count in a report's opening is among the figures below it."""

import re

from padlab.report.page import Matrices, TextTable

_WHOLE = r"(?<![\w.,])(\d{1,3}(?:,\d{3})+|\d+)(?![\w%]|[.,]\d)"
_PAIR = re.compile(rf"{_WHOLE}(?: of (?:the )?|/){_WHOLE}")
_NAME_OR_COMMAND = re.compile(r"“.*?”|`.*?`")


def counts_in(text):
    """Return each "3 of 40" or "3/40" as a pair, and each other whole number as a tuple of one.

    Percentages, decimals, names in quotation marks and commands in backticks are no counts.
    """
    text = _NAME_OR_COMMAND.sub("", text)
    found = _PAIR.findall(text) + [(own,) for own in re.findall(_WHOLE, _PAIR.sub("", text))]
    return {tuple(int(number.replace(",", "")) for number in own) for own in found}


def missing_counts(opening, figures):
    """Return the counts of one text that another lacks. A pair must be there as that very pair."""
    known = counts_in(figures)
    known |= {(number,) for own in known for number in own}
    return sorted(counts_in(opening) - known)


def text_of(blocks):
    """Return the cells and captions of the tables among the blocks. Sentences prove nothing."""
    tables = (own.as_table() if isinstance(own, Matrices) else own for own in blocks)
    return " | ".join(
        cell
        for table in tables
        if isinstance(table, TextTable)
        for row in ([table.caption], *table.rows)
        for cell in row
    )


def opening_of(page):
    """Return a page's answers and the tables beside them, as one text."""
    said = (" ".join(line) for answer in page.answers for line in answer.lines)
    return " | ".join([*said, text_of(page.opening)])


def assert_counts_are_below(page):
    """Assert that a `Page` opens with counts, and that the tables of its sections have them all."""
    opening = opening_of(page)
    below = text_of(block for section in page.sections for block in section.blocks)
    assert counts_in(opening), opening
    assert not (missing := missing_counts(opening, below)), f"{missing} only in: {opening}"
