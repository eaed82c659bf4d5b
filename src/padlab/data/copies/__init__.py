"""Near copies and neighbouring frames, found by what the pictures show."""
