"""Turn an ONNX classifier that was made outside padlab into a detector."""
