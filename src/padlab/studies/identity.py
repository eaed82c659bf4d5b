"""A cell's identity: everything that decides its result.

A finished cell is reused only while its identity is unchanged.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from padlab.models.registry import find_model
from padlab.runs.settings import RunSettings
from padlab.runtime.folder import SPEC_FILE
from padlab.studies.design import Cell
from padlab.support.files import bytes_digest, file_digest
from padlab.support.user_code import imports_digest, short_name, source_digest
from padlab.support.version import padlab_version
from padlab.tables.columns import DIGEST, ROOT, visible


def data_digest(table: pl.DataFrame) -> str:
    """Return a digest of each row's label, attributes, split and file content.

    It leaves out the folder that the data is in, so that the data may be moved.
    """
    rows = visible(table).drop(ROOT).with_columns(table[DIGEST])
    return bytes_digest(rows.select(sorted(rows.columns)).write_csv().encode())[:16]


def cell_identity(
    settings: RunSettings, data: str, needs: Sequence[Cell], detector: Path | None
) -> dict[str, str]:
    chosen = settings.model_dump(mode="json", exclude={"data"}, exclude_none=True)
    identity = {key: json.dumps(value, sort_keys=True) for key, value in chosen.items()}
    for cell in needs:
        recorded = json.dumps(cell.identity, sort_keys=True)
        identity[f"the {cell.model} cell"] = bytes_digest(recorded.encode())[:16]
    named: dict[str, Path | str | None] = {"finder": settings.finder, "detector": detector}
    if detector is None:
        model = find_model(settings.model)
        named |= {key: settings.model_options.get(key) for key in model.starting_runs}
        if model.is_user_defined:  # Any of its options may name a file, such as one of weights.
            for option, value in settings.model_options.items():
                with suppress(OSError):  # A long text is not even a valid name for a file.
                    if isinstance(value, str) and Path(value).is_file():
                        named[f"the option {option}"] = value
        for name in filter(None, (settings.loss, model.function, settings.augmentation)):
            identity[f"the code of {short_name(name)}"] = source_digest(name)[:16]
            if imported := imports_digest(name):
                identity[f"the code that {short_name(name)} imports"] = imported[:16]
    for option, value in named.items():
        if value and Path(value).exists():
            identity[f"the files of {option}"] = _files_digest(Path(value))
    return {"padlab": padlab_version(), "the data or its split": data, **identity}


def _files_digest(path: Path) -> str:
    """Return a digest of a file, or of the weights and graphs in a run, detector or finder."""
    weights = (
        f for f in path.rglob("*") if f.suffix in (".safetensors", ".onnx") or f.name == SPEC_FILE
    )
    found = sorted(weights) if path.is_dir() else [path]
    return bytes_digest("".join(file_digest(file) for file in found).encode())[:16]
