"""What each column of the user's tables was read as."""

from collections.abc import Collection, Mapping

from padlab.auditing.answers import FAILURE_COLUMNS
from padlab.auditing.repeats import NAMING_COLUMNS
from padlab.auditing.score_tables import IGNORED
from padlab.auditing.selection import Selection
from padlab.tables import columns

NO_ROLE = "none"
STATUS, SEARCHED = "status", "searched"
_OWN = {
    *columns.OPTIONAL,
    *columns.RESULTS,
    *("path", columns.ROOT, columns.TRANSACTION, columns.ATTEMPT),
    *(columns.SECONDS, columns.ANSWERED_AT, columns.WEIGHT),
}


def roles_of(
    selection: Selection, grouped: Collection[str], searched: Collection[str]
) -> dict[str, str]:
    """Map each header to its role: one of padlab's column names, or a purpose such as "group"."""

    def role(name: str) -> str:
        if name.startswith(IGNORED):
            return "ignored"
        if name in _OWN:
            return name
        purposes = {
            "key": (selection.key, *NAMING_COLUMNS),
            "group": grouped,
            "filter": selection.filters,
            STATUS: FAILURE_COLUMNS,
            SEARCHED: searched,
        }
        return next((purpose for purpose, names in purposes.items() if name in names), NO_ROLE)

    return {typed: role(name) for typed, name in selection.headers.items()}


def columns_read_as(selection: Selection, roles: Mapping[str, str], *wanted: str) -> dict[str, str]:
    """Return the test table's columns that have one of the `wanted` roles, with their headers."""
    present = selection.test.frame.columns
    return {
        name: typed
        for typed, name in selection.headers.items()
        if roles[typed] in wanted and name in present
    }
