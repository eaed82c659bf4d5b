"""What a program that only judges pictures has to load."""

import subprocess
import sys

from warmth import flat, png, write_warmth

PROGRAM = """
import importlib, pathlib, pkgutil, sys
import padlab.runtime

for module in pkgutil.walk_packages(padlab.runtime.__path__, "padlab.runtime."):
    importlib.import_module(module.name)
stored = padlab.runtime.folder.read_detector(pathlib.Path(sys.argv[1]))
print(padlab.runtime.judge.Judge(stored).check(sys.argv[2]).decision, *sys.modules)
"""
OTHERS = {"polars", "pandas", "openpyxl", "scipy", "matplotlib", "jinja2", "typst", "torch", "timm"}


def test_the_runtime_judges_with_no_table_report_or_training_library(tmp_path):
    (tmp_path / "live.png").write_bytes(png(flat(30)))
    words = [sys.executable, "-c", PROGRAM, write_warmth(tmp_path / "d"), tmp_path / "live.png"]
    decision, *modules = subprocess.check_output(words, text=True).split()
    assert decision == "bona_fide"
    assert OTHERS.isdisjoint(modules)
    assert {m.split(".")[1] for m in modules if m.startswith("padlab.")} == {"runtime", "support"}
