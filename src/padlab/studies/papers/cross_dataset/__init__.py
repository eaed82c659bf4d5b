"""The four-set protocol: train on three public face sets, and test on the fourth."""
