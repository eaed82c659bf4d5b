"""Divide samples into train, dev and test, and into cross-validation folds."""
