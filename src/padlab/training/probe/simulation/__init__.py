"""Simulated captures: a real one through another camera, or as a print, a screen or a mask."""
