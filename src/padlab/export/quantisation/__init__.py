"""Smaller and faster forms of an fp32 classifier graph."""

from typing import Literal, TypeAlias

Precision: TypeAlias = Literal["auto", "fp32", "int8", "dq"]
