"""The public `Detector`, which adds loading by name and scoring of tables to `Judge`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from padlab.data.reading import Reading
from padlab.ready.catalogue import find_detector
from padlab.ready.names import DEFAULT_DETECTOR
from padlab.runtime.checking.checks import checks_named
from padlab.runtime.folder import run_of
from padlab.runtime.judge import Judge, Roi
from padlab.runtime.spec import StoredDetector
from padlab.runtime.versions import drift_caution
from padlab.support.errors import PadlabError
from padlab.support.options import with_keywords
from padlab.support.progress import log

if TYPE_CHECKING:
    import polars as pl

    from padlab.data.sources import SampleSource


class Detector(Judge):
    """A presentation attack detector, which judges images and videos.

    Open one with `Detector.load`. Then use `check` for a single capture, or `score` for a table of
    captures. A detector is safe to share between threads. It can also be pickled: the pickle holds
    its folder or name, and the receiving process loads it from there.

    Attributes
    ----------
    spec : DetectorSpec
        The contents of detector.json, such as `model`, `modality`, `precision`, `threshold` and
        the codes of the capture `checks`.
    sha256 : str or None
        A hash that identifies the detector's weights, crops, limits and threshold. It does not
        cover the options of `load`. It is None unless `load` opened the detector.
    run : Path or None
        The run folder that the detector was opened from, if any. `score` reads it to mark the
        subjects that the detector was fitted on.

    Examples
    --------
    >>> import padlab
    >>> detector = padlab.Detector.load("runs/a")
    >>> detector.spec.modality
    'face'
    >>> detector.check("photo.png").decision
    'bona_fide'
    """

    sha256: str | None = None
    run: Path | None = None
    _reference: tuple[Any, ...] | None = None

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str] = DEFAULT_DETECTOR,
        *,
        roi: Roi = "auto",
        threads: int | None = None,
        provider: str = "cpu",
        skip_checks: str | Sequence[str] = (),
        add_checks: str | Sequence[str] = (),
    ) -> "Detector":
        """Open a detector from a folder, or a ready detector by its name.

        Parameters
        ----------
        folder : str or path, default="padlab-face"
            A detector folder, a run folder, or the name of a ready detector: "padlab-face",
            "padlab-face-strict" or "silent-face". A ready detector downloads its weights the first
            time that it is used.
        roi : {"auto", "none"}, default="auto"
            With "auto", the detector's finder looks for faces or fingertips, if it has one. With
            "none", the whole image is judged.
        threads : int, default=None
            The number of cores to use. By default, padlab chooses it from the available cores.
            Scores do not depend on it.
        provider : str, default="cpu"
            The ONNX Runtime execution provider for the classifier, such as "cpu" or "cuda". "auto"
            uses a GPU if it can. An int8 detector cannot run on a GPU.
        skip_checks : str or sequence of str, default=()
            The codes of the capture checks to turn off, such as "face_covered".
        add_checks : str or sequence of str, default=()
            The codes of further capture checks to apply, such as those from `register_check`.

        Returns
        -------
        Detector
            The detector, ready to use.

        Examples
        --------
        >>> import padlab
        >>> detector = padlab.Detector.load("runs/a", skip_checks="blank")
        >>> "blank" in detector.spec.checks
        False
        """
        stored = stored_detector(folder, skip_checks, add_checks)
        try:
            detector = cls(stored, roi=roi, threads=threads, provider=provider)
            # A trial run makes mismatched files fail here, rather than on the first capture.
            if Path(folder).is_dir():
                grey = np.full((64, 64, 3), 128, np.uint8)
                if detector.locator.finder:
                    detector.locator.finder.find(grey)
                detector.classify(grey, (), None)
        except PadlabError as error:
            raise PadlabError(f"Cannot load {folder}: {error}", error.code) from None
        except Exception as error:  # ONNX Runtime's errors have no common base class.
            problem = " ".join(str(error).split())
            raise PadlabError(
                f"{folder} is damaged ({problem}). Copy it again.", "bad_detector"
            ) from error
        if caution := drift_caution(stored.spec.precision, stored.spec.threshold.runtime):
            log.warning(caution)
        detector.sha256, detector.run = stored.sha256, run_of(Path(folder))
        codes = (tuple([own] if isinstance(own, str) else own) for own in (skip_checks, add_checks))
        options: dict[str, Any] = {"roi": roi, "threads": threads, "provider": provider}
        options |= dict(zip(("skip_checks", "add_checks"), codes, strict=True))
        place = str(Path(folder).absolute()) if Path(folder).is_dir() else str(folder)
        detector._reference = (place, detector.sha256, tuple(options.items()))
        return detector

    @property
    def name(self) -> str:
        """The name for a page's title. An adapted detector has the model name of the ready one."""
        if self._reference is None:
            return self.spec.model
        return (self.run or Path(self._reference[0])).name

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the detector's location and not its weights, so a worker loads its own copy."""
        if self._reference is None:
            raise TypeError("Only a detector that Detector.load opened can be pickled.")
        return _reopened, self._reference

    def __copy__(self) -> "Detector":
        """Return a copy that cannot be pickled, since it may come to differ from the stored one."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _reference=None)
        return other

    @with_keywords
    def score(
        self,
        samples: "SampleSource",
        *,
        group: str | None = None,
        per_frame: bool = False,
        **reading: Unpack[Reading],
    ) -> "pl.DataFrame":
        """Judge every capture in a table of samples, and return the score table.

        Parameters
        ----------
        samples : str, path, DataFrame or Samples
            Anything that `load_samples` takes or returns. Labels are not needed.
        group : str, default=None
            The group of the rows that name none. It is only for a detector whose threshold or
            enhancement depends on the group.
        per_frame : bool, default=False
            Whether to give a row for each sampled frame of a video, instead of one for the video.
        **reading
            The options of `load_samples`.

        Returns
        -------
        polars.DataFrame
            The samples' columns, followed by `score`, `decision`, `code`, `reason` and `scored`. A
            capture that cannot be judged keeps its row, with the decision "no_decision" and no
            score. `audit` takes this table.

        Examples
        --------
        >>> import padlab
        >>> scores = padlab.Detector.load("runs/a").score("manifest.csv", where={"device": "a"})
        >>> scores.height
        40
        >>> scores["label", "decision"].row(0)
        ('bona_fide', 'bona_fide')
        """
        from padlab.scoring import rows  # Polars is slow to import, and `check` does not need it.

        return rows.score_samples(
            self, rows.samples_to_score(samples, per_frame, reading), group, self.run
        )

    @with_keywords
    def embed(
        self,
        samples: "SampleSource",
        *,
        group: str | None = None,
        per_frame: bool = False,
        **reading: Unpack[Reading],
    ) -> NDArray[np.float32]:
        """Return each capture's embedding, which is the input of the detector's linear head.

        A picture is represented by its largest region, and a video by its deciding frame.
        Imported models have no embedding.

        Parameters
        ----------
        samples : str, path, DataFrame or Samples
            Anything that `load_samples` takes or returns. Labels are not needed.
        group : str, default=None
            The group of the rows that name none. It is only for a detector whose threshold or
            enhancement depends on the group.
        per_frame : bool, default=False
            Whether to give a row for each sampled frame of a video, instead of one for the video.
        **reading
            The options of `load_samples`.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            One float32 row for each row that `score` returns, in the same order. The row of a
            capture with no decision is all NaN.

        Examples
        --------
        >>> import padlab
        >>> embeddings = padlab.Detector.load("runs/a").embed("manifest.csv", where={"device": "a"})
        >>> len(embeddings), embeddings.dtype
        (40, dtype('float32'))
        """
        from padlab.scoring import rows

        return rows.embed_samples(self, rows.samples_to_score(samples, per_frame, reading), group)


def opened(detector: Detector | str | os.PathLike[str], roi: Roi) -> Detector:
    """Return `detector` itself if it is already loaded, and otherwise load it."""
    if not isinstance(detector, Detector):
        return Detector.load(detector, roi=roi)
    if roi != "auto":
        raise PadlabError(
            "roi cannot be changed on a detector that is already loaded. Pass roi to "
            "Detector.load instead.",
            "conflicting_options",
        )
    return detector


def stored_detector(
    folder: str | os.PathLike[str],
    skip_checks: str | Sequence[str] = (),
    add_checks: str | Sequence[str] = (),
) -> StoredDetector:
    """Read a detector, and remove or add capture checks."""
    skipped, added = ([own] if isinstance(own, str) else own for own in (skip_checks, add_checks))
    stored = find_detector(Path(folder))
    checks_named([*added, *(code for code in skipped if code not in stored.spec.checks)])
    checks = dict.fromkeys(c for c in (*stored.spec.checks, *added) if c not in skipped)
    return replace(stored, spec=stored.spec.model_copy(update={"checks": tuple(checks)}))


@lru_cache(maxsize=4)
def _reopened(folder: str, sha256: str | None, options: tuple[tuple[str, Any], ...]) -> Detector:
    """Load an unpickled detector, once per process however many tasks it is sent with."""
    detector = Detector.load(folder, **dict(options))
    if detector.sha256 != sha256:
        raise PadlabError(
            f"{folder} holds another detector than the one that was pickled. Copy the pickled "
            "detector's folder to the same path on every machine.",
            "input_changed",
        )
    return detector
