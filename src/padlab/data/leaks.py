"""What a run does about leaks, and about the other findings of the checks."""

from dataclasses import replace

from padlab.data.checks.files import with_file_facts
from padlab.data.checks.findings import examine, rows_in_use
from padlab.data.splitting.splits import Split
from padlab.errors import PadlabError


def checked_split(split: Split) -> Split:
    """Refuse a leaking split, unless it is official. All else becomes notes for the report."""
    samples = split.samples
    found = examine(with_file_facts(rows_in_use(samples.table), thorough=False))
    if found.leaks and not samples.official_protocol:
        raise PadlabError(
            f"{samples.name}: {found.leaks[0]} Figures from this split would flatter the detector. "
            "Move each to one side, or pass --protocol none to let padlab make the split."
        )
    leaks = [
        f"The official split leaks, which flatters the figures. {leak}" for leak in found.leaks
    ]
    notes = (*leaks, *found.unreadable, *found.duplicates, *found.shortcuts)
    return replace(split, samples=samples.noted(*notes))
