"""The detectors that need no training."""
