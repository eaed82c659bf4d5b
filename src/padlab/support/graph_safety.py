"""An ONNX graph can name other files to read its weights from. A detector's may not."""

from collections.abc import Iterator
from typing import Any


def is_self_contained(graph: bytes) -> bool:
    if b"location" not in graph:  # the key of every reference; this spares importing onnx
        return True
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_model_from_string(graph)
    except DecodeError:
        return False
    return not any(tensor.external_data for tensor in _tensors(model))


def _tensors(message: Any) -> Iterator[Any]:
    """At any depth: in initialisers, attributes, subgraphs, functions and sparse tensors."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors(child)
