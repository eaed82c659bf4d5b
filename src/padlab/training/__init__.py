"""Fitting a model to cached crops."""
