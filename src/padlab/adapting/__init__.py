"""Make a new detector from an existing model, by calibrating it or by importing it."""
