"""Handles a model that starts from the weights of an earlier run.

Such a model counts as fitted on every capture that the earlier run was fitted on.
"""

from pathlib import Path

import polars as pl

from padlab.ready import padlab_face
from padlab.runs.folder import RunFolder
from padlab.runs.run_setup import RunSetup
from padlab.runtime.folder import read_detector
from padlab.runtime.spec import FittedRole
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import DIGEST, ROOT, with_optional_columns
from padlab.tables.read import read_table

_FORBIDDEN_SPLITS: dict[FittedRole, tuple[str, ...]] = {"dev": ("test",), "train": ("dev", "test")}
"""For a capture's split in the earlier run, the splits that it may not be in for this run."""


def inherited_captures(setup: RunSetup) -> dict[str, FittedRole]:
    """Return the captures that the starting weights were fitted on, as a split for each digest.

    An earlier run is refused if it has seen captures or subjects that this run is evaluated on.
    """
    shipped = padlab_face.card().captures if setup.model.adapts else []
    inherited: dict[str, FittedRole] = dict.fromkeys(shipped, "train")
    for part, path in setup.settings.model_options.items():
        if part in setup.model.starting_runs:
            run = RunFolder(Path(path))
            if not run.finished:
                raise PadlabError(
                    f"{run.path} is not a finished run. Set the model option '{part}' to the "
                    "folder of one.",
                    "missing_file",
                )
            fitted = dict(read_detector(run.detector).fitted)
            _refuse_leak(setup.samples.table, run, fitted, part)
            inherited = merged_roles(inherited, fitted)
    return inherited


def merged_roles(
    first: dict[str, FittedRole], second: dict[str, FittedRole]
) -> dict[str, FittedRole]:
    """Merge two maps from digest to split. The second wins, unless the first says train."""
    return first | second | {digest: role for digest, role in first.items() if role == "train"}


def _refuse_leak(
    table: pl.DataFrame, run: RunFolder, fitted: dict[str, FittedRole], part: str
) -> None:
    theirs = with_optional_columns(read_table(run.samples, expect=("path",)).frame)
    for role, splits in _FORBIDDEN_SPLITS.items():
        rows = table.filter(pl.col("split").is_in(splits))
        digests = [digest for digest, had in fitted.items() if had == role]
        seen = rows.filter(pl.col(DIGEST).is_in(digests))
        if seen.is_empty():
            # Two data sets may both have a subject 001, so the data's folder must match too.
            people = theirs.filter(split=role).select(ROOT, "subject")
            seen = rows.join(people, on=[ROOT, "subject"], how="semi")
        if seen.height:
            first = seen.row(0, named=True)
            raise PadlabError(
                f"This run starts from {part}={run.path}, which had {first['path']}, or its "
                f"subject, in {role}. This run has it in {first['split']} ({seen.height:,} such "
                "rows in all), so the result would be too optimistic. Give both runs the same "
                f"data, {option('hold_out')} and {option('seed')}.",
                "leak",
            )
