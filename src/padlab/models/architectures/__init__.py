"""Each architecture has one file here, which lists its models in `MODELS`."""
