"""Studies: a grid of runs that one TOML file describes, and the report that compares them.

Each run in the grid is called a cell. It is one model on one split, with one variant of the
settings and one seed.
"""
