"""Finding fingertips: by their outline, or with a network that the user trained."""
