"""A finished run. Opening one needs no torch, and runs no code of the user's."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import polars as pl

from padlab.data.samples import Samples
from padlab.data.sources import load_samples
from padlab.export import Precision
from padlab.report.results import Audit
from padlab.runs.folder import RunFolder
from padlab.runs.record import read_settings
from padlab.runs.reexport import export_run
from padlab.runs.settings import RunSettings
from padlab.runs.testing import stored_audit
from padlab.scoring.detector import Detector
from padlab.support.errors import PadlabError
from padlab.tables.columns import visible
from padlab.tables.read import read_table
from padlab.tables.values import parse_numbers


@dataclass(frozen=True, repr=False)
class Run:
    path: Path
    settings: RunSettings

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Run":
        folder = RunFolder(Path(path).absolute())
        return cls(folder.path, read_settings(folder))

    def __repr__(self) -> str:
        return f"<Run of {self.settings.model} in {self.path}>"

    @cached_property
    def detector(self) -> Detector:
        return Detector.load(self.path)

    @cached_property
    def audit(self) -> Audit:
        """Of the test set at the detector's threshold, or of dev where there is no test set."""
        return stored_audit(RunFolder(self.path), self.settings.by, self.settings.require)

    @cached_property
    def samples(self) -> Samples:
        """Every row, with its side in the column `split`."""
        return load_samples(RunFolder(self.path).samples)

    def scores(self, split: Literal["test", "dev"] = "test") -> pl.DataFrame:
        path = RunFolder(self.path).scores(split)
        if not path.is_file():
            raise PadlabError(f"{self.path} has no scores for '{split}'.")
        table = read_table(path, expect=("score",))
        return visible(table.frame.with_columns(parse_numbers(table, "score").fill_nan(None)))

    def export(
        self, out: str | os.PathLike[str], *, precision: Precision = "auto", overwrite: bool = False
    ) -> Detector:
        """Write the model again in another precision, with a threshold of its own."""
        export_run(self.path, precision, Path(out), overwrite=overwrite)
        return Detector.load(out)
