"""Other people's ONNX classifiers, and the nodes that make a detector's graph of one."""
