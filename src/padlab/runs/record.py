"""Writes and reads run.json, which is written last and marks a run as finished."""

import json
import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING

from padlab.data.samples import Samples
from padlab.runs.folder import RunFolder
from padlab.runs.settings import RunSettings
from padlab.support.errors import PadlabError
from padlab.support.files import write_json
from padlab.support.hub import Pin

if TYPE_CHECKING:
    from padlab.training.job import Epoch

_FORMAT = 1
_PACKAGES = ("padlab", "torch", "timm", "onnxruntime", "numpy", "scikit-learn", "pillow")


def write_record(
    folder: RunFolder,
    settings: RunSettings,
    samples: Samples,
    notes: Sequence[str],
    epochs: "Sequence[Epoch]" = (),
    downloads: Mapping[str, Pin] | None = None,
    changes: Sequence[str] = (),
) -> None:
    record = {
        "format": _FORMAT,
        "settings": settings.model_dump(mode="json"),
        "seed": settings.seed,
        "versions": {"python": platform.python_version()} | _installed(),
        "downloads": {source: asdict(pin) for source, pin in (downloads or {}).items()},
        "synthetic": samples.synthetic,
        "notes": [*samples.notes, *notes],
        "changes": list(changes),
        "epochs": [asdict(epoch) for epoch in epochs],
    }
    write_json(folder.record, record, private=True)


def _installed() -> dict[str, str]:
    versions = {}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions


def read_changes(folder: RunFolder) -> tuple[str, ...]:
    return tuple(json.loads(folder.record.read_bytes()).get("changes", ()))


def read_settings(folder: RunFolder) -> RunSettings:
    if not folder.finished:
        raise PadlabError(
            f"{folder.path} is not a finished run, since it has no run.json. Give the folder that "
            "a run wrote.",
            "missing_file",
        )
    try:
        record = json.loads(folder.record.read_bytes())
        if record["format"] > _FORMAT:
            raise PadlabError(
                f"{folder.record} has format {record['format']}, which is newer than this version "
                "can read. Upgrade padlab.",
                "newer_format",
            )
        return RunSettings.model_validate(record["settings"])
    except (ValueError, KeyError, TypeError):
        raise PadlabError(
            f"{folder.record} is damaged. Restore it, or train again.", "bad_file"
        ) from None
