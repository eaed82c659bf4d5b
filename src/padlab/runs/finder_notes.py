"""Decides whether a run uses the data's boxes or a trained finder, and notes what that means."""

from pathlib import Path

import polars as pl

from padlab.data.samples import Samples
from padlab.data.splitting.folds import dev_rows
from padlab.runtime.imaging.fingertips.folder import read_finder
from padlab.support.advice import CodedWarning
from padlab.support.errors import PadlabError, listing
from padlab.support.options import option
from padlab.tables.columns import BOX_COLUMNS, DIGEST


def with_finder_notes(samples: Samples, roi: str, trained: Path | None) -> Samples:
    """Return the samples with notes on where their boxes come from.

    `samples` is already split. `trained` is the folder of a trained fingertip finder, if there is
    one. Such a finder replaces the boxes that came with the data.
    """
    table = samples.table
    given = table[BOX_COLUMNS[0]].count()
    if trained is None:
        note = (
            f"{given:,} of {table.height:,} captures are cropped by the boxes given with the "
            "data. A deployed detector must find the box itself, and these figures do not show "
            "how often it would fail to."
        )
        return samples.changed(table, note) if given and roi == "auto" else samples
    if roi != "auto":
        raise PadlabError(
            f"{option('roi', 'none')} uses no finder, so {option('finder')} would have no effect. "
            "Drop one of the two options.",
            "conflicting_options",
        )
    notes = ["Fingertips are found by the trained finder, not by the given boxes."] if given else []
    notes.append(_overlap_note(table, trained))
    return samples.changed(table.drop(BOX_COLUMNS), *notes)


def _overlap_note(table: pl.DataFrame, trained: Path) -> str:
    """Say whether the finder was trained on any capture or subject that the run tests on."""
    record = read_finder(trained)[1]
    tested = table.filter(split="test")
    name = "test"
    if tested.is_empty():
        tested, name = dev_rows(table), "dev"
    known = {DIGEST: record.captures, "subject": record.subjects, "video": record.videos}
    seen = tested.filter(pl.any_horizontal(pl.col(c).is_in(values) for c, values in known.items()))
    finder = f"The fingertip finder{', trained on synthetic photos,' if record.synthetic else ''}"
    if seen.is_empty():
        if record.subjects and not tested["subject"].has_nulls():
            return f"{finder} saw no {name} subject or capture."
        return (
            f"{finder} saw no {name} file. Some captures name no subject, though, so it may have "
            "seen the same people."
        )
    subjects = seen["subject"].drop_nulls().unique().sort()
    named = f"Their subjects are {listing(subjects)}. " if len(subjects) else ""
    return CodedWarning(
        f"{finder} was fitted on the files, videos or subjects of {seen.height:,} of "
        f"{tested.height:,} {name} captures, so it may find their fingertips more often than it "
        "would those of new people.",
        "trained_on_test",
        f"{named}Give `padlab roi train` the same data, --hold-out and --seed as this run.",
    )
