"""Read captures into the sample table, split it, and check it before training."""
