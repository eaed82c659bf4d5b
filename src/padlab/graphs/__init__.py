"""Changing ONNX graphs: linear heads, int8 forms, and the wrapping of other people's models."""
