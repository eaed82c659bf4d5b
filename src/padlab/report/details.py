"""The details that a laboratory states about a test, read from a TOML file with any keys."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from padlab.report.page import Page, Section, TextTable
from padlab.support.errors import PadlabError
from padlab.tables.text import read_text

Details: TypeAlias = str | os.PathLike[str] | Mapping[str, object] | None

_MOST_ON_FIRST_PAGE = 12
_LAST = 3
"""The last three details (laboratory, client and date) are always shown on the first page."""
_LONGEST_ON_FIRST_PAGE = 80


def read_details(details: Details) -> dict[str, str]:
    """Return each detail as text under its label. The key `report_number` is "Report number"."""
    if details is None or isinstance(details, Mapping):
        return dict(_labelled(details or {}))
    try:
        # Floats are kept as text, or version 2.10 would be printed as 2.1.
        return dict(_labelled(tomllib.loads(read_text(Path(details)), parse_float=str)))
    except tomllib.TOMLDecodeError as error:
        raise PadlabError(
            f'{details} is not valid TOML ({error}). Write a line such as product = "Door reader".',
            "bad_file",
        ) from None


def _labelled(details: Mapping[str, object], above: str = "") -> Iterator[tuple[str, str]]:
    for key, value in details.items():
        label = f"{above} {key.replace('_', ' ')}".strip()
        if isinstance(value, Mapping):
            yield from _labelled(value, label)
        else:
            yield label[:1].upper() + label[1:], _text(value)


def _text(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{label.lower()}: {text}" for label, text in _labelled(value))
    return "; ".join(map(_text, value)) if isinstance(value, list | tuple) else str(value)


def with_details(page: Page, details: Mapping[str, str]) -> Page:
    """Put the short details under the title. If any is left over, add a section with them all."""
    short = [pair for pair in details.items() if len(pair[1]) <= _LONGEST_ON_FIRST_PAGE]
    page = replace(
        page,
        details=short[: _MOST_ON_FIRST_PAGE - _LAST]
        + short[_MOST_ON_FIRST_PAGE - _LAST :][-_LAST:],
    )
    if len(page.details) == len(details):
        return page
    rows = [(label, " ".join(text.split())) for label, text in details.items()]
    table = TextTable(
        "", "These details are as the laboratory states them.", ("Detail", "Value"), rows
    )
    return replace(page, sections=[Section("Details of the test", [table]), *page.sections])
