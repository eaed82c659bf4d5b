"""A finished run. Opening one needs no PyTorch, and runs none of the user's code."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import polars as pl
from propcache.api import cached_property

from padlab.data.samples import Samples
from padlab.data.sources import load_samples
from padlab.export import Precision
from padlab.report.page import Page
from padlab.report.results import Audit
from padlab.runs.folder import RunFolder
from padlab.runs.record import read_changes, read_settings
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
    """A finished training run, read from its folder.

    `padlab.train` returns one, and `Run.load` opens one later. The detector, the audit and the
    samples are read when they are first used.

    Attributes
    ----------
    path : pathlib.Path
        The absolute path of the run folder, which also holds report.html.
    settings : RunSettings
        The settings that the run used, as stored in run.json, such as `model` and `seed`.
    detector : Detector
        The exported detector, with its threshold. It is the one that was tested.
    audit : Audit
        The error rates on the test set at the detector's threshold, or on the dev set if the
        run has no test set.
    samples : Samples
        The run's captures. The column `split` says whether each is train, dev, test or unused.
    changes : tuple of str
        Sentences on what the detector gained and gave up, compared with padlab-face. There are
        none for a run from scratch.

    Examples
    --------
    >>> import padlab
    >>> run = padlab.Run.load("runs/a")
    >>> run.audit.threshold == run.detector.spec.threshold.value
    True
    >>> run.samples.to_frame()["split"].value_counts().sort("split").rows()
    [('dev', 16), ('test', 16), ('train', 48)]
    """

    path: Path
    settings: RunSettings
    page: Page | None = field(default=None, compare=False)
    """The contents of report.html. Only a run that has just been trained has them."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Run":
        """Open a finished run. This needs no PyTorch, and runs none of your model's code.

        Parameters
        ----------
        path : str or path-like
            The folder that `padlab.train` or `padlab run` wrote.

        Returns
        -------
        Run
            The run.

        Raises
        ------
        PadlabError
            If the folder holds no finished run, or its run.json is damaged or too new to read.

        Examples
        --------
        >>> import padlab
        >>> run = padlab.Run.load("runs/a")
        >>> run.settings.seed, run.settings.by
        (0, ('tone',))
        """
        folder = RunFolder(Path(path).absolute())
        return cls(folder.path, read_settings(folder))

    def __repr__(self) -> str:
        return f"<Run of {self.settings.model} in {self.path}>"

    @cached_property
    def detector(self) -> Detector:
        return Detector.load(self.path)

    @cached_property
    def audit(self) -> Audit:
        """The audit of the test set at the detector's threshold, or of dev if there is no test."""
        return stored_audit(RunFolder(self.path), self.settings)

    @cached_property
    def samples(self) -> Samples:
        """The run's captures, with train, dev, test or unused in the column `split`."""
        return load_samples(RunFolder(self.path).samples)

    @cached_property
    def changes(self) -> tuple[str, ...]:
        """Sentences on what the detector gained and gave up, if it was adapted from padlab-face."""
        return read_changes(RunFolder(self.path))

    def scores(self, split: Literal["test", "dev"] = "test") -> pl.DataFrame:
        """Return the score table that the run wrote for its test set or its dev set.

        Parameters
        ----------
        split : {"test", "dev"}, default="test"
            The set to read. The dev set is the one on which the threshold is chosen. A run
            with `no_test=True` has dev scores only.

        Returns
        -------
        polars.DataFrame
            One row for each image or sampled video frame, with the data's own columns, `score`
            and `decision`. A higher score means more likely bona fide, and a capture that got
            no decision has a null score. `padlab.audit` takes this table as it is.

        Examples
        --------
        >>> import padlab
        >>> scores = padlab.Run.load("runs/a").scores("test")
        >>> scores.select("subject", "label", "score", "decision").shape
        (16, 4)
        """
        path = RunFolder(self.path).scores(split)
        if not path.is_file():
            raise PadlabError(
                f"{self.path} has no scores for '{split}'. A run stores scores for 'dev', and for "
                "'test' if it had a test set.",
                "unknown_name",
            )
        table = read_table(path, expect=("score",))
        return visible(table.frame.with_columns(parse_numbers(table, "score").fill_nan(None)))

    def export(
        self, out: str | os.PathLike[str], *, precision: Precision = "auto", overwrite: bool = False
    ) -> Detector:
        """Write the trained model as a new detector, usually in another precision.

        Quantisation moves the scores, so the threshold is chosen again on the new detector's dev
        scores. A run that adapted padlab-face keeps its threshold instead. The run's train and
        dev captures must still be there, unchanged. The new detector is not tested.

        Parameters
        ----------
        out : str or path-like
            The detector folder to write.
        precision : {"auto", "int8", "fp32", "dq"}, default="auto"
            "auto" gives int8 if that separates the classes as well as fp32, and otherwise fp32.
            "int8" raises an error instead of falling back. "fp32" is the network as trained.
            "dq" is the finger paper's quantisation: a quarter of the size, and no faster.
        overwrite : bool, default=False
            Whether to replace a detector that is already at `out`.

        Returns
        -------
        Detector
            The new detector, loaded from `out`.

        Examples
        --------
        >>> import padlab
        >>> detector = padlab.Run.load("runs/a").export("exported", precision="fp32")
        >>> detector.spec.precision
        'fp32'
        """
        export_run(self.path, precision, Path(out), overwrite=overwrite)
        return Detector.load(out)
