"""Transformers against CNNs, by ethnicity."""
