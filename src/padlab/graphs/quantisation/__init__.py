"""Smaller and faster forms of an fp32 classifier graph."""
