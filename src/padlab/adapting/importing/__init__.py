"""Other people's ONNX classifiers as detectors."""
