"""What a run must do, and say, about where its boxes come from."""

from pathlib import Path

import polars as pl

from padlab.data.samples import BOX_COLUMNS, DIGEST, Samples
from padlab.detector.graph_safety import is_self_contained
from padlab.errors import PadlabError, listing
from padlab.imaging.fingertips.folder import read_finder


def require_safe_finder(folder: Path) -> None:
    if not is_self_contained(read_finder(folder)[0]):
        raise PadlabError(f"The finder in {folder} takes weights from other files. Train it again.")


def with_finder_notes(samples: Samples, roi: str, trained: Path | None) -> Samples:
    """`samples` is already split. A trained finder replaces the boxes given with the data."""
    table = samples.table
    given = table[BOX_COLUMNS[0]].count() if BOX_COLUMNS[0] in table.columns else 0
    if trained is None:
        note = (
            f"{given:,} of {table.height:,} captures are cropped by the boxes given with the data. "
            "The deployed detector finds its own, so its misses on them are not in these figures."
        )
        return samples.changed(table, note) if given and roi == "auto" else samples
    if roi != "auto":
        raise PadlabError("--roi none uses no finder. Drop it, or drop --finder.")
    require_safe_finder(trained)
    notes = ["Fingertips are found by the trained finder, not by the given boxes."] if given else []
    notes.append(_overlap_note(table, trained))
    return samples.changed(table.drop(BOX_COLUMNS, strict=False), *notes)


def _overlap_note(table: pl.DataFrame, trained: Path) -> str:
    record = read_finder(trained)[1]
    tested = table.filter(split="test")
    name = "test"
    if tested.is_empty():
        tested, name = table.filter(split="dev"), "dev"
    known = {DIGEST: record.captures, "subject": record.subjects, "video": record.videos}
    seen = tested.filter(
        pl.any_horizontal(
            pl.col(column).is_in(values)
            for column, values in known.items()
            if column in table.columns and values
        )
    )
    finder = f"The fingertip finder{', trained on synthetic photos,' if record.synthetic else ''}"
    if seen.is_empty():
        if record.subjects and "subject" in table.columns and not tested["subject"].has_nulls():
            return f"{finder} saw no {name} subject or capture."
        return (
            f"{finder} saw no {name} file, but without subjects it may have seen the same people."
        )
    subjects = seen["subject"].drop_nulls().unique().sort() if "subject" in table.columns else ()
    named = f" (subjects {listing(subjects)})" if len(subjects) else ""
    return (
        f"{finder} was fitted on the files, videos or subjects of {seen.height:,} of "
        f"{tested.height:,} {name} captures{named}, so it may miss fewer of them than of new "
        "people. Give `padlab roi train` the same data, --hold-out and --seed as this run."
    )
