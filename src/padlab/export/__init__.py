"""Exporting a trained network to ONNX, and choosing its precision."""

from typing import Literal, TypeAlias

Precision: TypeAlias = Literal["auto", "fp32", "int8", "dq"]
