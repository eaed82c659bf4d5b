"""A detector as one ONNX graph, from a whole picture to the verdict."""
