"""From bytes to a classifier's inputs. Training and scoring share all of it."""
