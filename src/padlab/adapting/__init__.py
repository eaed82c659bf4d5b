"""Making a detector from another one: calibration and importing."""
