"""Errors, files, downloads, cores and progress: what every other package needs."""
