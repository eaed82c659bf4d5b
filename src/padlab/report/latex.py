"""Tables and users' text as LaTeX that pdfLaTeX compiles, with booktabs and graphicx."""

import itertools
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

from padlab.support.progress import printable

_SYMBOLS = (
    {special: "\\" + special for special in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {'"': r"\texttt{\char34}", "`": r"\`{}"}
    # At the start of a row, these would be read as part of the line break before it.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
    | {"–": "--{}", "—": "---{}", "\N{MINUS SIGN}": "$-$", "×": r"$\times$", "±": r"$\pm$"}
    | {"≤": r"$\le$", "≥": r"$\ge$", "→": r"$\to$", "°": r"$^\circ$", "µ": r"$\mu$"}
    | {"\N{NO-BREAK SPACE}": "~", "\N{NARROW NO-BREAK SPACE}": r"\,", "\N{SOFT HYPHEN}": r"\-"}
    | {"†": r"$\dagger$", "·": r"$\cdot$"}
)
_IN_EVERY_FONT = frozenset("ßæÆœŒøØłŁ…“”\N{LATIN SMALL LETTER DOTLESS I}\u2018\u2019")
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
_LAST_WITH_ACCENTS = 0x17F
"""LaTeX knows the accented letters up to this code point, the end of Latin Extended-A."""
_LIGATURE = re.compile(r"([-'])(?=\1)")
_LINES_PER_PAGE = 36
_WRAPPED_AT = 48


def latex_text(text: str) -> str:
    plain = unicodedata.normalize("NFC", printable(text.replace("\n", "; ")))
    parts = []
    for is_known, letters in itertools.groupby(plain, _has_glyph):
        run = "".join(letters)
        if is_known:
            pieces = _LIGATURE.sub("\\1\n", run).split("\n")
            parts.append("{}".join(p.translate(str.maketrans(_SYMBOLS)) for p in pieces))
        else:
            # pdfLaTeX stops at such a character. Only XeLaTeX and LuaLaTeX have \Umathcode.
            codes = " ".join(f"{{[}}U+{ord(letter):04X}{{]}}" for letter in run)
            parts.append(rf"\ifdefined\Umathcode{{}}{run}\else{{}}{codes}\fi{{}}")
    return "".join(parts)


def _has_glyph(letter: str) -> bool:
    if letter.isascii() or letter in _SYMBOLS or letter in _IN_EVERY_FONT:
        return True
    decomposed = unicodedata.normalize("NFD", letter)
    return ord(letter) <= _LAST_WITH_ACCENTS and bool(_ACCENTED.fullmatch(decomposed))


def latex_table(caption: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a LaTeX table.

    It is shrunk if it is wider than the text, and split into several floats if it is longer than a
    page.
    """
    widths = [max((_widest(row[n]) for row in rows), default=0) for n in range(len(header))]
    wrapped = [width > _WRAPPED_AT for width in widths]

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(_cell, cells, wrapped)) + r" \\"

    floats = []
    for number, part in enumerate(_pages(rows)):
        lines = [
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{'Continued.' if number else latex_text(caption)}}}\smallskip",
            r"\small",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * len(header)}}}",
            r"\toprule",
            " & ".join(map(_heading, header, widths)) + r" \\",
            r"\midrule",
            *map(line, part),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
        floats.append("\n".join(lines) + "\n")
    # LaTeX can queue only a few floats, so each is flushed by \clearpage before the next.
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "\\clearpage\n".join(floats)


def _cell(text: str, wraps: bool) -> str:
    first, *rest = map(latex_text, text.split("\n"))
    if wraps:
        return r"\parbox[t]{22em}{\raggedright{}" + r"\newline{}".join([first, *rest]) + r"\strut}"
    return _stacked([first, *(rf"\scriptsize{{}}{line}" for line in rest)], "t")


def _heading(text: str, width: int) -> str:
    """Wrap a heading into lines, since a long heading would shrink the whole table."""
    width = min(max(width, 10), _WRAPPED_AT)
    lines = textwrap.wrap(
        text.replace("\n", "; "), width, break_long_words=False, break_on_hyphens=False
    )
    return _stacked([latex_text(line) for line in lines], "b")


def _stacked(lines: Sequence[str], aligned: str) -> str:
    joined = r"\\".join(lines)
    if len(lines) < 2:
        return joined
    return rf"\begin{{tabular}}[{aligned}]{{@{{}}l@{{}}}}{joined}\end{{tabular}}"


def _widest(cell: str) -> int:
    return max(map(len, cell.split("\n")))


def _pages(rows: Sequence[Sequence[str]]) -> Iterator[list[Sequence[str]]]:
    page: list[Sequence[str]] = []
    used = 0
    for row in rows:
        height = max(sum(1 + len(x) // _WRAPPED_AT for x in cell.split("\n")) for cell in row)
        if page and used + height > _LINES_PER_PAGE:
            yield page
            page, used = [], 0
        page.append(row)
        used += height
    yield page
