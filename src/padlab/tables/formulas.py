"""Keeping text from running as a formula when a spreadsheet opens a table.

A cell that could start one gets an apostrophe in front, which reading removes. A cell that only
looks guarded gets one too, so that every cell reads back unchanged.
"""

import polars as pl

_FORMULA = r"""'*[\s"]*[=+@-]"""
_NUMBER = r"^[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?%?$"


# Where lists are separated by semicolons, Excel splits a row there, even inside quotes.
_CELL_START = r"(^|[;\t\r\n])"


def guarded(cells: pl.Expr) -> pl.Expr:
    marked = cells.str.replace_all(f"{_CELL_START}({_FORMULA})", "${1}'${2}")
    return pl.when(cells.str.contains(_NUMBER)).then(cells).otherwise(marked)


def unguarded(cells: pl.Series) -> pl.Series:
    if not cells.str.contains("'", literal=True).any():
        return cells
    return cells.str.replace_all(f"{_CELL_START}'({_FORMULA})", "${1}${2}")
