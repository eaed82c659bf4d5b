"""Judging a capture with a detector. This package imports no table, report or training library."""
