"""Reading tables in the many forms that people save them in, and writing them as CSV."""
