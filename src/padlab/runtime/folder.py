"""Reading and writing a detector folder, which is self-contained, hashed and holds no code."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from padlab.runtime.checking.limits import BEFORE_FORMAT_4, FORMAT_2_LIMITS
from padlab.runtime.fitted import read_fitted, write_fitted
from padlab.runtime.imaging.finders import StoredFinder
from padlab.runtime.notices import NOTICES_FILE, notices_file
from padlab.runtime.spec import CLASSIFIER_FILE, FORMAT, DetectorSpec, FittedRole, StoredDetector
from padlab.support.errors import PadlabError
from padlab.support.files import as_json, bytes_digest, staged_folder
from padlab.support.graph_safety import is_self_contained
from padlab.support.outputs import check_folder
from padlab.support.validation import validating

SPEC_FILE = "detector.json"
_FINDER, _FITTED = "finder.onnx", "fitted.json"
_COPY_AGAIN = "Copy the detector again."


class _Versioned(BaseModel):
    format: int


def write_detector(detector: StoredDetector, folder: Path) -> None:
    """Write a detector folder. An existing detector is replaced, but other files never are."""
    check_detector_output(folder, overwrite=True)
    # The notices are not hashed, so that a change to their wording does not make a new detector.
    texts = {SPEC_FILE: spec_file(detector), NOTICES_FILE: notices_file(detector.spec)}
    with staged_folder(folder) as scratch:
        for name, content in (_graphs(detector) | texts).items():
            (scratch / name).write_bytes(content)
    write_fitted(folder, bytes_digest(detector.classifier), detector.fitted)


def spec_file(detector: StoredDetector, known_digests: Mapping[str, str] | None = None) -> bytes:
    """Return the content of detector.json, whose hash identifies the detector."""
    spec, known = detector.spec.model_dump(mode="json"), known_digests or {}
    spec["files"] = {
        name: known.get(name) or bytes_digest(graph) for name, graph in _graphs(detector).items()
    }
    return as_json(spec | {"format": FORMAT}).encode()


def _graphs(detector: StoredDetector) -> dict[str, bytes]:
    finder = detector.finder.graph if detector.finder else None
    return {CLASSIFIER_FILE: detector.classifier} | ({_FINDER: finder} if finder else {})


def check_detector_output(folder: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    files = (SPEC_FILE, CLASSIFIER_FILE, NOTICES_FILE, _FINDER, _FITTED)
    check_folder(folder, files, overwrite=overwrite, inputs=inputs, replaced_as="a detector")


def detector_folder(folder: Path) -> Path:
    """Return the detector's folder inside a run folder, or else `folder` itself."""
    return folder / "detector" if (folder / "detector" / SPEC_FILE).is_file() else folder


def run_of(folder: Path) -> Path | None:
    """Return the finished run that this folder is or belongs to, or None if there is none."""
    own = detector_folder(folder).resolve()
    return own.parent if own.name == "detector" and (own.parent / "run.json").is_file() else None


def read_detector(folder: Path) -> StoredDetector:
    folder = detector_folder(folder)
    spec = read_spec(folder / SPEC_FILE)
    finder = None
    if spec.finder:
        graph = _read_hashed(folder, spec, _FINDER) if _FINDER in spec.files else None
        finder = StoredFinder(spec.finder, graph)
    classifier = _read_hashed(folder, spec, CLASSIFIER_FILE)
    fitted = read_fitted(folder, spec.files[CLASSIFIER_FILE])
    # Detectors from earlier releases have this record inside the folder, unless a user deleted it.
    if _FITTED in spec.files and (folder / _FITTED).exists():
        with validating(f"{folder / _FITTED} is damaged", _COPY_AGAIN, "bad_detector"):
            content = _read_hashed(folder, spec, _FITTED)
            fitted = TypeAdapter(dict[str, FittedRole]).validate_json(content)
    sha256 = bytes_digest(_read_inside(folder / SPEC_FILE))
    return StoredDetector(spec, classifier, finder, fitted, sha256)


def read_spec(path: Path) -> DetectorSpec:
    if not path.is_file():
        raise PadlabError(
            f"{path.parent} is not a detector folder: it has no {SPEC_FILE}. Give the folder "
            "OUT/detector that `padlab run` writes, or the name of a ready detector, such as "
            "padlab-face. Name a function of your own as FILE.py:NAME.",
            "missing_file",
        )
    with validating(f"{path} is damaged", _COPY_AGAIN, "bad_detector"):
        content = _read_inside(path)
        version = _Versioned.model_validate_json(content).format
        if version > FORMAT:
            raise PadlabError(
                f"{path} has format {version}, and this padlab reads up to format {FORMAT}. "
                "Upgrade padlab.",
                "newer_format",
            )
        spec = DetectorSpec.model_validate_json(content)
    spec = spec if version >= 3 else _from_format_2(spec)
    return spec if version >= 4 else _from_format_3(spec)


def _from_format_3(spec: DetectorSpec) -> DetectorSpec:
    return spec.model_copy(update={"limits": spec.limits.model_copy(update=BEFORE_FORMAT_4)})


def _from_format_2(spec: DetectorSpec) -> DetectorSpec:
    """Upgrade format 1 or 2, which have no limits and store untyped attacks under "None"."""
    stored = spec.threshold.attack_scores
    scores = {"attack" if kind == "None" else kind: own for kind, own in stored.items()}
    threshold = spec.threshold.model_copy(update={"attack_scores": scores})
    return spec.model_copy(update={"limits": FORMAT_2_LIMITS, "threshold": threshold})


def _read_hashed(folder: Path, spec: DetectorSpec, name: str) -> bytes:
    path = folder / name
    if not path.is_file():
        raise PadlabError(
            f"{path} is missing. Copy the whole detector folder again.", "bad_detector"
        )
    content = _read_inside(path)
    if bytes_digest(content) != spec.files.get(name):
        raise PadlabError(
            f"{path} is damaged: its hash is not the one in {SPEC_FILE}. Copy the detector again.",
            "bad_detector",
        )
    if path.suffix == ".onnx" and not is_self_contained(content):
        raise PadlabError(
            f"{path} takes weights from other files (ONNX external data), which a detector may "
            "not do. Make the detector with `padlab import`, which puts them in one file.",
            "bad_detector",
        )
    return content


def _read_inside(path: Path) -> bytes:
    if path.resolve().parent != path.parent.resolve():
        raise PadlabError(
            f"{path} is a link out of the detector folder, which must be self-contained. Replace "
            "the link with the file itself.",
            "bad_detector",
        )
    return path.read_bytes()
