"""Turning a file's bytes into a classifier's inputs.

Training and scoring share all of this code.
"""
