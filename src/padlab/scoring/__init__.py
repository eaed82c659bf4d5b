"""A detector over a table of samples, and the thresholds that its scores give."""
