"""The detector folder: self-contained, hashed, and free of code."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from pydantic import TypeAdapter, ValidationError

from padlab.detector.graph_safety import is_self_contained
from padlab.detector.spec import FORMAT, DetectorSpec
from padlab.errors import PadlabError
from padlab.files import bytes_digest, staged_folder, write_json
from padlab.imaging.finders import StoredFinder

SPEC_FILE = "detector.json"
_CLASSIFIER, _FINDER, _FITTED = "classifier.onnx", "finder.onnx", "fitted.json"

FittedRole: TypeAlias = Literal["train", "dev"]
"""A capture fitted the weights (train), or only chose the threshold or checkpoint (dev)."""


@dataclass(frozen=True)
class StoredDetector:
    spec: DetectorSpec
    classifier: bytes
    finder: StoredFinder | None
    fitted: Mapping[str, FittedRole] = field(default_factory=dict)
    """By capture digest."""


def write_detector(detector: StoredDetector, folder: Path) -> None:
    """Write the folder whole, replacing a detector that is there and nothing else."""
    if folder.exists() and not folder.is_dir():
        raise PadlabError(f"{folder} is a file. Choose another --out.")
    own = (SPEC_FILE, _CLASSIFIER, _FINDER, _FITTED, ".DS_Store", "Thumbs.db")
    foreign = sorted(path.name for path in folder.glob("*") if path.name not in own)
    if foreign:
        raise PadlabError(
            f"{folder} holds {foreign[0]}, which is no part of a detector. Choose another --out."
        )
    files = {
        _CLASSIFIER: detector.classifier,
        _FITTED: json.dumps(dict(detector.fitted), sort_keys=True, indent=0).encode(),
    }
    if detector.finder and detector.finder.graph:
        files[_FINDER] = detector.finder.graph
    spec = detector.spec.model_dump(mode="json")
    spec["files"] = {name: bytes_digest(content) for name, content in files.items()}
    with staged_folder(folder) as scratch:
        for name, content in files.items():
            (scratch / name).write_bytes(content)
        write_json(scratch / SPEC_FILE, {"format": FORMAT, **spec})


def refuse_runs_detector(folder: Path) -> None:
    """A new detector must never inherit an old one's scores and report."""
    place = folder.resolve()
    if place.name == "detector" and (place.parent / "run.json").exists():
        raise PadlabError(
            f"{folder} is the detector that a run's scores and report describe. Choose another "
            "--out."
        )


def read_detector(folder: Path) -> StoredDetector:
    """Open a detector folder, or the detector of a run folder."""
    if (folder / "detector" / SPEC_FILE).is_file():
        folder = folder / "detector"
    spec = _read_spec(folder / SPEC_FILE)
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
    return StoredDetector(spec, _read_hashed(folder, spec, _CLASSIFIER), finder, fitted)


def _read_spec(path: Path) -> DetectorSpec:
    if not path.is_file():
        raise PadlabError(
            f"{path.parent} is not a detector folder: it has no {SPEC_FILE}. `padlab run` writes "
            "one as OUT/detector."
        )
    try:
        content = json.loads(_read_inside(path))
        version = content["format"]
        if version > FORMAT:
            raise PadlabError(
                f"{path} has format {version}, and this padlab reads up to format {FORMAT}. "
                "Upgrade padlab."
            )
        return DetectorSpec.model_validate(content)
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
