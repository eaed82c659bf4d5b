"""Editing ONNX graphs: adding linear heads, quantising, and wrapping other people's models."""
