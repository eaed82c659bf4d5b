"""The LaTeX tables, compiled and read back from the PDF."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from padlab.report import latex
from padlab.report.latex import latex_table

needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and Poppler"
)

AWKWARD = [
    r"50% & $5 #1 {a} \input{x}",
    "[first] *second* <b>|",
    '--by "quoted" !`',
    "Zoë Ñandú Łódź straße",
    "小米 Ж ą 🙂",
    "x ≤ 1 ± 2 × 3 → \N{MINUS SIGN}4 – 5",
    "a_b ~c ^d \x1b[31m \u202e",
]


def compiled(folder, *tables):
    """The text of each page. Nothing may stick out of one."""
    body = "\\listoftables\n" + "\n".join(tables)
    (folder / "paper.tex").write_text(
        "\\documentclass{article}\\usepackage{booktabs,graphicx}\n"
        f"\\begin{{document}}\n{body}\\end{{document}}\n",
        encoding="utf-8",
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    for _ in range(2):  # the second reads the captions back for the list of tables
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        log = done.stdout.decode(errors="replace")
        assert done.returncode == 0, log[-1500:]
    assert not re.findall(r"Float too large|Overfull \\hbox \(\d\d+", log)
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=folder)
    return text.decode().split("\f")[:-1]


@needs_latex
def test_awkward_text_compiles_and_stays_text(tmp_path):
    rows = [(text, f"{text}\n{text}", "") for text in AWKWARD]
    tables = [latex_table(text, (text, "b", "c"), rows) for text in AWKWARD]
    text = "".join(compiled(tmp_path, *tables))
    for kept in (r"50% & $5 #1 {a} \input{x}", "[first] *second* <b>|", "--by", "[U+5C0F]"):
        assert kept in text


@needs_latex
def test_every_letter_compiles(tmp_path):
    points = [*range(0x250), *range(0x1E00, 0x1E20), *range(0x2010, 0x2040)]
    rows = [["".join(map(chr, points[n : n + 4]))] for n in range(0, len(points), 4)]
    assert "[U+024F]" in "".join(compiled(tmp_path, latex_table("All", ["a"], rows)))


@needs_latex
def test_a_wide_or_long_table_loses_nothing(tmp_path):
    wide = [[f"w{n}x\n1.0% to 2.0%" for n in range(14)]]
    long = [(f"r{n}x", "1.0% (1/100)\n0.1% to 5.0%", "word " * (n % 40)) for n in range(300)]
    tables = latex_table("Wide", "abcdefghijklmn", wide), latex_table("Long. " * 60, "abc", long)
    text = "".join(compiled(tmp_path, *tables, latex_table("Empty", "ab", [])))
    assert len(set(re.findall(r"[wr]\d+x", text))) == 14 + 300


def test_every_symbol_of_the_reports_has_a_glyph():
    package = Path(latex.__file__).parents[1]
    files = [file for part in ("report", "studies") for file in (package / part).rglob("*.py")]
    text = "".join(file.read_text("utf-8") for file in files)
    assert "†" in text
    assert not re.findall(r"U\+\w+", latex.latex_text("".join(c for c in text if not c.isascii())))
