"""OULU-NPU's four protocols, with the six folds of the last two."""
