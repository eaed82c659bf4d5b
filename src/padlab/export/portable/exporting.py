"""Writing the portable file and its test pictures, and comparing the file with the detector."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack, get_args

import numpy as np
from PIL import Image

from padlab.data.captures import FileRows, decode_rows, map_files, with_frames
from padlab.data.reading import Reading
from padlab.data.sources import SampleSource, load_samples
from padlab.export.portable.cropping import crop_advice
from padlab.export.portable.file import IMAGE, OUTPUTS, portable_model
from padlab.export.portable.pictures import generated_pictures
from padlab.export.portable.verdict import CODES, DECISIONS
from padlab.runtime.checking.checks import CHECKS
from padlab.runtime.imaging.decode import Pixels
from padlab.runtime.judge import Roi
from padlab.runtime.results import Result
from padlab.scoring.detector import Detector, stored_detector
from padlab.support.errors import CaptureError, PadlabError
from padlab.support.files import staged_folder, write_file, write_json
from padlab.support.options import with_keywords
from padlab.support.outputs import check_file, check_folder
from padlab.support.sessions import open_session
from padlab.tables.labels import BONA_FIDE

_EXPECTED = "expected.json"


@dataclass(frozen=True)
class Compared:
    """The verdicts that the detector, as it was trained, and the portable file give one picture."""

    name: str
    detector: Result
    portable: dict[str, Any]

    @property
    def agrees(self) -> bool:
        code = CODES[self.portable["code"]]
        decision = DECISIONS[self.portable["decision"]]
        return (decision, code) == (self.detector.decision, self.detector.code)

    @property
    def only_file_accepts(self) -> bool:
        decision = DECISIONS[self.portable["decision"]]
        return decision == BONA_FIDE and self.detector.decision != BONA_FIDE

    @property
    def score_difference(self) -> float:
        ours, theirs = self.detector.score, self.portable["score"]
        return 0.0 if ours is None or theirs is None else abs(ours - float(theirs))

    def __str__(self) -> str:
        theirs = CODES[self.portable["code"]] or DECISIONS[self.portable["decision"]]
        ours = self.detector.code or self.detector.decision
        return f"{self.name}: {ours} from the detector, and {theirs} from the file"


@dataclass(frozen=True)
class Portable:
    path: Path
    tests: Path
    """The folder of generated pictures, with the outputs that your app should get for each."""
    compared: Sequence[Compared]
    """One comparison for each of the user's pictures that could be read."""
    crop: str | None = None
    """How your app must crop each picture, or None if the file takes whole pictures."""


@with_keywords
def export_portable(
    detector: str | os.PathLike[str],
    out: str | os.PathLike[str],
    samples: SampleSource | None = None,
    *,
    roi: Roi = "auto",
    skip_checks: Sequence[str] = (),
    fast_operators: bool = False,
    overwrite: bool = False,
    **reading: Unpack[Reading],
) -> Portable:
    """Export a detector as one ONNX file, which takes a whole picture and returns the verdict.

    The file finds the face or fingertips, checks the capture, scores it and applies the threshold,
    so an app needs only an ONNX runtime. Its input `image` is an H × W × 3 uint8 RGB array of any
    size. Its outputs are `decision` (0 attack, 1 bona fide, 2 no decision), `score`, `code` and
    `box`.

    Parameters
    ----------
    detector : str or path-like
        A detector folder, a run folder, or the name of a ready detector such as "padlab-face".
    out : str or path-like
        The file to write, whose name must end in .onnx. For NAME.onnx, test pictures and their
        expected outputs are written to the folder NAME-tests beside it.
    samples : str, path-like, DataFrame or Samples, default=None
        Captures on which to compare the file with the detector, in any form that `load_samples`
        takes. They need no labels. The detector keeps its finder and its checks, so the comparison
        shows what `roi` and `skip_checks` change.
    roi : {"auto", "none"}, default="auto"
        With "none", the file judges the whole picture and does not look for a face or fingertip.
        If the detector has a finder, your app must then crop each picture itself.
    skip_checks : sequence of str, default=()
        The codes of the capture checks to leave out of the file, such as "too_dark".
    fast_operators : bool, default=False
        Whether to keep ONNX Runtime's own operators, which other runtimes lack. By default the
        file uses only standard ONNX operators.
    overwrite : bool, default=False
        Whether to replace an existing file and its test pictures.
    **reading
        The options of `load_samples`, which say how `samples` is read.

    Returns
    -------
    Portable
        Its `path` is the file, and `tests` is the folder of test pictures. `compared` has an entry
        for each readable picture in `samples`. An entry's `agrees` says whether the file gave the
        detector's decision and code, and `score_difference` says how far apart their scores are.
        `crop` says how your app must crop, or is None if it need not.

    Examples
    --------
    >>> import padlab
    >>> portable = padlab.export_portable("runs/a", "detector.onnx", "photo.png")
    >>> portable.path.name, portable.tests.name
    ('detector.onnx', 'detector-tests')
    >>> [picture.agrees for picture in portable.compared]
    [True]
    """
    if roi not in get_args(Roi):
        raise PadlabError(f"roi must be 'auto' or 'none', not {roi!r}.", "bad_option")
    out, stored = Path(out), stored_detector(detector, skip_checks)
    if out.suffix.lower() != ".onnx":
        raise PadlabError(
            f"A portable file is an ONNX model, so the name {out} must end in .onnx.", "bad_output"
        )
    tests, pictures = out.with_name(f"{out.stem}-tests"), generated_pictures(stored.spec.modality)
    check_file(out, overwrite=overwrite, inputs=Path(detector).rglob("*.onnx"))
    check_folder(
        tests, (*pictures, _EXPECTED), overwrite=overwrite, replaced_as="the test pictures"
    )
    loaded = (
        None if samples is None else with_frames(load_samples(samples, labelled=False, **reading))
    )
    content = portable_model(stored, whole=roi == "none", fast_operators=fast_operators)
    session, judge = open_session(content), _as_trained(detector)

    def from_file(image: Pixels) -> dict[str, Any]:
        outputs = dict(zip(OUTPUTS, session.run(list(OUTPUTS), {IMAGE: image}), strict=True))
        plain = {name: own.tolist() for name, own in outputs.items()}
        plain["score"] = None if np.isnan(plain["score"]) else plain["score"]
        return plain

    def compared(name: str, image: Pixels) -> Compared:
        return Compared(name, judge.check_image(image, every_region=False), from_file(image))

    def of_file(rows: FileRows) -> Iterator[tuple[int, Compared | None]]:
        for position, row, image in decode_rows(rows):
            is_unread = isinstance(image, CaptureError)
            yield position, None if is_unread else compared(row["path"], np.asarray(image))

    expected = {name: from_file(image) for name, image in pictures.items()}
    found = map_files(of_file, loaded.table, "Comparing", judge.classifier.map) if loaded else []
    write_file(out, content)
    with staged_folder(tests) as scratch:
        for name, image in pictures.items():
            Image.fromarray(image).save(scratch / name)
        write_json(scratch / _EXPECTED, expected)
    crop = crop_advice(stored.spec, whole=roi == "none")
    return Portable(out, tests, [own for own in found if own], crop)


def _as_trained(detector: str | os.PathLike[str]) -> Detector:
    """Open the detector with its finder and every check whose code is installed."""
    stored = stored_detector(detector)
    checks = tuple(code for code in stored.spec.checks if code in CHECKS)
    return Detector(replace(stored, spec=stored.spec.model_copy(update={"checks": checks})))
