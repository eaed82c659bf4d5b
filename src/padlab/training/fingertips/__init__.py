"""Training and checking region finders. Only `network`, `export`, `fit` and `train` need torch."""
