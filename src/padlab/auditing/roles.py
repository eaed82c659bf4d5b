"""What each column of the user's tables was read as."""

from collections.abc import Collection

from padlab.auditing.repeats import NAMING_COLUMNS, capture_columns
from padlab.auditing.selection import IGNORED, Selection
from padlab.tables import columns

NO_ROLE = "none"
STATUS_COLUMNS = ("code", "reason", "error_message", "error_code", "error", "status")
"""The columns that say why a capture has no answer, with the most specific first."""
_OWN = {
    *columns.OPTIONAL,
    *columns.RESULTS,
    *("path", columns.ROOT, columns.TRANSACTION, columns.ATTEMPT, columns.INSTRUMENT),
    *(columns.SECONDS, columns.ANSWERED_AT, columns.WEIGHT, columns.MOMENTS),
}


def role_of(
    name: str, selection: Selection, grouped: Collection[str], searched: Collection[str] = ()
) -> str:
    """Return a column's role: one of padlab's column names, or a purpose such as "group"."""
    frame = selection.test.frame
    if name.startswith(IGNORED):
        # With labels, the scores' own splits are set aside, which is no declaration of the user's.
        is_split = name.removeprefix(IGNORED) in ("split", columns.FITTED, columns.FOLD)
        return NO_ROLE if is_split and selection.labels else "ignored"
    if name in _OWN:
        return name
    is_key = name in (selection.key, *NAMING_COLUMNS)
    purposes = {
        "key": is_key and name in capture_columns(frame, selection.key)[:1],
        "group": name in grouped,
        "filter": name in selection.filters and frame[name].n_unique() == 1,
        "status": name in selection.status_columns,
        "searched": name in searched,
    }
    return next((purpose for purpose, holds in purposes.items() if holds), NO_ROLE)
