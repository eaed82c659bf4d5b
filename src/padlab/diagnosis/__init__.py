"""Finding out why a detector fails: `describe`, `explain` and `stress`."""
