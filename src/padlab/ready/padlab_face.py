"""padlab-face: the published CLIP weights, combined with fitted arrays that ship with padlab.

scripts/fit_padlab_face.py writes those arrays. The manual's model card gives their terms of use.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray
from pydantic import BaseModel

from padlab.ready.names import DEFAULT_DETECTOR
from padlab.runtime.modalities import FACE
from padlab.runtime.spec import CLASSIFIER_FILE, DetectorSpec, StoredDetector, Threshold
from padlab.support import hub
from padlab.support.pins import PINS
from padlab.support.progress import log

if TYPE_CHECKING:
    from padlab.graphs.discriminant import HeadStatistics

FOLDER = Path(__file__).with_name("fitted")
CARD_FILE, NETWORK_FILE, SUMS_FILE = "card.json", "network.safetensors", "sums.safetensors"

_CLIP = "vit_base_patch16_clip_224.openai"


class Card(BaseModel):
    """The card describes padlab-face. It is stored in card.json."""

    spec: DetectorSpec
    thresholds: dict[str, Threshold]
    """Each ready detector's threshold, by name."""
    captures: list[str]
    """The digest of each file that padlab-face was trained on."""


@cache
def card() -> Card:
    return Card.model_validate_json((FOLDER / CARD_FILE).read_bytes())


def padlab_face(name: str = DEFAULT_DETECTOR) -> StoredDetector:
    spec = card().spec.model_copy(update={"model": name, "threshold": card().thresholds[name]})
    finder = FACE.finder()
    return StoredDetector(spec, graph("int8"), finder, dict.fromkeys(card().captures, "train"))


def graph(precision: str) -> bytes:
    """Return padlab-face's ONNX graph, including its head.

    The int8 graph is cached, and is the same on every machine.
    """
    if precision != "int8":
        return _build(precision)
    return hub.built_once("padlab-face.onnx", card().spec.files[CLASSIFIER_FILE], _build)


@cache
def head_statistics() -> "HeadStatistics":
    """Return the per-class sums of embeddings from which padlab-face's head was fitted."""
    from padlab.graphs.discriminant import HeadStatistics

    return HeadStatistics.unpacked(_arrays(SUMS_FILE))


def clip_weights() -> Path:
    repository = f"timm/{_CLIP}"
    return hub.fetch(
        repository,
        "open_clip_model.safetensors",
        PINS[repository],
        local_name=f"{_CLIP}.safetensors",
        notice=(
            "padlab-face needs OpenAI's CLIP weights, which are 600 MB and are downloaded once. "
            "Run `padlab models` to see their terms of use."
        ),
    )


def _build(precision: str = "int8") -> bytes:
    from padlab.ready.face_graph import face_graph  # ONNX is slow to import.

    weights = clip_weights()
    log.info(f"Building padlab-face in {precision}, which takes a few seconds")
    return face_graph(weights, _arrays(NETWORK_FILE), precision)


def _arrays(name: str) -> Mapping[str, NDArray[Any]]:
    from safetensors.numpy import load_file

    return load_file(FOLDER / name)
