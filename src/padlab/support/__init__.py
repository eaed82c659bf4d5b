"""Helpers that every other package needs: errors, files, downloads, cores and progress."""
