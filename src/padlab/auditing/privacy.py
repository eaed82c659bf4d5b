"""The columns from which an audit's report must print values that may name people."""

from collections.abc import Collection

import polars as pl

from padlab.auditing.requirements import RequirementResult
from padlab.auditing.rules import DecisionRule, own_groups
from padlab.auditing.search import Search
from padlab.auditing.selection import Selection
from padlab.tables.columns import INSTRUMENT
from padlab.tables.sharing import personal_columns, personal_values


def personal_in_report(
    selection: Selection,
    rule: DecisionRule,
    grouped: Collection[str],
    search: Search | None,
    results: Collection[RequirementResult],
) -> list[str]:
    """List the columns whose personal values a report prints. `tables.sharing` has the rule.

    Whatever else a report quotes from a table must be judged here, or where it is quoted.
    """
    test = selection.test.frame
    tables = [selection.test, *filter(None, [selection.dev])]
    types = pl.concat(
        (own.frame["subject", "attack_type"] for own in tables), how="vertical_relaxed"
    )
    # A PDF prints the command, and so the values that the test was filtered on.
    found = personal_columns(test, [*grouped, *selection.filters])
    found += personal_columns(types, ["attack_type"])
    if rule.group_thresholds:
        groups = [own.frame.select("subject", group=own_groups(own, rule)) for own in tables]
        groups.append(pl.DataFrame({"subject": None, "group": list(rule.group_thresholds)}))
        if personal_values(pl.concat(groups, how="vertical_relaxed"), "group"):
            found.append(str(rule.group_column))
    for shown in search.slices if search else ():
        for own in (*shown.conditions, *(held.goes_with for held in shown.held_fixed)):
            if not own.is_range and own.value in personal_values(test, own.column):
                found.append(own.column)
    named = {value for own in results for column, value in own.part if column == INSTRUMENT}
    if named and named & personal_values(test, INSTRUMENT):
        found.append(INSTRUMENT)
    if selection.excluded:
        found.append(selection.key or "path")
    return sorted(set(found))
