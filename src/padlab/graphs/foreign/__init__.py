"""Loading other people's ONNX classifiers, and wrapping them to work as padlab detectors."""
