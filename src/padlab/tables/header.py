"""Column names, and finding the row that holds them."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from padlab.tables.columns import BOX_COLUMNS

SEARCHED_ROWS = 100

_OWN_NAMES = (
    *("path", "label", "attack_type", "subject", "video", "split", "score", "decision"),
    *BOX_COLUMNS,
)
_BY_LETTERS = {name.replace("_", ""): name for name in _OWN_NAMES}


def column_name(typed: str) -> str:
    """The one spelling of a header: `Skin Tone` is `skin_tone`."""
    name = re.sub(r"[\s_\ufeff-]+", "_", unicodedata.normalize("NFC", typed).casefold()).strip("_")
    return _BY_LETTERS.get(name, name)


def header_likeness(cells: Iterable[str | None], expect: Collection[str]) -> tuple[int, int]:
    """Highest for the header: how many expected or padlab's own names, then how many cells."""
    names = {column_name(cell) for cell in cells if cell} - {""}
    return len(names & {*expect, *_OWN_NAMES}), len(names)
