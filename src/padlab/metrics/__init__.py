"""Rates, thresholds, intervals and comparisons, as pure functions of arrays."""
