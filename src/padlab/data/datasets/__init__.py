"""Readers for public data sets. Each set has one module, which defines its `DATA_SET`."""
