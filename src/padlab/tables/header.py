"""Column names, and finding the row that holds them."""

import functools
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

OTHER_NAMES = {
    "subject": (
        *("subject_id", "subj", "subj_id", "person", "person_id", "participant", "participant_id"),
        *("user", "user_id", "client", "client_id", "identity", "identity_id"),
    ),
    "attack_type": (
        *("pai", "pai_species", "pai_type", "species", "attack_species", "attack_instrument"),
        *("attack_category", "attack_kind", "attack_name", "spoof_type", "spoofing_type"),
    ),
    "split": ("set", "subset", "partition", "data_split", "fold", "phase", "stage", "group"),
    "path": (
        *("file", "file_name", "file_path", "image", "image_name", "image_path", "img_path"),
        *("video_path", "relative_path"),
    ),
    "video": ("video_id", "video_name", "clip_id"),
    "transaction": ("transaction_id", "transaction_no", "transaction_number"),
    "attempt": ("attempt_no", "attempt_number", "attempt_index"),
    "decision": ("prediction", "predicted", "predicted_label", "verdict", "result", "outcome"),
}
"""The names that other people's tables often use for padlab's columns."""
_STANDS_FOR = {name.replace("_", ""): own for own, names in OTHER_NAMES.items() for name in names}


@functools.lru_cache(maxsize=2**12)
def column_name(typed: str) -> str:
    """Normalise a header, so that `Skin Tone` becomes `skin_tone`."""
    name = re.sub(r"[\s_\ufeff-]+", "_", unicodedata.normalize("NFC", typed).casefold()).strip("_")
    return _BY_LETTERS.get(name, name)


def stands_for(name: str) -> str | None:
    """Return padlab's name for a column that has a common synonym, such as `person_id`, or None."""
    return _STANDS_FOR.get(name.replace("_", ""))


def header_likeness(cells: Iterable[str | None], expect: Collection[str]) -> tuple[int, int]:
    """Rate how much a row looks like the header: first by its known names, then by its width."""
    names = {column_name(cell) for cell in cells if cell} - {""}
    known = {*expect, *_OWN_NAMES}
    return sum(name in known or bool(stands_for(name)) for name in names), len(names)
