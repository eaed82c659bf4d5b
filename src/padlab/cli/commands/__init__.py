"""Each module is one command, which parses its options, calls the library and prints.

Slow imports are made inside the commands, so that `padlab --help` starts quickly.
"""
