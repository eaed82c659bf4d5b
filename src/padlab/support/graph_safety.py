"""Checking that an ONNX graph holds all of its own weights.

ONNX lets a graph read its weights from other files (external data). A detector's graph must not.
"""

from collections.abc import Iterator
from typing import Any


def is_self_contained(graph: bytes) -> bool:
    # Every reference to external data has the key "location". Searching the bytes for it first
    # usually avoids the slow import of onnx.
    if b"location" not in graph:
        return True
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_model_from_string(graph)
    except DecodeError:
        return False
    return not any(tensor.external_data for tensor in _tensors(model))


def _tensors(message: Any) -> Iterator[Any]:
    """Yield every tensor: in initialisers, attributes, subgraphs, functions and sparse tensors."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors(child)
