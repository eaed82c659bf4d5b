"""Capture checks: what makes a picture unfit to judge, and what the user can change."""
