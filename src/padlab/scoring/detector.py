"""The detector that users get: a judge that opens by name, and also scores tables."""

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
    """Judges captures. It is safe to share between threads."""

    sha256: str | None = None
    """Identifies a detector that `load` opened: its weights, crops, limits and threshold."""
    run: Path | None = None
    """The run folder that it was opened from, which knows whom it was fitted on."""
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
        """Open a detector.

        Args:
            folder: A detector folder, a run folder, or the name of a ready detector:
                "padlab-face", "padlab-face-strict" or "silent-face".
            roi: With "none", the whole image is judged, and no face or fingertip is looked for.
            threads: How many cores to use. No score depends on it.
            provider: Where the classifier runs: "cpu", "auto", or such as "cuda".
            skip_checks: The codes of capture checks to turn off, such as "face_covered".
            add_checks: The codes of further ones to apply, such as those that you registered.
        """
        stored = stored_detector(folder, skip_checks, add_checks)
        try:
            detector = cls(stored, roi=roi, threads=threads, provider=provider)
            # A folder's parts that do not fit each other fail here, and not on the first capture.
            if Path(folder).is_dir():
                grey = np.full((64, 64, 3), 128, np.uint8)
                if detector.locator.finder:
                    detector.locator.finder.find(grey)
                detector.classify(grey, (), None)
        except PadlabError as error:
            raise PadlabError(f"Cannot load {folder}: {error}") from None
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            problem = " ".join(str(error).split())
            raise PadlabError(f"{folder} is damaged ({problem}). Copy it again.") from error
        if caution := drift_caution(stored.spec.precision, stored.spec.threshold.runtime):
            log.warning(caution)
        detector.sha256, detector.run = stored.sha256, run_of(Path(folder))
        codes = (tuple([own] if isinstance(own, str) else own) for own in (skip_checks, add_checks))
        options: dict[str, Any] = {"roi": roi, "threads": threads, "provider": provider}
        options |= dict(zip(("skip_checks", "add_checks"), codes, strict=True))
        place = str(Path(folder).absolute()) if Path(folder).is_dir() else str(folder)
        detector._reference = (place, detector.sha256, tuple(options.items()))
        return detector

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle names the detector and holds no weights, so a worker opens its own copy."""
        if self._reference is None:
            raise TypeError("Only a detector that Detector.load opened can be pickled.")
        return _reopened, self._reference

    def __copy__(self) -> "Detector":
        """A copy may be changed, so it is no longer the detector that the reference names."""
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
        """The score table: the samples' columns, then each one's score and decision.

        Args:
            samples: What `load_samples` takes or gives. Labels are not needed.
            group: For a detector that treats groups apart, that of the rows which name none.
            per_frame: Give a row for each sampled frame of a video, and not one for the video.
            reading: The options of `load_samples`.
        """
        from padlab.scoring import rows  # Tables are slow to import, and `check` needs none.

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
        """For each row that `score` gives, what the head reads of its largest region.

        A row with no decision is NaN, and a video has the embedding of its deciding frame.
        """
        from padlab.scoring import rows

        return rows.embed_samples(self, rows.samples_to_score(samples, per_frame, reading), group)


def opened(detector: Detector | str | os.PathLike[str], roi: Roi) -> Detector:
    if not isinstance(detector, Detector):
        return Detector.load(detector, roi=roi)
    if roi != "auto":
        raise PadlabError("This detector is already open. Give roi to Detector.load.")
    return detector


def stored_detector(
    folder: str | os.PathLike[str],
    skip_checks: str | Sequence[str] = (),
    add_checks: str | Sequence[str] = (),
) -> StoredDetector:
    skipped, added = ([own] if isinstance(own, str) else own for own in (skip_checks, add_checks))
    stored = find_detector(Path(folder))
    checks_named([*added, *(code for code in skipped if code not in stored.spec.checks)])
    checks = dict.fromkeys(c for c in (*stored.spec.checks, *added) if c not in skipped)
    return replace(stored, spec=stored.spec.model_copy(update={"checks": tuple(checks)}))


@lru_cache(maxsize=4)
def _reopened(folder: str, sha256: str | None, options: tuple[tuple[str, Any], ...]) -> Detector:
    """Once in each process, however many tasks the detector is sent with."""
    detector = Detector.load(folder, **dict(options))
    if detector.sha256 != sha256:
        raise PadlabError(
            f"{folder} holds another detector here than where it was pickled. Copy that one to the "
            "same place on every machine."
        )
    return detector
