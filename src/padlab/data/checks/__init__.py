"""The checks that `padlab inspect` and `padlab run` make on the captures before training."""
