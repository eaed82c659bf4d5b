"""Runs whose weights a model starts from. What they were fitted on, it is fitted on too."""

from pathlib import Path

import polars as pl

from padlab.ready import padlab_face
from padlab.runs.folder import RunFolder
from padlab.runs.plan import RunPlan
from padlab.runtime.folder import read_detector
from padlab.runtime.spec import FittedRole
from padlab.support.errors import PadlabError
from padlab.support.options import option
from padlab.tables.columns import DIGEST, ROOT, with_optional_columns
from padlab.tables.read import read_table

_BARRED: dict[FittedRole, tuple[str, ...]] = {"dev": ("test",), "train": ("dev", "test")}
"""The splits of this run that may not hold what had a role in the other."""


def inherited_captures(plan: RunPlan) -> dict[str, FittedRole]:
    """By digest. Refuses a starting run that has seen what this run is judged on."""
    shipped = padlab_face.card().captures if plan.model.adapts else []
    inherited: dict[str, FittedRole] = dict.fromkeys(shipped, "train")
    for part, path in plan.settings.model_options.items():
        if part in plan.model.starting_runs:
            run = RunFolder(Path(path))
            if not run.finished:
                raise PadlabError(f"{run.path} is not a finished run. Give {part}= one that is.")
            fitted = dict(read_detector(run.detector).fitted)
            _refuse_leak(plan.samples.table, run, fitted, part)
            inherited = merged_roles(inherited, fitted)
    return inherited


def merged_roles(
    first: dict[str, FittedRole], second: dict[str, FittedRole]
) -> dict[str, FittedRole]:
    return first | second | {digest: role for digest, role in first.items() if role == "train"}


def _refuse_leak(
    table: pl.DataFrame, run: RunFolder, fitted: dict[str, FittedRole], part: str
) -> None:
    theirs = with_optional_columns(read_table(run.samples, expect=("path",)).frame)
    for role, splits in _BARRED.items():
        rows = table.filter(pl.col("split").is_in(splits))
        digests = [digest for digest, had in fitted.items() if had == role]
        seen = rows.filter(pl.col(DIGEST).is_in(digests))
        if seen.is_empty():
            # Two data sets may both have a subject 001, so the folder is part of the name.
            people = theirs.filter(split=role).select(ROOT, "subject")
            seen = rows.join(people, on=[ROOT, "subject"], how="semi")
        if seen.height:
            first = seen.row(0, named=True)
            raise PadlabError(
                f"{part}={run.path} had {first['path']}, or its subject, in {role}, and this "
                f"run has it in {first['split']} ({seen.height:,} rows in all), which would "
                f"flatter the result. Give both runs the same data, {option('hold_out')} and "
                f"{option('seed')}."
            )
