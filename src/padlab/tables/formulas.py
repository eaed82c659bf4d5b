"""Escaping text so that a spreadsheet does not run it as a formula (CSV injection).

A cell that could start a formula gets an apostrophe in front, which padlab removes on reading. A
cell that already looks escaped gets one too, so that every cell reads back unchanged.
"""

import polars as pl

_FORMULA = r"""'*[\s"]*[=+@-]"""
_NUMBER = r"^[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?%?$"


# In locales whose list separator is a semicolon, Excel starts a new cell there even inside quotes.
_CELL_START = r"(^|[;\t\r\n])"


def escape_formulas(cells: pl.Expr) -> pl.Expr:
    marked = cells.str.replace_all(f"{_CELL_START}({_FORMULA})", "${1}'${2}")
    return pl.when(cells.str.contains(_NUMBER)).then(cells).otherwise(marked)


def unescape_formulas(cells: pl.Series) -> pl.Series:
    if not cells.str.contains("'", literal=True).any():
        return cells
    return cells.str.replace_all(f"{_CELL_START}'({_FORMULA})", "${1}${2}")
