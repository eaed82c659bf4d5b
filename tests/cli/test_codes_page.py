"""The manual's page of codes lists each error and warning code in the source, and no other."""

import ast
import re
from pathlib import Path

from padlab.support.advice import UNCODED

ROOT = Path(__file__).parents[2]
# Each function that takes a code, with the kind of code and its position among the arguments.
TAKE_A_CODE = {
    "PadlabError": ("Errors", 1),
    "__init__": ("Errors", 1),
    "refuse": ("Errors", 3),
    "validating": ("Errors", 2),
    "CodedWarning": ("Warnings", 1),
    "with_names": ("Warnings", 3),
    "about_files": ("Warnings", 2),
}
DEFAULTS = {"Errors": {"bad_input", "bad_value", "system"}, "Warnings": {UNCODED}}


def texts(value):
    """The strings that an argument can be."""
    if isinstance(value, ast.IfExp):
        return texts(value.body) | texts(value.orelse)
    return {value.value} if isinstance(value, ast.Constant) else set()


def codes_in_the_source():
    found = {kind: set(codes) for kind, codes in DEFAULTS.items()}
    for path in (ROOT / "src").rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(call, ast.Call):
                name = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
                if name in TAKE_A_CODE:
                    kind, position = TAKE_A_CODE[name]
                    named = [own.value for own in call.keywords if own.arg == "code"]
                    found[kind].update(*map(texts, [*call.args[position : position + 1], *named]))
    found["Errors"].remove("over_limit")  # It is a capture's code, which the reference lists.
    return found


def test_the_page_and_the_source_have_the_same_codes():
    _, *sections = (ROOT / "docs/codes.md").read_text(encoding="utf-8").split("\n## ")
    listed = {own.split()[0]: set(re.findall(r"(?m)^\| `(\w+)` \|", own)) for own in sections}
    assert listed == codes_in_the_source()
