"""Marking the rows whose file, or whose subject, a detector was fitted on."""

import os
from pathlib import Path

import polars as pl

from padlab.data.samples import file_of
from padlab.runtime.fitted import capture_digest
from padlab.runtime.judge import Judge
from padlab.support.cores import parallel_map
from padlab.tables.columns import DIGEST, FITTED, FITTED_PERSON, ROOT
from padlab.tables.names import loose_key
from padlab.tables.read import read_table


def fitted_roles(detector: Judge, rows: pl.DataFrame) -> pl.Series:
    """Return the column that says whether each row's file was in the detector's train or dev."""

    def role(file: Path, digest: str | None) -> str | None:
        try:
            # Reading a pipe would never end.
            return detector.fitted.get(digest or capture_digest(file)) if file.is_file() else None
        except OSError:
            return None  # Decoding fails too, and reports the problem.

    files = [(file_of(row), row[DIGEST]) for row in rows[ROOT, "path", DIGEST].to_dicts()]
    distinct = list(dict.fromkeys(files)) if detector.fitted else []
    roles = dict(zip(distinct, parallel_map(lambda file: role(*file), distinct), strict=True))
    return pl.Series(FITTED, map(roles.get, files), pl.String)


def with_seen_people(roles: pl.Series, subjects: pl.Series, run: Path | None) -> pl.Series:
    """Also mark the rows whose subject is in the train or dev split of the detector's run."""
    if run is None or not subjects.count() or not os.access(run / "samples.csv", os.R_OK):
        return roles
    samples = read_table(run / "samples.csv", expect=("path",)).frame
    if "subject" not in samples.columns:
        return roles
    fitted = samples.filter(pl.col("split").is_in(["train", "dev"])).drop_nulls("subject")
    # If several data sets were joined, each subject has its set's name as a prefix.
    bare = pl.col("subject").str.strip_prefix(pl.col("dataset") + "/")
    names = [*fitted["subject"], *(fitted.select(bare).to_series() if "dataset" in fitted else ())]
    seen = {loose_key(name) for name in set(names) if name}
    known = [name for name in subjects.drop_nulls().unique() if loose_key(name) in seen]
    person = pl.when(subjects.is_in(known)).then(pl.lit(FITTED_PERSON))
    return roles.fill_null(pl.select(person).to_series())
