"""Adapt a detector to a new camera from a few dozen captures, without PyTorch."""
