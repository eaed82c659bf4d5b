"""From a trained network to ONNX, its smaller forms, and the choice between them."""

from typing import Literal, TypeAlias

Precision: TypeAlias = Literal["auto", "fp32", "int8", "dq"]
