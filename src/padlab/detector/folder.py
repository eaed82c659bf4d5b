"""The detector folder: self-contained, hashed, and free of code."""

import json
from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from padlab.detector.checking.limits import FORMAT_2_LIMITS
from padlab.detector.ready import DEFAULT_DETECTOR, READY, ready_detector
from padlab.detector.spec import CLASSIFIER_FILE, FORMAT, DetectorSpec, FittedRole, StoredDetector
from padlab.errors import PadlabError
from padlab.files import bytes_digest, staged_folder, write_json
from padlab.graph_safety import is_self_contained
from padlab.imaging.finders import StoredFinder
from padlab.outputs import check_folder

SPEC_FILE = "detector.json"
_FINDER, _FITTED = "finder.onnx", "fitted.json"


def write_detector(detector: StoredDetector, folder: Path) -> None:
    """Write the folder whole, replacing a detector that is there and nothing else."""
    check_detector_output(folder, overwrite=True)
    files = {
        CLASSIFIER_FILE: detector.classifier,
        _FITTED: json.dumps(dict(detector.fitted), sort_keys=True, indent=0).encode(),
    }
    if detector.finder and detector.finder.graph:
        files[_FINDER] = detector.finder.graph
    spec = detector.spec.model_dump(mode="json")
    spec["files"] = {name: bytes_digest(content) for name, content in files.items()}
    with staged_folder(folder) as scratch:
        for name, content in files.items():
            (scratch / name).write_bytes(content)
        write_json(scratch / SPEC_FILE, spec | {"format": FORMAT})


def check_detector_output(folder: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    files = (SPEC_FILE, CLASSIFIER_FILE, _FINDER, _FITTED)
    check_folder(folder, files, overwrite=overwrite, inputs=inputs, replaced_as="a detector")


def detector_folder(folder: Path) -> Path:
    """A run folder stands for its detector."""
    return folder / "detector" if (folder / "detector" / SPEC_FILE).is_file() else folder


def read_detector(folder: Path) -> StoredDetector:
    """Also takes the name of a ready detector, unless there is a folder of that name."""
    if str(folder) in READY and not folder.is_dir():
        return ready_detector(str(folder))
    folder = detector_folder(folder)
    spec = read_spec(folder / SPEC_FILE)
    finder = None
    if spec.finder:
        graph = _read_hashed(folder, spec, _FINDER) if _FINDER in spec.files else None
        finder = StoredFinder(spec.finder, graph)
    try:
        fitted = TypeAdapter(dict[str, FittedRole]).validate_json(
            _read_hashed(folder, spec, _FITTED)
        )
    except ValidationError:
        raise PadlabError(f"{folder / _FITTED} is damaged. Copy the detector again.") from None
    return StoredDetector(spec, _read_hashed(folder, spec, CLASSIFIER_FILE), finder, fitted)


def detector_hash(folder: Path, stored: StoredDetector) -> str:
    """The SHA-256 of detector.json, which holds the other files'. A ready detector has no file."""
    path = detector_folder(folder) / SPEC_FILE
    if path.is_file():
        return bytes_digest(path.read_bytes())
    graph = b"" if CLASSIFIER_FILE in stored.spec.files else stored.classifier
    return bytes_digest(stored.spec.model_dump_json().encode() + graph)


def read_spec(path: Path) -> DetectorSpec:
    if not path.is_file():
        raise PadlabError(
            f"{path.parent} is not a detector folder: it has no {SPEC_FILE}. `padlab run` writes "
            f"one as OUT/detector, and {DEFAULT_DETECTOR} is a ready one."
        )
    try:
        content = json.loads(_read_inside(path))
        version = content["format"]
        if version > FORMAT:
            raise PadlabError(
                f"{path} has format {version}, and this padlab reads up to format {FORMAT}. "
                "Upgrade padlab."
            )
        older = {"limits": FORMAT_2_LIMITS} if version < 3 else {}
        return DetectorSpec.model_validate(content | older)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, KeyError, TypeError, RecursionError):
        problem = "it is not JSON with a format number"
    raise PadlabError(f"{path} is damaged ({problem}). Copy the detector again.")


def _read_hashed(folder: Path, spec: DetectorSpec, name: str) -> bytes:
    path = folder / name
    if not path.is_file():
        raise PadlabError(f"{path} is missing. Copy the whole detector folder again.")
    content = _read_inside(path)
    if bytes_digest(content) != spec.files.get(name):
        raise PadlabError(
            f"{path} is damaged: its hash is not the one in {SPEC_FILE}. Copy the detector again."
        )
    if path.suffix == ".onnx" and not is_self_contained(content):
        raise PadlabError(
            f"{path} takes weights from other files. Make the detector with `padlab import`, "
            "which puts them in one."
        )
    return content


def _read_inside(path: Path) -> bytes:
    if path.resolve().parent != path.parent.resolve():
        raise PadlabError(
            f"{path} is a link out of the detector folder. Put the file itself there."
        )
    return path.read_bytes()
