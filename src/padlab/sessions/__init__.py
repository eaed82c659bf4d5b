"""Liveness sessions: prompts, following one face, and a verdict from several frames."""
