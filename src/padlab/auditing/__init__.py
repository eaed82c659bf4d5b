"""Auditing: reading score tables, and computing their error rates and verdicts."""
