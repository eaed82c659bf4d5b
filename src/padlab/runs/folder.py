"""The layout of a run folder, and how one run's results safely replace another's."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from padlab.support.errors import PadlabError
from padlab.support.files import remove_with_leftovers, staged_folder
from padlab.support.options import option
from padlab.support.outputs import check_folder

_OUTPUTS = (
    "run.json",  # It marks the run as finished, so it is removed first and moved in last.
    "detector",
    "detector.fitted.json",
    "model",
    "samples.csv",
    "scores-dev.csv",
    "scores-test.csv",
    "audit.json",
    "report.html",
    "plots",
    "tables",
)
_STARTED, _NEXT = ".padlab-run", ".next"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def record(self) -> Path:
        return self.path / "run.json"

    @property
    def finished(self) -> bool:
        return self.record.is_file()

    @property
    def detector(self) -> Path:
        return self.path / "detector"

    @property
    def samples(self) -> Path:
        return self.path / "samples.csv"

    @property
    def model(self) -> Path:
        """The folder of the fp32 graph that `export` starts from, and the trainer's other files."""
        return self.path / "model"

    @property
    def graph(self) -> Path:
        return self.model / "fp32.onnx"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def cache(self) -> Path:
        return self.path / "cache"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    def scores(self, split: str) -> Path:
        return self.path / f"scores-{split}.csv"

    def require_free(self, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
        """Refuse to replace a finished run, or files that no run wrote."""
        check_folder(self.path, _OUTPUTS, overwrite=True, inputs=inputs)
        if self.finished and not overwrite:
            raise PadlabError(
                f"{self.path} already holds a finished run. Choose another {option('out')}, or "
                f"pass {option('overwrite', True)} to replace it.",
                "output_exists",
            )
        if not (self.finished or (self.path / _STARTED).exists()):
            for name in (*_OUTPUTS, self.checkpoints.name, self.cache.name):
                if (self.path / name).exists():
                    raise PadlabError(
                        f"{self.path / name} exists, and no run wrote it, so padlab will not "
                        f"replace it. Choose another {option('out')}.",
                        "bad_output",
                    )

    def claim(self) -> None:
        """Mark the folder as a run's, so that the same command can resume an interrupted run."""
        (self.path / _STARTED).touch()

    @contextmanager
    def replacing(self) -> Iterator["RunFolder"]:
        """Yield the folder to write a run into.

        If this folder holds a finished run, that run stays intact until the new one is complete.
        """
        new = RunFolder(self.path / _NEXT)
        if not (self.finished or new.path.exists()):
            yield self
            return
        new.path.mkdir(exist_ok=True)
        yield new
        # The old results are removed first, so that none is ever seen beside the new detector.
        for name in _OUTPUTS:
            if name != self.detector.name:
                remove_with_leftovers(self.path / name)
        with staged_folder(self.detector) as scratch:
            shutil.copytree(new.detector, scratch, dirs_exist_ok=True)
        for name in reversed(_OUTPUTS):
            if name != self.detector.name and (new.path / name).exists():
                (new.path / name).replace(self.path / name)
        shutil.rmtree(new.path)

    def clear(self) -> None:
        """Remove all results, so that a new detector never inherits an old one's."""
        for name in _OUTPUTS:
            remove_with_leftovers(self.path / name)
