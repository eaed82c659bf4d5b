"""Exporting a detector as one ONNX graph, which takes a whole picture and returns the verdict."""
