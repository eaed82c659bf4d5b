"""From a trained network to ONNX, its smaller forms, and the choice between them."""
