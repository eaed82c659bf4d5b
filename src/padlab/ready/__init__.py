"""The ready detectors, which are loaded by name and need no training."""
