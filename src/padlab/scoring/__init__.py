"""Scoring a table of samples with a detector, and choosing thresholds from the scores."""
